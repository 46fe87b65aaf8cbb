import jsonschema_rs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retally.audits.amending.widening import differences


def effects(old, new):
    return {difference.effect for difference in differences(old, new)}


def behind_a_reference(schema):
    entries = {"type": "array", "items": {"anyOf": [{"$ref": "#/$defs/it"}, {"type": "null"}]}}
    return {"properties": {"list": entries, "next": {"$ref": "#"}}, "$defs": {"it": schema}}


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        ({"enum": ["a"]}, {"enum": ["a", "b"]}),
        ({"enum": [1]}, {"enum": [1, True]}),
        ({"const": "a"}, {}),
        ({"required": ["a", "b"]}, {"required": ["a"]}),
        ({"type": "integer"}, {"type": "number"}),
        ({"type": "string"}, {"type": ["string", "null"]}),
        ({"maximum": 5}, {"maximum": 6}),
        ({"minLength": 2}, {"minLength": 1}),
        ({"maximum": 0}, {}),
        ({"pattern": "^a"}, {}),
        ({"additionalProperties": False}, {}),
        ({"additionalProperties": False}, {"additionalProperties": False, "properties": {"a": {}}}),
        ({"anyOf": [{"type": "null"}]}, {"anyOf": [{"type": "string"}, {"type": "null"}]}),
    ],
)
@pytest.mark.parametrize("place", [dict, behind_a_reference])
def test_widening_is_told_from_narrowing(narrow, wide, place):
    assert effects(place(narrow), place(wide)) == {"widens"}
    assert effects(place(wide), place(narrow)) == {"narrows"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"pattern": "^a"}, {"pattern": "^b"}),
        ({"not": {"maximum": 5}}, {"not": {"maximum": 4}}),
        ({"oneOf": [{"maximum": 5}, {}]}, {"oneOf": [{"maximum": 4}, {}]}),
        (
            {"not": {"$ref": "#/$defs/a"}, "$defs": {"a": {"maximum": 5}}},
            {"not": {"$ref": "#/$defs/a"}, "$defs": {"a": {"maximum": 4}}},
        ),
    ],
)
def test_what_cannot_be_shown_not_to_widen_says_so(old, new):
    assert effects(old, new) == {"unknown"}


def test_rewording_or_moving_a_part_changes_nothing():
    moved = {"items": {"$ref": "#/$defs/a"}, "$defs": {"a": {"enum": [2, 1], "title": "A"}}}
    assert differences({"items": {"enum": [1, 2]}}, moved) == []


SCALARS = [None, True, 0, 1, 2, 1.5, "", "a", "ab"]
VALUES = [*SCALARS, [], {}, *([v] for v in SCALARS), *({k: v} for k in "ab" for v in SCALARS)]
LEAVES = st.one_of(
    st.builds(dict, type=st.sampled_from(["string", "integer", "number", "object", "array"])),
    st.builds(dict, enum=st.lists(st.sampled_from([0, 1, "a"]), min_size=1, unique=True)),
    st.dictionaries(st.sampled_from(["minimum", "maximum", "maxLength"]), st.integers(0, 2)),
    st.builds(dict, required=st.lists(st.sampled_from("ab"), unique=True)),
)
WRAPPERS = [
    lambda one, other: one | other,
    lambda one, other: {"properties": {"a": one}, "additionalProperties": other},
    lambda one, other: {"properties": {"b": one}, "patternProperties": {"^b": other}},
    lambda one, other: {"items": one, "not": other},
    *(lambda one, other, key=key: {key: [one, other]} for key in ("allOf", "anyOf", "oneOf")),
    *(lambda one, _, key=key: {key: [one]} for key in ("allOf", "anyOf", "oneOf")),
]


@settings(max_examples=150)
@given(st.lists(LEAVES, min_size=3, max_size=3))
def test_a_schema_said_not_to_widen_admits_nothing_new(leaves):
    one, other, third = leaves
    schemas = [wrap(*pair) for wrap in WRAPPERS for pair in ((one, other), (one, third))]
    checks = [jsonschema_rs.validator_for(schema).is_valid for schema in schemas]
    valid = [{index for index, value in enumerate(VALUES) if check(value)} for check in checks]
    for old, before in zip(schemas, valid, strict=True):
        for new, after in zip(schemas, valid, strict=True):
            assert after <= before or effects(old, new) - {"narrows"}, (old, new)
