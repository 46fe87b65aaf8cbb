import json
import subprocess
import sys

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from retally import STANDARD_RULES, Reading, read
from tests.support.fuzzing import SCALE

FRAGMENTS = [
    *"{}[]()\"'\\$*_`:,.=/-?!\n ABIax017İßＢ٣½²\0\ud800",
    *[
        "Answer: ",
        "the answer is ",
        "\\boxed{",
        "\\boxed ",
        "\\frac",
        "<think>",
        "</think>",
        "</s>",
    ],
    *[
        "<answer>",
        "</answer>",
        '"answer": ',
        "```",
        "\nQuestion: ",
        " or ",
        "Wait, ",
        "答案",
        "oak",
    ],
    *["option ", " is correct", "So ", "e9", "#### ", "that's wrong", "\nGrade: ", "\\u00e9", "**"],
]
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=16).map("".join) | st.text(max_size=40)
scalars = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
)
values = st.recursive(
    scalars | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)
objects = st.dictionaries(texts, values, min_size=1, max_size=3)
containers = objects | st.lists(values, max_size=3)
TASKS = [
    {"kind": "choice", "choices": {"A": "oak", "B": "7", "C": ""}},
    {"kind": "choice", "choices": ["A", "B"], "multiple": True},
    {"kind": "choice", "choices": ["yes", "no"]},
    {"kind": "number"},
    {"kind": "math"},
    {"kind": "text"},
    {"kind": "json", "schema": {"required": ["a"], "properties": {"a": {"type": "array"}}}},
    {"kind": "free"},
]
ANSWERS = st.sampled_from(
    [
        ("choice", "Answer: B"),
        ("choice", "\\boxed{C}"),
        ("number", "The answer is -3.5."),
        ("math", "\\boxed{\\sqrt{2}}"),
        ("text", "Answer: red deer"),
    ]
) | objects.map(lambda value: ("json", json.dumps(value)))
PROSE = st.sampled_from(
    ["", "Here is my reply.", "Sure! It took 2 steps [1].", "A short note: done."]
)


@settings(max_examples=400 * SCALE)
@given(texts, st.sampled_from([None, "stop", "length"]))
def test_any_text_gives_a_reading_whose_spans_lie_inside_it(text, finish_reason):
    for task in TASKS:
        reading = read(text, **task, finish_reason=finish_reason)
        spans = [reading.span, *reading.reasoning, *(problem.span for problem in reading.problems)]
        assert all(0 <= span[0] <= span[1] <= len(text) for span in spans if span)
        assert set(reading.repairs) <= set(STANDARD_RULES)
        assert reading.status == "answered" or reading.answer is None
        assert reading.status != "truncated" or reading.cut


@given(ANSWERS, PROSE, PROSE, st.booleans(), texts.filter(lambda text: "</think>" not in text))
def test_a_fence_prose_or_think_block_changes_no_answer(case, before, after, fenced, thought):
    kind, text = case
    inner = f"```\n{text}\n```" if fenced else text
    wrapped = read(f"<think>{thought}</think>{before}\n{inner}\n{after}", kind=kind)
    assert (wrapped.status, wrapped.answer) == ("answered", read(text, kind=kind).answer)


@given(containers, st.sampled_from([None, 2]), st.booleans())
def test_no_proper_prefix_of_a_value_is_answered(value, indent, escaped):
    text = json.dumps(value, indent=indent, ensure_ascii=escaped)
    for end in range(1, len(text)):
        assert read(text[:end], kind="json").status == "truncated"


@given(objects, st.sampled_from(['{"a": ', '{"a": [', "[", '{"a": oops, "b": ', "[1, "]))
def test_values_inside_an_unclosed_one_are_never_collected(value, opening):
    assert read(f"Here:\n{opening}{json.dumps(value)}", kind="json").status != "answered"


@given(st.lists(st.fixed_dictionaries({"n": st.integers()}), min_size=2, max_size=5))
def test_a_series_with_a_recorded_cut_is_truncated(entries):
    schema = {"type": "array", "items": {"properties": {"n": {}}}}
    text = "\n".join(map(json.dumps, entries))
    assert read(text, kind="json", schema=schema).answer == entries
    assert read(text, kind="json", schema=schema, finish_reason="length").status == "truncated"


@given(st.lists(st.tuples(st.sampled_from(["low", "LOW", "Low"]), values), min_size=1, max_size=3))
def test_no_repair_changes_a_value_but_for_an_enums_letter_case(pairs):
    entry = {"properties": {"level": {"enum": ["low"]}, "note": {}}}
    schema = {"type": "object", "properties": {"rows": {"type": "array", "items": entry}}}
    text = json.dumps([{"level": level, "note": note} for level, note in pairs])
    expected = json.loads(json.dumps([{"level": "low", "note": note} for _, note in pairs]))
    assert read(f"```json\n{text}\n```", kind="json", schema=schema).answer == {"rows": expected}


def test_a_reading_survives_being_stored():
    reading = read('<think>x</think>{"a": 1}', kind="json", schema={"required": ["b"]})
    assert msgspec.json.decode(msgspec.json.encode(reading), type=Reading) == reading


def test_importing_the_package_loads_the_reader_alone():
    code = "import sys, retally; print(*{name.partition('.')[0] for name in sys.modules})"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"fastapi", "sqlalchemy", "numpy", "jsonschema_rs", "re2", "sympy"}
