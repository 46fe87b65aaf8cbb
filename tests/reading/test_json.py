import json

import pytest

from retally import InputError, RuleSet, check_schema, read

ENTRY = {
    "type": "object",
    "additionalProperties": False,
    "required": ["category", "note"],
    "properties": {
        "category": {"enum": ["technical", "financial", "supply_chain"]},
        "note": {"type": "string", "maxLength": 12},
        "weight": {"anyOf": [{"type": "integer", "maximum": 5}, {"type": "null"}]},
    },
}
SCHEMA = {
    "type": "object",
    "additionalProperties": False,
    "required": ["risks"],
    "properties": {
        "site": {"type": "string"},
        "risks": {"type": "array", "items": {"$ref": "#/$defs/entry"}},
    },
    "$defs": {"entry": ENTRY},
}
FIRST = '{"category": "technical", "note": "old pumps"}'
SECOND = '{"category": "financial", "note": "late fees"}'
WHOLE = f'{{"risks": [{FIRST}, {SECOND}]}}'
OTHER = f'{{"risks": [{FIRST}]}}'


def reading_of(text, schema=SCHEMA, **options):
    return read(text, kind="json", schema=schema, **options)


def marked(text, reading):
    return [(problem.message, text[slice(*problem.span)]) for problem in reading.problems]


@pytest.mark.parametrize(
    ("text", "repairs"),
    [
        (WHOLE, ()),
        (f"```json\n{WHOLE}\n```", ("code-fence",)),
        (
            f"As in [1], x is in [0, 1) and {{a, b}}: {WHOLE} See [2].",
            ("prose-before", "prose-after"),
        ),
        (f'Use {{"risks": [...]}} as the form.\n{WHOLE}', ("prose-before",)),
        (f"<think>{OTHER}</think>{WHOLE}", ("think-block",)),
        (f"{OTHER}\nOops, I left one out:\n{WHOLE}", ("prose-before", "correction")),
        (f'```\n{{"risks": [\n```\nAgain:\n```\n{WHOLE}\n```', ("code-fence", "prose-before")),
        (f"{WHOLE}\n{WHOLE}", ("prose-before",)),
        (f'{WHOLE}\nEach has the form {{"note": "..."}}.', ("prose-after",)),
        (f"{WHOLE}\nThat is all for now, I think", ("prose-after",)),
        (f"[{FIRST}, {SECOND}]", ("bare-array",)),
        (f"{FIRST}\n{SECOND}", ("object-series",)),
        (f"Risk 1:\n{FIRST},\nRisk 2:\n{SECOND}", ("prose-before", "object-series")),
        (WHOLE.replace("technical", "Technical"), ("letter-case",)),
    ],
)
def test_wrappers_are_set_aside_and_named(text, repairs):
    reading = reading_of(text)
    assert (reading.answer, reading.repairs) == (json.loads(WHOLE), repairs)


@pytest.mark.parametrize("category", ["legal", "social", "Supply/Chain", "technical "])
@pytest.mark.parametrize(
    "form", ['{{"risks": [{}]}}', "[{}]", FIRST.replace("{", "{{").replace("}", "}}") + "\n{}"]
)
def test_invalid_category_still_rejected_not_papered_over(category, form):
    text = form.format(json.dumps({"category": category, "note": "n"}))
    fill = {"type": "fill-from-metadata", "key": "site", "from": "item"}
    reading = reading_of(text, rules=RuleSet.from_dict({"rule": [fill]}), metadata={"item": "s1"})
    assert (reading.status, reading.answer) == ("invalid", None)
    assert marked(text, reading) == [(f"category '{category}' is not allowed", f'"{category}"')]


