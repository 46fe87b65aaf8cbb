"""A task's JSON Schema, compiled once, and its complaints in plain words."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from retally.errors import InputError

Path = tuple[str | int, ...]
_TYPES = {
    "array": "a list",
    "boolean": "true or false",
    "integer": "an integer",
    "null": "null",
    "number": "a number",
    "object": "an object",
    "string": "text",
}
_WORDING = {
    "type": "is not {types}",
    "maxLength": "is longer than {limit} characters",
    "minLength": "is shorter than {limit} characters",
    "maximum": "is above {limit}",
    "minimum": "is below {limit}",
    "exclusiveMaximum": "is not below {limit}",
    "exclusiveMinimum": "is not above {limit}",
    "multipleOf": "is not a multiple of {multiple_of}",
    "maxItems": "has more than {limit} entries",
    "minItems": "has fewer than {limit} entries",
    "maxProperties": "has more than {limit} keys",
    "minProperties": "has fewer than {limit} keys",
    "uniqueItems": "has the same entry twice",
    "pattern": "does not match the pattern {pattern}",
    "format": "is not a valid {format}",
    "anyOf": "fits none of the allowed forms",
    "oneOf": "does not fit exactly one of the allowed forms",
    "falseSchema": "is not allowed",
}


class Fault(Struct, gc=False):
    """One way in which a value breaks the schema."""

    code: str
    message: str
    path: Path
    key: str | None = None
    allowed: tuple[Any, ...] = ()
    """For `enum`, the values that would do."""
    declared: frozenset[str] = frozenset()
    """For `required` and `additional`, the keys that the schema names at this place."""


class Schema:
    def __init__(self, document: Any) -> None:
        import jsonschema_rs

        if not isinstance(document, dict | bool):
            raise InputError("The schema is not a JSON object. Give a JSON Schema document.")
        try:
            self._validator = jsonschema_rs.validator_for(document, offline=True)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            raise InputError(_unusable(error)) from None
        self._document = document
        root = self._resolve(document)
        properties = {k: self._resolve(v) for k, v in root.get("properties", {}).items()}
        lists = [key for key, value in properties.items() if _is_list(value)]
        self.keys = frozenset(properties)
        self.is_list = _is_list(root)
        self.list_key: str | None = lists[0] if len(lists) == 1 else None
        """The key of the one list that the top object has."""
        the_list = properties[self.list_key] if self.list_key is not None else root
        self.entry_keys = frozenset(self._resolve(the_list.get("items")).get("properties", ()))

    def faults(self, value: Any) -> list[Fault]:
        try:
            errors = list(self._validator.iter_errors(value))
        except UnicodeError:
            return self.faults(_without_surrogates(value))
        return [fault for error in errors for fault in self._explain(error)]

    def _explain(self, error: Any) -> Iterator[Fault]:
        path, name, detail = tuple(error.instance_path), error.kind.name, error.kind.as_dict()
        if name in ("anyOf", "oneOf") and (branch := _only_branch(detail["context"], path)):
            for inner in branch:
                yield from self._explain(inner)
        elif name == "required":
            key = detail["property"]
            yield Fault("required", f"{key} is missing", path, key, (), self._declared(error))
        elif name in ("additionalProperties", "unevaluatedProperties"):
            declared = self._declared(error)
            for key in detail["unexpected"]:
                yield Fault(
                    "additional", f"key {_show(key)} is not allowed", path, key, (), declared
                )
        elif name in ("enum", "const"):
            allowed = detail["options"] if name == "enum" else [detail["expected_value"]]
            message = f"{_name(path)} {_show(error.instance)} is not allowed"
            yield Fault("enum", message, path, allowed=tuple(allowed))
        else:
            if name == "type":
                detail = {"types": " or ".join(_TYPES[kind] for kind in sorted(detail["types"]))}
            wording = _WORDING.get(name, f"breaks the schema's {name} rule")
            yield Fault(name, f"{_name(path)} {wording.format_map(detail)}", path)

    def _declared(self, error: Any) -> frozenset[str]:
        return frozenset(self._resolve(self._at(error.schema_path[:-1])).get("properties", ()))

    def _at(self, steps: list[Any]) -> Any:
        node: Any = self._document
        try:
            for step in steps:
                node = node[int(step)] if isinstance(node, list) else node[str(step)]
        except (LookupError, TypeError, ValueError):
            return None
        return node

    def _resolve(self, node: Any) -> dict[str, Any]:
        """A subschema with its local references, and wrappers of one real branch, followed."""
        for _ in range(20):
            if not isinstance(node, dict):
                break
            branches = node.get("allOf") or node.get("anyOf") or node.get("oneOf") or ()
            real = [branch for branch in branches if branch != {"type": "null"}]
            if "properties" in node or "items" in node:
                return node
            if isinstance(target := node.get("$ref"), str):
                steps = unquote(target.partition("#")[2]).split("/")[1:]
                node = self._at([s.replace("~1", "/").replace("~0", "~") for s in steps])
            elif len(real) == 1:
                node = real[0]
            else:
                return node
        return {}


def compile_schema(schema: object) -> Schema:
    # Keyed by content, not identity: the caller may change its dict between two calls.
    try:
        return _compiled(msgspec.json.encode(True if schema is None else schema))
    except (TypeError, UnicodeError, RecursionError) as error:
        raise InputError(f"The schema is not JSON: {error}. Give a JSON Schema document.") from None


def check_schema(schema: Any) -> None:
    """Raise InputError unless this is a usable JSON Schema that refers to nothing outside it."""
    compile_schema("none" if schema is None else schema)


@lru_cache(maxsize=128)
def _compiled(source: bytes) -> Schema:
    return Schema(json.loads(source))


def _unusable(error: Exception) -> str:
    cause = str(error).partition("\n")[0]
    if outside := re.match(r"Resource '(.*?)' is not present", cause):
        return (
            f"The schema refers to {outside[1]!r}, which is outside it and is never fetched. "
            'Copy that part under "$defs" and refer to it as "#/$defs/name".'
        )
    place = "/".join(map(str, getattr(error, "instance_path", ()))) or "its top level"
    return f"The schema is not a valid JSON Schema at {place}: {cause}. Mend it there."


def _only_branch(branches: list[list[Any]], path: Path) -> list[Any] | None:
    """The errors of the one alternative that has the value's type, as in `X or null`."""
    near = [
        errors
        for errors in branches
        if not any(e.kind.name == "type" and tuple(e.instance_path) == path for e in errors)
    ]
    return near[0] if len(near) == 1 else None


def _is_list(schema: dict[str, Any]) -> bool:
    kind = schema.get("type")
    return kind == "array" or (isinstance(kind, list) and "array" in kind) or "items" in schema


def _name(path: Path) -> str:
    key = next((step for step in reversed(path) if isinstance(step, str)), "the answer")
    return f"an entry of {key}" if path and isinstance(path[-1], int) else key


def _show(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, default=str)
    text = text if len(text) <= 60 else text[:59] + "…"
    return f"'{text}'" if isinstance(value, str) else text


def _without_surrogates(value: Any) -> Any:
    """A copy that the validator can take, with each text as long as it was."""
    return json.loads(re.sub("[\ud800-\udfff]", "\ufffd", json.dumps(value, ensure_ascii=False)))
