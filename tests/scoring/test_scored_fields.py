import pytest

from retally.contracts import JsonMetric, SemanticMetric
from retally.errors import InputError
from retally.reading import AnswerPattern, FillFromMetadata, KeySynonym, RuleSet
from retally.scoring import check_rules
from tests.scoring.batches import contract

SCHEMA = {
    "properties": {
        "id": {},
        "verdict": {"properties": {"label": {}}},
        "draft": {},
        "risks": {"items": {"$ref": "#/$defs/risk"}},
    },
    "$defs": {"risk": {"properties": {"text": {}, "kind": {}, "owner": {}}}},
}
WHOLE = contract("json", schema=SCHEMA)
FIELD = contract("json", schema=SCHEMA, metric=JsonMetric("verdict"))
LIST = contract("json", schema=SCHEMA, metric=JsonMetric("risks"))
SEMANTIC = contract("json", schema=SCHEMA, metric=SemanticMetric("risks", ("text",), "kind"))
LEANING = ["(A|A)", "(A+)", "(A{1})", "([AA])", r"(\x41)", "((?i:a))", "(C|D)", r"[(](\([AC]\))"]


def fill(key):
    return FillFromMetadata(key, "topic")


@pytest.mark.parametrize(
    ("terms", "rules", "reason"),
    [
        (WHOLE, [fill("id")], "“id” is scored"),
        (contract("json"), [fill("id")], "“id” is scored"),
        (FIELD, [fill("verdict")], "“verdict” is scored"),
        (FIELD, [fill("label")], "“label” is scored"),
        (LIST, [fill("owner")], "“owner” is scored"),
        (SEMANTIC, [fill("id"), fill("kind")], "Rule 2 .*“kind” is scored"),
        (SEMANTIC, [fill("text")], "“text” is scored"),
        (FIELD, [fill("x"), KeySynonym("y", "x"), KeySynonym("verdict", "y")], "“x” is scored"),
        (FIELD, [KeySynonym("verdict", "draft")], "another field's value"),
        (contract("choice"), [AnswerPattern(r"\b(B)\b")], "only ever read “B”"),
        (contract("choice"), [AnswerPattern(r"pick ([C])")], "only ever read “C”"),
        *((contract("choice"), [AnswerPattern(pattern)], "favours") for pattern in LEANING),
        (contract("choice", choices={"yes": "", "no": ""}), [AnswerPattern("(ye+s)")], "not “no”"),
        (contract("number"), [AnswerPattern("(42|4{1}2)")], "only ever read “42”"),
        (WHOLE, [fill("undeclared")], "“undeclared” is scored"),
    ],
)
def test_a_rule_that_supplies_what_is_scored_is_refused_with_the_reason(terms, rules, reason):
    with pytest.raises(InputError, match=reason):
        check_rules(RuleSet(tuple(rules)), terms)


@pytest.mark.parametrize(
    ("terms", "rule"),
    [
        (FIELD, fill("id")),
        (LIST, fill("id")),
        (SEMANTIC, fill("owner")),
        (SEMANTIC, KeySynonym("risks", "register")),
        (contract("choice"), AnswerPattern(r"total (\d+)")),
        (contract("choice"), AnswerPattern(r"(?i)pick (?P<label>[a-j])")),
        (contract("number"), AnswerPattern(r"pick ([A-D])")),
        (contract("choice"), fill("answer")),
        (contract("choice"), AnswerPattern(r"\(pick\) (?:is )?([A-D])")),
        (contract("json", schema=SCHEMA, metric=None), fill("verdict")),
    ],
)
def test_a_rule_about_format_is_allowed(terms, rule):
    assert check_rules(RuleSet((rule,)), terms) is None
