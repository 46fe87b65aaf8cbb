from pathlib import Path

import pytest

from retally import STANDARD, STANDARD_RULES, InputError, RuleSet, read
from retally.reading import RULE_TYPES

EVERY_TYPE = r"""
reason = "Format only."

[[rule]]
type = "key-synonym"
key = "parts"
synonym = "items"

[[rule]]
type = "fill-from-metadata"
key = "order"
from = "item"

[[rule]]
type = "answer-cue"
cue = "Lock in"

[[rule]]
type = "answer-pattern"
pattern = '@@(\w+)@@'

[[rule]]
type = "reasoning-delimiters"
open = "(( "
close = " ))"

[[rule]]
type = "json-start"
after = "RESULT:"

[[rule]]
type = "turn-off"
rule = "option-text"
"""
RULES = RuleSet.from_toml(EVERY_TYPE)
PART = {"required": ["name"], "properties": {"name": {"enum": ["bolt"]}, "code": {}}}
SCHEMA = {
    "required": ["order", "parts"],
    "properties": {"order": {"type": "string"}, "parts": {"type": "array", "items": PART}},
}
CHOICES = {"A": "oak", "B": "elm"}


def rules(*entries):
    return RuleSet.from_dict({"rule": list(entries)})


def order(text, rule_set=RULES, item="o-1"):
    return read(text, kind="json", schema=SCHEMA, rules=rule_set, metadata={"item": item})


def test_a_rule_set_survives_toml_and_dict_and_describes_itself():
    assert {rule.type for rule in RULES.rules} == set(RULE_TYPES)
    assert RuleSet.from_toml(RULES.to_toml()) == RuleSet.from_dict(RULES.to_dict()) == RULES
    assert RuleSet.from_toml(STANDARD.to_toml()) == STANDARD
    assert RuleSet.from_toml("\ufeff" + EVERY_TYPE.replace("\n", "\r\n")) == RULES
    assert len({rule.describe() for rule in RULES.rules}) == len(RULE_TYPES)


def test_a_synonym_and_a_fill_recover_an_output_and_are_named():
    text = '{"items": [{"name": "Bolt"}]}'
    assert order(text, STANDARD).status == "invalid"
    reading = order(text)
    assert reading.answer == {"order": "o-1", "parts": [{"name": "bolt"}]}
    assert reading.repairs == ("key-synonym", "fill-from-metadata", "letter-case")


def test_neither_overwrites_what_the_model_wrote():
    reading = order('{"order": "mine", "parts": [], "items": [1]}')
    assert (reading.answer, reading.repairs) == ({"order": "mine", "parts": [], "items": [1]}, ())
    assert order('{"order": null, "parts": []}').status == "invalid"
    assert order('{"parts": []}', item=None).status == "invalid"


def test_a_source_may_be_typed_with_a_capital():
    fill = rules({"type": "fill-from-metadata", "key": "order", "from": "Item"})
    assert order('{"parts": []}', fill).answer["order"] == "o-1"


def test_a_problem_under_a_renamed_key_points_at_the_raw_text():
    text = '{"items": [{"name": "nut"}]}'
    (problem,) = order(text).problems
    assert (problem.path, text[slice(*problem.span)]) == (("parts", 0, "name"), '"nut"')


@pytest.mark.parametrize(("synonym", "status"), [("title", "answered"), ("code", "invalid")])
def test_a_synonym_works_at_depth_but_never_takes_a_key_of_the_schema(synonym, status):
    rule_set = rules({"type": "key-synonym", "key": "name", "synonym": synonym})
    assert order(f'{{"order": "o", "parts": [{{"{synonym}": "bolt"}}]}}', rule_set).status == status


@pytest.mark.parametrize(
    ("text", "repair"),
    [
        ("Oak is out, and elm fits. LOCK IN: B", "answer-cue"),
        ("\ud800 Oak is out, and elm fits: @@B@@ it is.", "answer-pattern"),
        ("(( Answer: A )) B", "reasoning-delimiters"),
    ],
)
def test_an_amendment_finds_what_the_standard_rules_do_not(text, repair):
    assert repair not in read(text, kind="choice", choices=CHOICES).repairs
    reading = read(text, kind="choice", choices=CHOICES, rules=RULES)
    assert (reading.answer, text[slice(*reading.span)]) == ("B", "B")
    assert repair in reading.repairs


def test_reasoning_that_its_delimiter_never_closes_is_truncated():
    assert read("(( Answer: A", kind="choice", rules=RULES).status == "truncated"


def test_json_is_looked_for_only_after_its_marker():
    text = '{"order": "draft", "parts": []}\nRESULT: {"order": "real", "parts": []}'
    assert order(text, STANDARD).status == "ambiguous"
    assert order(text).answer["order"] == "real"


