"""What the one group of an answer pattern can read, judged by trying it."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from retally.reading.lazy import pattern
from retally.reading.rules import compile_pattern

_TOKEN = pattern(
    r"(?s)\\Q.*?(?:\\E|\Z)|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]|\((?:\?(?!P?<))?|\)"
)
_LONGEST_FIXED = 200


@lru_cache(maxsize=256)
def _group(source: str) -> Any:
    start, depth = 0, 0
    for token in _TOKEN.finditer(source):
        if token[0] == "(":
            start, depth = token.start(), 1
        elif depth and token[0] in ("(?", ")"):
            depth += -1 if token[0] == ")" else 1
            if not depth:
                return compile_pattern(source[start : token.end()])
    return compile_pattern(source)


def fixed_text(source: str) -> str | None:
    """The only text that the group can match, if there is just one."""
    import re2

    try:
        least, greatest = _group(source).possiblematchrange(_LONGEST_FIXED)
    except re2.error:
        return None
    return str(least.decode(errors="replace")) if least == greatest else None


@lru_cache(maxsize=4096)
def _reads(source: str, label: str) -> bool:
    label = label.encode(errors="replace").decode()
    return any(
        _group(source).fullmatch(form.format(spelling))
        for spelling in (label, label.lower(), label.upper(), label.title())
        for form in ("{}", "({})", "[{}]", "{})", "{}.")
    )


def passed_over(source: str, labels: Iterable[str]) -> list[str]:
    """The labels that the group cannot read, if it can read others."""
    read = {label: _reads(source, label) for label in labels}
    return [label for label in read if not read[label]] if any(read.values()) else []
