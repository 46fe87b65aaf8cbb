"""Replies that look like one answer and give another, or none."""

import pytest

from retally import read

TREES = {"A": "oak", "B": "elm", "C": "yew", "D": "ash"}
MUSING = (
    "Let the side be s.\n\nWait, the corners count twice. Hmm, try a smaller case.\n\n"
    "Actually, the rows are what matters. So the second row has 14 seats."
)


def outcome(text, kind, **options):
    reading = read(text, kind=kind, **options)
    return reading.answer or reading.status


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Many people think the answer is A. That is a myth.", "no_answer"),
        ("Many people think the answer is A, but it is actually C.", "C"),
        ("A common wrong answer is D.", "no_answer"),
        ("I don't think the answer is C.", "no_answer"),
        ("For example: Answer: A\n\nNow send me the question.", "no_answer"),
        ("正解はAではありません。", "no_answer"),
        ("정답은 A가 아닙니다.", "no_answer"),
        ("The answer is A... no, C.", "C"),
        ("Answer: ~~A~~ C", "C"),
        ("The answer is B. However, this is not the correct answer.", "no_answer"),
        ("Answer: C. Some pick A, but that is wrong.", "C"),
        ("Answer: A. oak or B. elm", "ambiguous"),
        ("Answer: B (or possibly C)", "ambiguous"),
        ("Oak, elm and ash are all common in hedges.", "no_answer"),
        ("It keeps its leaves. Now for the options:\n\nA.", "no_answer"),
        ("Answer: C\n\n**Practice question:** Which has keys?\n\nAnswer: D", "C"),
        ("It is evergreen, so it is a conifer. (C)\n\nThe rest shed their leaves.", "C"),
        ("It is no broadleaf.\n\nOption (C) yew\n\nIts berries are red.", "C"),
        ("Unlike the oak, the tree shown belongs under C. yew trees.", "C"),
        ("A: yew", "C"),
        ("A. yew", "ambiguous"),
        ("Good one!\n\n👉 **C) yew**\n\nIt keeps its needles.", "C"),
        ("C best describes it.", "C"),
        ("That leaves C as the only one.", "C"),
        ("My pick: C", "C"),
        ("```\nC\n```", "C"),
        ("<answer>C", "C"),
        ("<p>The answer is <strong>C</strong>.</p>", "C"),
        ("\\boxed{\\text{Answer: } C}", "C"),
        ("The\u00a0answer\u202fis\u00a0C.", "C"),
        ("【答案】C", "C"),
        ("La bonne réponse est la C.", "C"),
        ("सही उत्तर C है।", "C"),
        ("الإجابة الصحيحة هي C", "C"),
    ],
)
def test_only_the_option_that_the_model_stands_by_is_read(text, expected):
    assert outcome(text, "choice", choices=TREES) == expected


@pytest.mark.parametrize(
    ("choices", "text", "expected"),
    [
        (["yes", "no"], "Answer: no idea", None),
        (["yes", "no"], "Yes and no.", None),
        (["yes", "no"], "No it is not.", "no"),
        (["yes", "no"], "No, wait. Yes.", "yes"),
        (["i", "ii"], "Answer: I cannot tell.", None),
        (["good", "bad"], "It is far from good.", None),
        (["1", "2", "3"], "정답: ③", "3"),
        (None, "The answer is O(n log n).", None),
        ({"A": "(0, 1)", "B": "[0, 1)"}, "The answer is [0, 1).", "B"),
        ({"A": "-2", "B": "2"}, "So x = −2.", "A"),
        ({"A": "2", "B": "1/2"}, "\\boxed{\\frac{1}{2}}", "B"),
    ],
)
def test_a_look_alike_is_no_label_or_option(choices, text, expected):
    assert read(text, kind="choice", choices=choices).answer == expected


def test_every_option_of_several_is_read_past_its_text_in_brackets():
    text = "Answer: A (oak) and D (the ash tree)"
    assert outcome(text, "choice", choices=TREES, multiple=True) == ["A", "D"]


