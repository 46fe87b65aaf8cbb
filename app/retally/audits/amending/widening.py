"""How one JSON Schema differs from another, and whether it lets more through.

Inclusion of schemas is too hard to decide in general. So this goes keyword by keyword, and calls
a difference harmless only where it surely is.
"""

import json
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote

from retally.audits.amending.entries import in_brief
from retally.scoring.json_values import equal

Effect = Literal["widens", "narrows", "unknown"]
Node = dict[str, Any]
Place = tuple[str, ...]


class Difference(NamedTuple):
    effect: Effect
    words: str


_TYPES = frozenset({"null", "boolean", "object", "array", "string", "number", "integer"})
_FLOORS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_CEILINGS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_DEMANDS = ("pattern", "format", "multipleOf", "uniqueItems", "contentEncoding", "contentMediaType")
# Narrowing a part of these can widen the whole, or they act on the keywords beside them.
_OPAQUE = (
    *("not", "if", "then", "else", "contains", "minContains", "maxContains", "patternProperties"),
    *("prefixItems", "additionalItems", "dependencies", "dependentRequired", "dependentSchemas"),
)
# Under these, what one subschema means depends on the others.
_FAR_REACHING = ("unevaluatedProperties", "unevaluatedItems", "$dynamicRef", "$recursiveRef")
_NOTES = frozenset({"title", "description", "default", "examples", "$comment", "deprecated"})
_BESIDE_A_REFERENCE = _NOTES | {"$schema", "$id", "$defs", "definitions"}
_MOST_STEPS = 20_000


def differences(old: Node | None, new: Node | None) -> list[Difference]:
    """None stands for no schema, which any JSON meets."""
    old, new = old or {}, new or {}
    if equal(old, new):
        return []
    try:
        found = list(dict.fromkeys(_Walk(old, new).compare(old, new, ())))
    except RecursionError:
        found = [Difference("unknown", "The schemas are too intricate to compare.")]
    if old and old.get("$schema") != new.get("$schema"):
        found.append(Difference("unknown", "The schema follows another draft of JSON Schema."))
    text = json.dumps([{k: v for k, v in root.items() if k != "$id"} for root in (old, new)])
    if used := [keyword for keyword in (*_FAR_REACHING, "$id") if f'"{keyword}":' in text]:
        found.append(Difference("unknown", f"The effect of {used[0]} cannot be compared."))
    return found


class _Walk:
    def __init__(self, old: Node, new: Node) -> None:
        self._old, self._new = old, new
        self._open: set[tuple[int, int]] = set()
        self._steps = 0

    def compare(self, old: Any, new: Any, place: Place) -> list[Difference]:
        old, new = _followed(old, self._old), _followed(new, self._new)
        if old is None or new is None:
            return [_at(place, "unknown", "has a $ref that cannot be followed")]
        if old is False or new is False:
            if old is new:
                return []
            if new is False:
                return [_at(place, "narrows", "is no longer allowed")]
            return [_at(place, "widens", "is now allowed")]
        pair = id(old), id(new)
        # A pair that is met again inside itself adds no difference of its own.
        if pair in self._open or (old is True and new is True):
            return []
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise RecursionError
        self._open.add(pair)
        found = list(self._keywords({} if old is True else old, {} if new is True else new, place))
        self._open.remove(pair)
        return found

    def _keywords(self, old: Node, new: Node, place: Place) -> Iterator[Difference]:
        yield from _values(old, new, place)
        yield from _types(old, new, place)
        yield from _bounds(old, new, place)
        yield from self._properties(old, new, place)
        yield from self._alternatives(old, new, place)
        for keyword, step in (("items", "[]"), ("propertyNames", "(key names)")):
            before, after = old.get(keyword, True), new.get(keyword, True)
            if not isinstance(before, list) and not isinstance(after, list):
                yield from self.compare(before, after, (*place, step))
            elif not self._alike(before, after):
                yield _at(place, "unknown", "has other items")
        if "$ref" in old or "$ref" in new:
            # Older drafts ignore the keywords beside a $ref.
            if ("$ref" in old) != ("$ref" in new):
                yield _at(place, "unknown", "gains or loses a $ref")
            targets = _target(old, self._old), _target(new, self._new)
            yield from self.compare(*targets, place)
        for keyword in _OPAQUE:
            if not self._alike(old.get(keyword), new.get(keyword)):
                yield _at(place, "unknown", f"has another {keyword}")

    def _properties(self, old: Node, new: Node, place: Place) -> Iterator[Difference]:
        was, now = old.get("required", []), new.get("required", [])
        for key in (key for key in was if key not in now):
            yield _at((*place, key), "widens", "is no longer required")
        for key in (key for key in now if key not in was):
            yield _at((*place, key), "narrows", "is now required")
        before, after = old.get("properties", {}), new.get("properties", {})
        others = old.get("additionalProperties", True), new.get("additionalProperties", True)
        for key in {**before, **after}:
            if "patternProperties" in new and key not in after:
                yield _at((*place, key), "unknown", "is now left to the patterns for keys")
            pair = before.get(key, others[0]), after.get(key, others[1])
            yield from self.compare(*pair, (*place, key))
        yield from self.compare(*others, (*place, "(any other key)"))

    def _alternatives(self, old: Node, new: Node, place: Place) -> Iterator[Difference]:
        for keyword in ("allOf", "anyOf", "oneOf"):
            before, after = old.get(keyword, []), new.get(keyword, [])
            if after and not before:
                yield _at(place, "narrows", f"gains {keyword}")
            elif before and not after:
                # The same demands may now be written another way.
                yield _at(place, "unknown", f"loses its {keyword}")
            else:
                # A value that met two branches of a oneOf is valid once one of them narrows.
                for each in self._branches(keyword, before, after, place):
                    doubtful = keyword == "oneOf" and each.effect == "narrows"
                    yield each._replace(effect="unknown") if doubtful else each

    def _branches(
        self, keyword: str, before: list[Any], after: list[Any], place: Place
    ) -> Iterator[Difference]:
        gone, added = list(before), []
        for branch in after:
            twins = (i for i, earlier in enumerate(gone) if self._alike(earlier, branch))
            if (index := next(twins, None)) is None:
                added.append(branch)
            else:
                del gone[index]
        for pair in zip(gone, added, strict=False):
            yield from self.compare(*pair, place)
        if more := len(added) - len(gone):
            effect: Effect = "widens" if (more < 0) == (keyword == "allOf") else "narrows"
            words = f"has {len(after)} in place of {len(before)} branches of {keyword}"
            yield _at(place, effect, words)

    def _alike(self, old: Any, new: Any) -> bool:
        """Equal as written, and so is all that they refer to."""
        pending, seen = [(old, new)], set[str]()
        while pending:
            before, after = pending.pop()
            if not equal(before, after):
                return False
            for ref in set(_references(before)) - seen:
                seen.add(ref)
                targets = _target({"$ref": ref}, self._old), _target({"$ref": ref}, self._new)
                if targets[0] is None:
                    return False
                pending.append(targets)
        return True


