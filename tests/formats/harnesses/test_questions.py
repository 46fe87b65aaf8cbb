import pytest

from retally.formats.harnesses.metadata import slices_of
from retally.formats.harnesses.questions import choices_for, reference_of
from retally.outputs import Message

OPTIONS = {"A": "neon", "B": "zinc"}


@pytest.mark.parametrize(
    ("target", "reference"),
    [
        ("Two and two.\n#### 4", "4"),
        (r"Not \boxed{1} but $\boxed{\frac{1}{\{2\}}}$.", r"\frac{1}{\{2\}}"),
        ("Two and two. The answer is 4.", "4"),
        ("#### A heading\nand a paragraph", "#### A heading\nand a paragraph"),
        ("['Oslo', 'Christiania']", ["Oslo", "Christiania"]),
        ("[1, 2]", "[1, 2]"),
        ([" No"], "No"),
        ("", None),
        (0, 0),
    ],
)
def test_the_reference_is_the_marked_answer(target, reference):
    assert reference_of(target) == reference


@pytest.mark.parametrize(
    ("reference", "text", "choices"),
    [
        (
            "B",
            "Gas?\nA. air\nB. ice\nC. tin\nAnswer: A\n\nMetal?\nA. neon\nB. zinc\nAnswer:",
            OPTIONS,
        ),
        ("(B)", "Options:\n(A) neon\n(B) zinc\nA:", OPTIONS),
        ("B", "Q: Metal?\n(A) neon\n(B) zinc\nA: Let me think.", OPTIONS),
        ("B", "A) neon\nB) zinc<|im_end|>", OPTIONS),
        ("B", "A. two\nlines\nB. zinc", {"A": "two\nlines", "B": "zinc"}),
        ("C", "A. neon\nB. zinc", None),
        ("B. Traven", "A. neon\nB. zinc", None),
        ("42", "A. neon\nB. zinc", None),
    ],
)
def test_options_come_from_the_prompt_only_where_they_are_certain(reference, text, choices):
    assert choices_for(reference, [Message("user", text)]) == choices


@pytest.mark.parametrize(
    "listed", [["neon", "zinc"], {"label": ["A", "B"], "text": ["neon", "zinc"]}]
)
def test_options_that_the_prompt_does_not_show_come_from_the_item(listed):
    assert choices_for("B", [Message("user", "Metal?")], listed) == OPTIONS


def test_slices_hold_groups_and_no_answers_ids_or_secrets():
    groups = {
        "subject": "high_school_government_and_politics",
        "question_type": "open",
        "security": "risk-high",
    }
    others = {
        "answer_index": 1,
        "correctAnswer": "B",
        "question_id": 7,
        "choice1": "neon",
        "password": "hunter2",
        "remark": "Bearer abc",
        "weight": 0.3,
    }
    assert slices_of(groups | others | {"level": 3}) == groups | {"level": "3"}