@pytest.mark.parametrize(
    "written",
    [
        *["> 100", "±3", "up to 20", "10 – 15", "5 kg to 7 kg", "3 bis 5", "1 in 6", "5 squared"],
        *["2 hours 30 minutes", "5'4\"", "3 June 2020", "1011_2", "nineteen eighty", "3万5千"],
        *["one of the hardest", "3 point 5", "\\boxed{0.\\overline{3}}", "\\boxed{5!}", "5²"],
        *["\\boxed{4i}", "\\boxed{2\\sin x}", "\\boxed{[2, 5]}", "\\boxed{10\\text{ or }12}"],
    ],
)
def test_a_part_of_a_value_is_not_the_number(written):
    assert read(f"Answer: {written}", kind="number").answer is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Answer: two thirds", "2/3"),
        ("Answer: two and a half", "5/2"),
        ("Answer: \u201142", "-42"),
        ("Answer: 3.5\u202f×\u202f10^4", "35000"),
        ("\\boxed{1.5\\,\\times\\,10^{3}}", "1500"),
        ("\\boxed{2.5 \\text{ million}}", "2500000"),
        ("\\boxed{2 \\text{ mol H}_2}", "2"),
        ("Answer: $3.5M", "3500000"),
        ("Answer: 3.5 m", "3.5"),
        ("答案是3万", "30000"),
        ("La respuesta es 2 millones.", "2000000"),
        ("Die Antwort lautet 57.500 Euro.", "57500"),
        ("Die Antwort lautet 3.142.", "ambiguous"),
        ("The answer is 57.500.", "57.5"),
        ("A pear is $4.\n\n3 × 4 = $12\n\nAda spends $12.", "12"),
        ("Answer: It takes 4 hours to paint 3 rooms.", "4"),
        ("Assume there are 100 voters.", "no_answer"),
        ("There is no root, since 0 = 5 is false.", "no_answer"),
        ("Plot them.\nP: (7, 2)\nQ: (1, 2)\nThe answer is 6.", "6"),
    ],
)
def test_a_number_is_read_whole(text, expected):
    assert outcome(text, "number") == expected


@pytest.mark.parametrize(
    "answer",
    [
        *["J. R. R. Tolkien", "Symphony No. 5", "E. coli", "Roe v. Wade", "not guilty", "} ]"],
        *["red, white, and blue", "> )", "#FF0000"],
    ],
)
def test_a_short_text_is_read_whole(answer):
    assert outcome(f"Answer: {answer}", "text") == answer


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        ("text", 'The answer is "The Tempest".', "The Tempest"),
        ("text", "Answer: _Hamlet_", "Hamlet"),
        ("text", "I don't know.", None),
        ("text", "Which country do you mean?", None),
        ("math", "\\boxed{?}", None),
        ("math", "\\boxed{\\text{your answer}}", None),
        ("math", "\\boxed{\\frac{1}{2}", None),
        ("math", "\\boxed{\\left\\{ x \\right.}", "\\left\\{ x \\right."),
        ("json", '{"a": {"b": 1}}, "c": {"d": 2}}', None),
        ("json", '"a": {"b": 1}, "c": 2}', None),
    ],
)
def test_a_fragment_or_placeholder_is_no_answer(kind, text, expected):
    assert read(text, kind=kind).answer == expected


def test_reasoning_without_tags_that_stops_at_a_full_stop_is_cut():
    reading = read(MUSING, kind="number")
    assert (reading.status, reading.cut.evidence) == ("truncated", "inferred")
    assert outcome(MUSING, "number", finish_reason="stop") == "14"
    assert outcome(f"{MUSING}\n\nThe answer is 14.", "number") == "14"


def test_a_flood_of_json_values_is_refused_by_name():
    reading = read("{}" * 50_001, kind="json", finish_reason="stop")
    assert (reading.status, reading.problems[0].code) == ("invalid", "too-many")