def _references(node: Any) -> Iterator[str]:
    if isinstance(node, dict) and isinstance(node.get("$ref"), str):
        yield node["$ref"]
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _references(child)


def _followed(node: Any, root: Node) -> Any:
    """What a bare $ref stands for."""
    for _ in range(50):
        if not isinstance(node, dict) or node.keys() - _BESIDE_A_REFERENCE != {"$ref"}:
            return node
        node = _target(node, root)
    return None


def _target(node: Node, root: Node) -> Any:
    """True if there is no $ref, and None if it is not a pointer into the same document."""
    if "$ref" not in node:
        return True
    start, *steps = unquote(node["$ref"]).split("/")
    target: Any = root if start == "#" else None
    try:
        for step in steps:
            name = step.replace("~1", "/").replace("~0", "~")
            target = target[int(name) if isinstance(target, list) else name]
    except (LookupError, TypeError, ValueError):
        return None
    return target if isinstance(target, dict | bool) else None


def _values(old: Node, new: Node, place: Place) -> Iterator[Difference]:
    before, after = _allowed(old), _allowed(new)
    if before is None and after is not None:
        yield _at(place, "narrows", f"is now limited to {_listed(after)}")
    elif before is not None and after is None:
        yield _at(place, "widens", f"is no longer limited to {_listed(before)}")
    elif before is not None and after is not None:
        if added := [value for value in after if not any(equal(value, v) for v in before)]:
            yield _at(place, "widens", f"now also allows {_listed(added)}")
        if gone := [value for value in before if not any(equal(value, v) for v in after)]:
            yield _at(place, "narrows", f"no longer allows {_listed(gone)}")


def _allowed(node: Node) -> list[Any] | None:
    values: list[Any] | None = node.get("enum", [node["const"]] if "const" in node else None)
    if values is not None and "const" in node:
        return [value for value in values if equal(value, node["const"])]
    return values


def _types(old: Node, new: Node, place: Place) -> Iterator[Difference]:
    before, after = _types_of(old), _types_of(new)
    if added := after - before:
        words = "any type" if after == _TYPES else f"the type {_named(added)}"
        yield _at(place, "widens", f"now also allows {words}")
    if before - after:
        yield _at(place, "narrows", f"is now limited to the type {_named(after)}")


def _types_of(node: Node) -> frozenset[str]:
    stated = node.get("type", _TYPES)
    types = frozenset([stated] if isinstance(stated, str) else stated)
    return types | {"integer"} if "number" in types else types


def _named(types: frozenset[str]) -> str:
    return " or ".join(sorted(types - {"integer"} if "number" in types else types))


def _bounds(old: Node, new: Node, place: Place) -> Iterator[Difference]:
    for keyword in (*_FLOORS, *_CEILINGS, *_DEMANDS):
        # Draft 4's exclusive bounds, like uniqueItems, demand nothing when false.
        before, after = (
            None if node.get(keyword) is False else node.get(keyword) for node in (old, new)
        )
        if before == after:
            continue
        if before is None:
            yield _at(place, "narrows", f"gains {keyword} {_listed([after])}")
        elif after is None:
            yield _at(place, "widens", f"loses {keyword} {_listed([before])}")
        else:
            effect: Effect = "unknown"
            if keyword not in _DEMANDS:
                effect = "widens" if (after < before) == (keyword in _FLOORS) else "narrows"
            words = f"has {keyword} {_listed([after])} in place of {_listed([before])}"
            yield _at(place, effect, words)


def _listed(values: list[Any]) -> str:
    return in_brief(", ".join(json.dumps(value, ensure_ascii=False) for value in values))


def _at(place: Place, effect: Effect, words: str) -> Difference:
    name = ".".join(place).replace(".[]", "[]") or "The answer"
    return Difference(effect, f"{name} {words}.")
