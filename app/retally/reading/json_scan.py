"""Find the JSON values in a text, and tell the cut-off ones from the broken ones."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any, NoReturn

from msgspec import Struct

from retally.reading.lazy import pattern, skip
from retally.reading.result import Problem, Span
from retally.reading.schema import Path

MAX_DEPTH = 200

# Brackets in prose, such as "[see above]", "[0, 1)" or "\frac{a}{b}", leave the group unmatched.
_OPENER = pattern(
    r"""\{\s*+(?P<object>["'}“]|//|/\*|[A-Za-z_]\w*+\s*+:\s*+["'\[{\dtfn]|\Z)?"""
    r"|\[(?:[\s\[,]++|-?\d[\d.eE+-]*+|true|false|null)*+"
    r"""(?P<array>["\]]|\{\s*+(?:["'}]|\Z)|'[^'\n]{0,80}'\s*+[,\]]|(?:-|t|tru?|f|fa|fals?|n|nul?)?\Z)?"""
)
_TO_BRACKET = pattern(r'(?:[^"{}\[\]`]++|"(?:[^"\\]++|\\.)*+"|`(?!``))*+', re.DOTALL)
_TOKEN_STUB = pattern(r"(?:-|\.|[eE][+-]?|t|tru?|f|fa|fals?|n|nul?|\\?u[0-9a-fA-F]{0,4})?\Z")
_SCALAR = pattern(
    r'(?:```\w*+\s*+)?("(?:[^"\\]++|\\.)*+"|-?\d[\d.eE+-]*+|true|false|null)\s*+(?:```)?'
)
_MORE_MEMBERS = pattern(r'\s*+,\s*+(?="[^"\n]{1,100}"\s*+:)')
_GAP = pattern(r"[\s,:]*+")

_SYNTAX = {
    "Expecting ',' delimiter": "a comma or closing bracket is missing",
    "Expecting ':' delimiter": "a colon is missing",
    "Expecting property name": "a key is not in double quotes",
    "Expecting value": "a value is missing or is not JSON",
    "Invalid control character": "a string holds a raw line break or control character",
    "Invalid \\": "a string holds an invalid escape",
    "Unterminated string": "a string is never closed",
}


class Piece(Struct, gc=False):
    """A stretch of text that sets out to be one JSON value."""

    start: int
    end: int
    value: Any = None
    problem: Problem | None = None
    cut_off: bool = False


class _Unusable(Exception):
    """Text that Python's decoder would take, though it has no one meaning in JSON."""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        for key, member in pairs:
            if member != value[key]:
                raise _Unusable("duplicate", f"{key} is given twice, with different values")
    return value


def _constant(name: str) -> NoReturn:
    raise _Unusable("syntax", f"broken JSON: {name} is not a JSON value")


def _float(text: str) -> float:
    if math.isinf(value := float(text)):
        raise ValueError(text)
    return value


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_constant=_constant, parse_float=_float)


def scan(text: str, position: int = 0) -> Iterator[Piece]:
    """Each outermost value in turn. Nothing inside a broken or unclosed one is ever given."""
    if scalar := _SCALAR.fullmatch(text, position):
        yield _decode(text, *scalar.span(1), closed=True)
        return
    while opener := _OPENER.search(text, position):
        start, position = opener.span()
        if opener.lastgroup is None:
            continue
        position, depth, closed = _extent(text, start)
        if closed and (more := _MORE_MEMBERS.match(text, position)):
            # The value was closed too early, or lacks its first bracket: it is only a part.
            position = _extent(text, skip(_TO_BRACKET, text, more.end()), 1)[0]
        if depth > MAX_DEPTH:
            message = f"the JSON is nested more than {MAX_DEPTH} deep"
            yield Piece(start, position, problem=Problem("depth", message, (start, position)))
        else:
            yield _decode(text, start, position, closed)


def _extent(text: str, position: int, depth: int = 0) -> tuple[int, int, bool]:
    """Where the value ends, how deep it goes, and whether a bracket or a fence closed it."""
    deepest = depth
    while position < len(text) and (sign := text[position]) != '"':
        if sign == "`":
            return position, deepest, True
        depth += 1 if sign in "{[" else -1
        deepest = max(deepest, depth)
        if not depth:
            return position + 1, deepest, True
        position = skip(_TO_BRACKET, text, position + 1)
    return len(text), deepest, False


def _decode(text: str, start: int, end: int, closed: bool) -> Piece:
    # On a slice, because an error counts the lines before it, which would make the scan quadratic.
    source = text[start:end].rstrip()
    end = start + len(source)
    try:
        value, length = _DECODER.raw_decode(source)
    except json.JSONDecodeError as error:
        at_end = error.msg.startswith("Unterminated") or _TOKEN_STUB.match(source, error.pos)
        if not closed and (at_end or not source.endswith(("}", "]", "```", "."))):
            problem = Problem("unclosed", "the JSON is never closed", (end - 1, end))
            return Piece(start, end, problem=problem, cut_off=True)
        return Piece(start, end, problem=_syntax(error, start))
    except _Unusable as error:
        return Piece(
            start, end, None, Problem(error.args[0], error.args[1], (start, end)), not closed
        )
    except ValueError:
        problem = Problem("syntax", "broken JSON: a number is too large", (start, end))
        return Piece(start, end, None, problem, not closed)
    if length < len(source):
        return Piece(
            start, end, None, Problem("syntax", "broken JSON: not one value", (start, end))
        )
    return Piece(start, end, value)


def _syntax(error: json.JSONDecodeError, offset: int) -> Problem:
    source, place = error.doc, min(error.pos, len(error.doc) - 1)
    cause = next((v for k, v in _SYNTAX.items() if error.msg.startswith(k)), error.msg.lower())
    before = source[:place].rstrip()
    if source[place] in "}]" and before.endswith(","):
        place = len(before) - 1
    if source[place] == "," and source[place + 1 :].lstrip().startswith(("}", "]")):
        cause = "a comma stands before a closing bracket"
    return Problem("syntax", f"broken JSON: {cause}", (offset + place, offset + place + 1))


class Places:
    """Where each part of a decoded value stands in the text."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._members: dict[int, dict[str | int, tuple[Span, Span]]] = {}

    def find(self, whole: Span, path: Path) -> tuple[Span, Span]:
        """The spans of the key and of the value at `path`, or of the nearest part that exists."""
        spans = whole, whole
        for step in path:
            if (member := self._members_at(spans[1][0]).get(step)) is None:
                break
            spans = member
        return spans

    def _members_at(self, start: int) -> dict[str | int, tuple[Span, Span]]:
        if start in self._members:
            return self._members[start]
        text, members = self._text, self._members.setdefault(start, {})
        position = skip(_GAP, text, start + 1)
        while text[start] in "{[" and text[position] not in "}]":
            key: str | int = len(members)
            key_span = None
            if text[start] == "{":
                key, end = _DECODER.raw_decode(text, position)
                key_span, position = (position, end), skip(_GAP, text, end)
            _, end = _DECODER.raw_decode(text, position)
            members[key] = key_span or (position, end), (position, end)
            position = skip(_GAP, text, end)
        return members
