"""JSON values, whole or by one field."""

import ast
import json
import re
from typing import Any

from retally.errors import InputError
from retally.reading import check_schema, read
from retally.scoring.terms import Accepted, Choices, Terms

ABSENT = object()
_MAY_BE_JSON = re.compile(r'\s*+(?:[-\d"{\[]|true|false|null)', re.IGNORECASE)
_LONGEST_LITERAL = 100_000
_LONGEST_SHOWN = 2_000


def equal(one: Any, other: Any) -> bool:
    """As JSON: 1 is 1.0 but not true, and the order of keys does not matter."""
    return bool(one == other) and _same_truths(one, other)


def _same_truths(one: Any, other: Any) -> bool:
    if isinstance(one, dict):
        return all(_same_truths(value, other[key]) for key, value in one.items())
    if isinstance(one, list):
        return all(map(_same_truths, one, other))
    return isinstance(one, bool) == isinstance(other, bool)


def decoded(value: Any) -> Any:
    """The value in a text that holds JSON, or Python's repr of it as tables often do."""
    if not isinstance(value, str) or not _MAY_BE_JSON.match(value):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        text = value.strip()
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if text.startswith(("{", "[")) and len(text) <= _LONGEST_LITERAL:
        try:
            return json.loads(json.dumps(ast.literal_eval(text)))
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return value
    return value


def at(value: Any, path: str) -> Any:
    """What a dotted path leads to, or ABSENT. A number in the path is a position in a list."""
    if isinstance(value, dict) and path in value:
        return value[path]
    for step in path.split("."):
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and step.isdecimal() and float(step) < len(value):
            value = value[int(float(step))]
        else:
            return ABSENT
    return value


def field_schema(schema: dict[str, Any] | None, path: str) -> dict[str, Any] | None:
    """A schema for objects that hold that field under the key "value". None if it is not known."""
    part: Any = schema
    for step in path.split("."):
        if isinstance(part, dict) and str(part.get("$ref")).startswith("#/"):
            part = at(schema, part["$ref"][2:].replace("/", "."))
        part = at(part, "items" if step.isdecimal() else f"properties.{step}")
    if schema is None or not isinstance(part, dict):
        return None
    field = {"type": "object", "properties": {"value": part}}
    if '"$ref"' in json.dumps(part, default=str):
        field |= {key: schema[key] for key in ("$schema", "$defs", "definitions") if key in schema}
    try:
        check_schema(field)
    except InputError:
        return None
    return field


def _valid(value: Any, schema: dict[str, Any] | None) -> Any:
    """The value as the reader would give it, or None if it breaks the schema."""
    text = json.dumps(value, default=str)
    return read(text, kind="json", schema=schema, finish_reason="stop").answer


class JsonTerms(Terms):
    """The whole value. A harness's answer that breaks the schema is no answer."""

    def __init__(self, schema: dict[str, Any] | None) -> None:
        self._schema = schema

    def answer(self, saved: Any, choices: Choices) -> Any:
        value = decoded(saved)
        return _valid(value, self._schema) if isinstance(value, dict | list) else None

    def accepted(self, reference: Any, choices: Choices) -> Accepted:
        value = decoded(reference)
        if not isinstance(value, dict | list):
            return ()
        # Some harnesses keep every reference in a list of accepted texts.
        texts = [one for one in value if isinstance(one, str)] if isinstance(value, list) else []
        inner = [one for one in map(decoded, texts) if isinstance(one, dict | list)]
        return tuple(inner) if inner and len(inner) == len(value) else (value,)

    def repeats(self, saved: Any, ours: Any) -> bool:
        return equal(saved, ours)

    def same(self, ours: Any, theirs: Any) -> bool:
        return equal(ours, theirs)

    def show(self, expected: Any, choices: Choices) -> str:
        text = json.dumps(expected, ensure_ascii=False, default=str)
        return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…"


class _Field:
    """A harness's answer that is the scored field alone."""

    def __init__(self, meanings: Accepted) -> None:
        self.meanings = meanings


class JsonFieldTerms(JsonTerms):
    """One field. A reference or a harness's answer may be the whole value or just that field."""

    def __init__(self, schema: dict[str, Any] | None, path: str) -> None:
        super().__init__(schema)
        self._path = path
        self._field_schema = field_schema(schema, path)

    def answer(self, saved: Any, choices: Choices) -> Any:
        value = decoded(saved)
        if self._is_whole(value):
            return super().answer(value, choices)
        if isinstance(value, str) and "{" in value and f'"{self._path.split(".")[0]}"' in value:
            return None
        held = [_valid({"value": one}, self._field_schema) for one in _meanings(saved)]
        values = tuple(one["value"] for one in held if one and "value" in one)
        return _Field(values) if values else None

    def accepted(self, reference: Any, choices: Choices) -> Accepted:
        value = decoded(reference)
        if self._is_whole(value):
            field = at(value, self._path)
            return () if field is ABSENT else (field,)
        wholes = super().accepted(value, choices)
        if wholes and all(map(self._is_whole, wholes)):
            return tuple(field for whole in wholes for field in self.accepted(whole, choices))
        return _meanings(reference)

    def repeats(self, saved: Any, ours: Any) -> bool:
        return equal(saved, ours) or equal(saved, at(ours, self._path))

    def same(self, ours: Any, theirs: Any) -> bool:
        return any(equal(at(ours, self._path), one) for one in self._field_of(theirs))

    def meets(self, answer: Any, expected: Any) -> bool:
        return any(_meets(one, expected) for one in self._field_of(answer))

    def show(self, expected: Any, choices: Choices) -> str:
        return f"{self._path} = {super().show(expected, choices)}"

    def _field_of(self, answer: Any) -> Accepted:
        return answer.meanings if isinstance(answer, _Field) else (at(answer, self._path),)

    def _is_whole(self, value: Any) -> bool:
        if not isinstance(value, dict | list):
            return False
        if at(value, self._path) is not ABSENT:
            return True
        declared = (self._schema or {}).get("properties", ())
        return isinstance(value, dict) and any(key in declared for key in value)


def _meanings(bare: Any) -> Accepted:
    """A table holds everything as text, so "42" may mean the number or the string."""
    if not isinstance(bare, str):
        return () if bare is None or bare != bare else (bare,)
    value = decoded(bare)
    return ((bare,) if value is bare else (value, bare)) if bare.strip() else ()


def _meets(field: Any, expected: Any) -> bool:
    if isinstance(expected, list) and not isinstance(field, list):
        return any(equal(field, one) for one in expected)
    return equal(field, expected)
