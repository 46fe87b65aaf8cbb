"""A cue or pattern finds answers. It neither overrules the model nor leans to an option."""

import pytest

from retally import read
from retally.reading import AnswerCue, AnswerPattern, RuleSet, TurnOff

REJECTED = AnswerPattern(r"Option ([A-D]) is wrong")
ANGLES = AnswerPattern(r"@@(\w)@@")


def reading(text, *rules, choices="ABCD"):
    return read(text, "choice", choices=list(choices), rules=RuleSet(rules), finish_reason="stop")


@pytest.mark.parametrize("rule", [REJECTED, AnswerCue("Option")])
@pytest.mark.parametrize(
    "text",
    [
        "Option A is wrong.\n\nAnswer: B",
        "Option A is wrong, and the answer is B.",
        "Option A is wrong. \\boxed{B}",
        "Answer: B\n\nOption A is wrong.",
        "Verdict: B\nOption A is wrong",
        "Option A is wrong.\n\nAnswer: E",
    ],
)
def test_what_the_model_marked_as_its_answer_stands(text, rule):
    amended, standard = reading(text, rule), reading(text)
    assert (amended.status, amended.answer) == (standard.status, standard.answer)


def test_a_phrase_that_a_later_match_contradicts_is_ambiguous_unless_phrases_are_off():
    text = "At first sight the answer is A.\n\n@@B@@"
    assert reading(text, ANGLES).status == "ambiguous"
    assert reading(text, ANGLES, TurnOff("answer-phrase")).answer == "B"


def test_an_answer_that_opens_the_reply_is_not_replaced():
    assert reading("B\n\nOption A is wrong.", REJECTED).status == "ambiguous"


@pytest.mark.parametrize("text", ["Answer: @@B@@", "Answer: A or B\n\n@@B@@", "Hm, C? No. @@B@@"])
def test_a_pattern_reads_what_the_standard_rules_cannot(text):
    assert reading(text, ANGLES).answer == "B"


def test_a_pattern_that_cannot_read_every_option_of_an_item_reads_none():
    text, rule = "Oak is out, and elm fits: @@B@@ it is.", AnswerPattern("@@([AB])@@")
    assert reading(text, rule, choices="AB").answer == "B"
    assert reading(text, rule) == reading(text)
