"""Slices and settings, picked out of an item's fields and a run's configuration."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from retally.formats.credentials import may_be_secret, names_a_secret
from retally.formats.replies.fields import as_dict

SAMPLING = ("temperature", "top_p", "top_k", "seed", "reasoning_effort", "reasoning_tokens")

_LONGEST_VALUE = 60
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CONTENT_WORD = re.compile(
    r"(id|idx|index|uu?id|qid|hash|question|problem|prompt|query|input|text|body|passage|context"
    r"|sentence|story|answer|solution|target|label|gold|golden|(in)?correct|truth|ref|reference"
    r"|expected|ideal|output|response|completion|prediction|rationale|reasoning|explanation|choice"
    r"|option|ending|description|token|time|second|duration|latency|cost|score|email)s?"
)
_GROUP_WORDS = frozenset(("type", "category", "kind", "language", "lang", "format", "source"))


@lru_cache(maxsize=4096)
def _names_a_group(key: str) -> bool:
    """An item's own content, its answer and measures of the reply do not group items."""
    words = [word.lower() for word in _WORDS.findall(key)]
    if len(key) < 2 or key.startswith("_") or names_a_secret(key):
        return False
    return not any(map(_CONTENT_WORD.fullmatch, words)) or words[-1] in _GROUP_WORDS


def _is_showable(text: str) -> bool:
    return bool(text) and "\n" not in text and not may_be_secret(text)


def slices_of(fields: Any) -> dict[str, str]:
    """The short fields that put an item in a group. Never its answer, and never a secret."""
    return {
        key: text
        for key, value in as_dict(fields).items()
        if isinstance(value, str | int)
        and _names_a_group(key)
        and len(text := str(value)) <= _LONGEST_VALUE
        and _is_showable(text)
    }


def settings_of(config: Any, names: Iterable[str]) -> dict[str, str]:
    """The named settings that are short, plain values and do not look like secrets."""
    fields = as_dict(config)
    return {
        name: text
        for name in names
        if isinstance(value := fields.get(name), str | int | float)
        and not names_a_secret(name)
        and len(text := str(value)) <= _LONGEST_VALUE
        and _is_showable(text)
    }