LIST = {"type": "object", "properties": {"xs": {"type": "array", "items": {"type": "object"}}}}
PROMPT = "Which is hard?\nAnswer: A\n\nWhich is soft?\n"
NEEDS = {
    "think-block": ("choice", "<think>Answer: A</think>B"),
    "special-token": ("text", "elm<|im_end|>"),
    "prompt-echo": ("choice", f"{PROMPT} B"),
    "run-on": ("choice", "B\n\nQuestion: And this?\nAnswer: A"),
    "prose-before": ("json", 'Here: {"xs": []}'),
    "prose-after": ("choice", "Answer: B\nIt is softer."),
    "code-fence": ("json", '```\n{"xs": []}\n```'),
    "markdown": ("choice", "Answer: **B**"),
    "latex": ("choice", "Answer: $B$"),
    "boxed": ("number", "The answer is \\boxed{4}."),
    "answer-tag": ("number", "<answer>4</answer>"),
    "answer-field": ("number", '{"answer": 4}'),
    "answer-phrase": ("number", "The answer is 4."),
    "missing-marker": ("number", "So she has 4."),
    "correction": ("choice", "Answer: A\nNo, wait.\nAnswer: B"),
    "full-width": ("choice", "Answer: Ｂ"),
    "letter-case": ("choice", "Answer: b"),
    "option-text": ("choice", "Answer: elm"),
    "number-format": ("number", "Answer: $1,200"),
    "bare-array": ("json", '[{"a": 1}]'),
    "object-series": ("json", '{"a": 1}\n{"a": 2}'),
}


@pytest.mark.parametrize("name", STANDARD_RULES)
def test_each_standard_rule_is_named_as_a_repair_and_can_be_turned_off(name):
    kind, text = NEEDS[name]
    task = {"kind": kind, "choices": CHOICES, "schema": LIST, "prompt": PROMPT}
    standard = read(text, **task)
    assert standard.status == "answered"
    assert name in standard.repairs
    assert (
        read(text, **task, rules=rules({"type": "turn-off", "rule": name})).answer
        != standard.answer
    )


def test_with_every_rule_off_the_plain_form_is_still_read():
    strict = rules(*({"type": "turn-off", "rule": name} for name in STANDARD_RULES))
    assert read("Elm is softer.\nANSWER: B", kind="choice", rules=strict).answer == "B"
    assert read('{"xs": []}', kind="json", schema=LIST, rules=strict).answer == {"xs": []}


CUE = {"type": "answer-cue", "cue": "Pick"}
FILL = {"type": "fill-from-metadata", "key": "id", "from": "item"}


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        *[
            ({**CUE, key: "x"}, "cannot name a model")
            for key in ("model", "Models", "run_id", "items", "only", "appliesTo")
        ],
        ({"type": "per-model"}, "cannot name a model"),
        *[
            ({"type": name}, "cannot map one value")
            for name in ("value-map", "enum_synonym", "replace", "clamp")
        ],
        ({"type": "key-synonym", "from": "legal", "to": "external"}, "cannot map one value"),
        ({**FILL, "default": "x"}, "cannot map one value"),
        ({**FILL, "overwrite": True}, "cannot overwrite"),
        ({"type": "override"}, "cannot overwrite"),
        *[
            ({**FILL, "from": name}, "the reference")
            for name in ("reference", "Reference.id", "gold", "ground_truth", "target", "label")
        ],
        ({"type": "fill-from-reference", "key": "id"}, "the reference"),
        *[
            ({**FILL, "from": name}, "harness's verdict")
            for name in ("harness_answer", "score", "pred")
        ],
        ({"type": "synonym"}, "unknown type 'synonym'. Choose from key-synonym"),
        ({"key": "id"}, "no `type`"),
        ({"type": "answer-cue"}, "missing required field `cue`"),
        ({**CUE, "cues": "x"}, "unknown field `cues`"),
        ({**CUE, "cue": " "}, "`cue` is empty"),
        ({"type": "answer-pattern", "pattern": r"(a)\1"}, "not valid RE2"),
        ({"type": "answer-pattern", "pattern": "a+"}, "0 groups"),
        ({"type": "turn-off", "rule": "bold"}, "no standard rule 'bold'"),
        ("answer-cue", "not a table"),
    ],
)
def test_a_bad_rule_is_refused_with_its_place_and_the_reason(entry, reason):
    with pytest.raises(InputError, match=r"^mine\.toml, rule 2: ") as refusal:
        RuleSet.from_dict({"rule": [CUE, entry]}, "mine.toml")
    assert reason in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("reason = ", "not valid TOML"),
        ('[rule]\ntype = "answer-cue"', r"Head each rule with \[\[rule\]\]"),
        ('[[rules]]\ntype = "answer-cue"', "unknown field `rules`"),
        ('model = "m"', "cannot name a model"),
        ("reason = 3", "not text"),
    ],
)
def test_a_bad_file_is_refused_with_the_cure(text, message):
    with pytest.raises(InputError, match=f"rules.toml.*{message}"):
        RuleSet.from_toml(text)


def test_every_rule_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "rules.md").read_text(encoding="utf-8")
    assert [name for name in (*STANDARD_RULES, *RULE_TYPES) if f"`{name}`" not in page] == []
