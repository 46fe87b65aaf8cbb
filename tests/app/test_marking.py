from hypothesis import given
from hypothesis import strategies as st

from retally import read
from retally.reading import Problem, Reading, Status
from retally.web.marking import mark
from tests.support.studies import SCHEMA


def test_a_schema_error_is_marked_at_the_offending_value():
    text = '<think>Hmm.</think>{\n"ticket": "T-1",\n"team": "legal"\n}'
    pieces = mark(text, read(text, kind="json", schema=SCHEMA))
    assert [piece.text for piece in pieces if piece.problem] == ['"legal"']
    assert [piece.text for piece in pieces if piece.reasoning] == ["<think>Hmm.</think>"]
    (explained,) = [piece for piece in pieces if piece.notes]
    assert explained.text == "\n"


@given(st.data(), st.text("ab\n", min_size=1, max_size=40))
def test_the_pieces_spell_the_text_and_explain_each_problem_once(data, text):
    spans = st.lists(st.integers(0, len(text)), min_size=2, max_size=2).map(sorted).map(tuple)
    problems = tuple(Problem("x", "x", span) for span in data.draw(st.lists(spans, max_size=5)))
    pieces = mark(text, Reading(Status.INVALID, problems=problems, reasoning=(data.draw(spans),)))
    assert "".join(piece.text for piece in pieces) == text
    numbers = sorted(number for piece in pieces for number, _ in piece.notes)
    assert numbers == list(range(1, len(problems) + 1))


def test_a_huge_text_shows_its_ends_and_its_answer():
    text = "filler words\n" * 50_000 + "B" + "\nmore filler" * 50_000
    pieces = mark(text, Reading(Status.ANSWERED, "B", (650_000, 650_001)))
    assert [piece.text for piece in pieces if piece.answer] == ["B"]
    assert sum(len(piece.text) for piece in pieces) < 100_000
    assert sum(len(piece.text) + piece.left_out for piece in pieces) == len(text)
