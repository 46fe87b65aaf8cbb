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
        (WHOLE, fill("a key of another task")),
        (contract("choice"), fill("answer")),
        (contract("choice"), AnswerPattern(r"\(pick\) (?:is )?([A-D])")),
        (contract("json", schema=SCHEMA, metric=None), fill("verdict")),
    ],
)
def test_a_rule_about_format_is_allowed(terms, rule):
    assert check_rules(RuleSet((rule,)), terms) is None
