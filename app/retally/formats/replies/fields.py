"""Values out of logs whose optional fields come and go, and change type, between versions.

Each function gives None, or nothing, for a value that is not of the kind asked for.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from retally.errors import InputError
from retally.formats import documents
from retally.formats.archives import Member
from retally.formats.parts import Draft, Part
from retally.outputs import Output

_LARGEST_COUNT = 2**31 - 1


def part_of(
    name: str, members: Sequence[Member], read: Callable[[], Iterator[tuple[Draft, Output]]]
) -> Part:
    paths = tuple(member.path for member in members)
    return Part(name, paths, sum(member.size for member in members), read)


def top_keys(member: Member, marks: re.Pattern[bytes]) -> set[str]:
    """The keys of a file's object, in whatever order it was saved.

    That takes a pass over the file, so `marks` must first be found in its head.
    """
    keys: set[str] = set()
    head = documents.opening(member)
    if head.startswith(b"{") and marks.search(head):
        with suppress(InputError), documents.Cursor(member) as cursor:
            for key in cursor.entries("{"):
                keys.add(key)
                cursor.skip()
    return keys


def dig(value: Any, *path: str | int) -> Any:
    """What lies under these keys and positions."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and -len(value) <= step < len(value):
            value = value[step]
        else:
            return None
    return value


def as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    """A list as it is, and a lone value as a list of one."""
    if isinstance(value, list):
        return value
    return [] if value is None else [value]


def dicts_in(value: Any) -> list[dict[str, Any]]:
    return [entry for entry in as_list(value) if isinstance(entry, dict)]


def as_text(value: Any) -> str | None:
    """A string that is not empty."""
    return value if isinstance(value, str) and value else None


def as_texts(value: Any) -> tuple[str, ...]:
    return tuple(entry for entry in as_list(value) if isinstance(entry, str) and entry)


def as_number(value: Any) -> float | None:
    """A finite number. True and false are 1 and 0."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return float(value) if isinstance(value, int) and abs(value) < 2**63 else None


def as_count(value: Any) -> int | None:
    """A whole number from 0 up, also if written as text. A negative cap means no cap."""
    if isinstance(value, str) and value.isdecimal() and len(value) < 11:
        value = int(value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return int(value) if 0 <= value <= _LARGEST_COUNT else None
    return None


def first_text(source: Any, keys: Iterable[str]) -> str | None:
    fields = as_dict(source)
    return next((text for key in keys if (text := as_text(fields.get(key)))), None)


def first_cap(source: Any, keys: Iterable[str]) -> int | None:
    fields = as_dict(source)
    return next((cap for key in keys if key in fields and (cap := as_count(fields[key]))), None)


def misshapen(where: str, what: str) -> InputError:
    """The error for a field that an output cannot do without."""
    return InputError(f"{where}: {what}. Mend it there, or leave the file out.")


def raw_text(value: Any, where: str) -> str:
    """A generation. Null is an empty one; anything else but a string is refused, not guessed at."""
    if value is None or isinstance(value, str):
        return value or ""
    raise misshapen(where, f"the model's output should be text, not {type(value).__name__}")