def test_every_problem_is_reported_at_its_own_characters():
    text = (
        '<think>é</think> {"site": 7, "risks": [{"category": "technical", "note": "far too long a '
        'note", "weight": 9}, {"category": "financial", "owner": "me"}]}'
    )
    reading = reading_of(text)
    assert marked(text, reading) == [
        ("site is not text", "7"),
        ("note is longer than 12 characters", '"far too long a note"'),
        ("weight is above 5", "9"),
        ("note is missing", "{"),
        ("key 'owner' is not allowed", '"owner"'),
    ]
    missing, extra = reading.problems[-2:]
    assert (missing.code, missing.path, missing.key) == ("required", ("risks", 1), "note")
    assert (extra.code, extra.path, extra.key) == ("additional", ("risks", 1), "owner")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"risks": [],}', "broken JSON: a comma stands before a closing bracket"),
        ("{'risks': []}", "broken JSON: a key is not in double quotes"),
        ('{"site": "a" "risks": []}', "broken JSON: a comma or closing bracket is missing"),
        (
            '{"site": "a 5" pipe", "risks": []}',
            "broken JSON: a comma or closing bracket is missing",
        ),
        (
            '{"site": "a\nb", "risks": []}',
            "broken JSON: a string holds a raw line break or control character",
        ),
        ('{"site": NaN, "risks": []}', "broken JSON: NaN is not a JSON value"),
        ('{"site": 1e999}', "broken JSON: a number is too large"),
        ('{"site": ' + "9" * 5000 + "}", "broken JSON: a number is too large"),
        (f'{{"risks": [{FIRST}}}', "broken JSON: a comma or closing bracket is missing"),
        ('```json\n{"risks": []\n```', "broken JSON: a comma or closing bracket is missing"),
        (
            f'{FIRST}\n{{"category": oops}}\n{SECOND}',
            "broken JSON: a value is missing or is not JSON",
        ),
        ("[" * 201 + "]" * 201, "the JSON is nested more than 200 deep"),
        ('{"a":' * 100_000, "the JSON is nested more than 200 deep"),
    ],
    ids=lambda value: value[:40],
)
def test_broken_json_is_invalid_and_never_mended(text, message):
    reading = reading_of(text)
    assert (reading.status, [problem.message for problem in reading.problems]) == (
        "invalid",
        [message],
    )


def test_json_at_the_depth_limit_is_read():
    assert reading_of("[" * 200 + "]" * 200, {"items": {"$ref": "#"}}).status == "answered"


@pytest.mark.parametrize(
    ("text", "finish_reason"),
    [
        (WHOLE[:-1], None),
        (WHOLE[:-2], "stop"),
        (f"```json\n{WHOLE[:40]}", None),
        (f"{FIRST}\n{SECOND[:20]}", None),
        (f"{FIRST}\n{SECOND}", "length"),
        (FIRST, "length"),
        (f"{OTHER}\nWait, there is also the", "length"),
        (f"{OTHER}\nOr better:\n{WHOLE[:30]}", None),
    ],
)
def test_cut_off_json_is_truncated_and_never_completed(text, finish_reason):
    assert reading_of(text, finish_reason=finish_reason).status == "truncated"


def test_a_whole_value_survives_a_cut_after_it():
    reading = reading_of(f"{WHOLE}\nThe first risk arises from the", finish_reason="length")
    assert (reading.status, reading.cut.evidence) == ("answered", "recorded")


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (f"{WHOLE}\n{OTHER}", "ambiguous"),
        (f'{{"risks": [], "risks": [{FIRST}]}}', "ambiguous"),
        (f'{WHOLE}\nCorrection:\n{{"risks": 3}}', "invalid"),
        ("There are no risks, as [1] shows.", "no_answer"),
        ("The list would be [] here.", "no_answer"),
        ("42", "invalid"),
    ],
)
def test_no_value_is_picked_by_guessing(text, status):
    assert reading_of(text).status == status


def test_a_schema_with_two_lists_takes_no_bare_array():
    schema = {
        "type": "object",
        "properties": {"pros": {"type": "array"}, "cons": {"type": "array"}},
    }
    assert reading_of('["cheap"]', schema).status == "invalid"


@pytest.mark.parametrize(
    "value",
    [
        None,
        False,
        0,
        "a {} b",
        [],
        {"a": "<think>x</think><|im_end|>"},
        {"a": "\ud800\0"},
        {"error": {}},
    ],
)
def test_any_valid_value_comes_back_unchanged(value):
    reading = reading_of(json.dumps(value), {"properties": {"a": {"minLength": 2}}})
    assert (reading.status, reading.answer) == ("answered", value)


def test_a_changed_schema_is_not_served_from_the_cache():
    schema = {"enum": ["a"]}
    assert reading_of('"b"', schema).status == "invalid"
    schema["enum"].append("b")
    assert reading_of('"b"', schema).status == "answered"


def test_a_reference_never_leaves_the_schema(tmp_path):
    outside = tmp_path / "other.json"
    outside.write_text("{}")
    for schema in ({"$ref": outside.as_uri()}, {"items": {"$ref": "other.json"}}):
        with pytest.raises(InputError, match=r"other\.json.*never fetched"):
            check_schema(schema)


@pytest.mark.parametrize(
    "schema", [None, [], "{}", {"type": "text"}, {"$ref": "#/$defs/gone"}, {"a": object()}]
)
def test_an_unusable_schema_is_refused(schema):
    with pytest.raises(InputError, match="The schema"):
        check_schema(schema)
