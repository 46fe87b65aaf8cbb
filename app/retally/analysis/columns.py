"""Columns of a tally, and the form in which they are stored."""

import json
import struct
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from retally.errors import InputError

Array = NDArray[Any]
Mask = NDArray[Any]
"""One truth value for each output."""
Key = tuple[str, ...]

_MAGIC = b"RTLY"
_VERSION = 1
_PREFIX = struct.Struct("<4sIQ")
_ALIGNMENT = 8


@dataclass(frozen=True, slots=True)
class Tags:
    """A set of names for each output, kept as a code into the list of distinct sets."""

    codes: Array
    sets: list[tuple[str, ...]]

    @classmethod
    def of(cls, rows: Iterable[tuple[str, ...]]) -> "Tags":
        known: dict[tuple[str, ...], int] = {}
        codes = [known.setdefault(row, len(known)) for row in rows]
        return cls(np.array(codes, np.min_scalar_type(len(known))), list(known))

    @classmethod
    def blank(cls, n: int) -> "Tags":
        return cls(np.zeros(n, np.uint8), [()] if n else [])

    @classmethod
    def join(cls, parts: Sequence["Tags"]) -> "Tags":
        merged = cls.of(names for part in parts for names in part.sets)
        starts = np.cumsum([0] + [len(part.sets) for part in parts])
        codes = [merged.codes[at:][part.codes] for at, part in zip(starts, parts, strict=False)]
        return cls(np.concatenate(codes), merged.sets)

    def folded(self, most: int, fold: Callable[[str], str]) -> "Tags":
        """With all but the `most` commonest names replaced, to keep the list of sets short."""
        if len(self.sets) <= most:
            return self
        kept = set(list(self.counts())[:most])
        merged = Tags.of(
            tuple(sorted({name if name in kept else fold(name) for name in names}))
            for names in self.sets
        )
        return Tags(merged.codes[self.codes], merged.sets)

    def where(self, test: Callable[[tuple[str, ...]], bool]) -> Mask:
        passing = [test(names) for names in self.sets]
        if passing.count(True) == 1:
            return np.equal(self.codes, passing.index(True))
        return np.array(passing, np.bool_).take(self.codes)

    def having(self, name: str) -> Mask:
        return self.where(lambda names: name in names)

    def counts(self, among: Mask | None = None) -> dict[str, int]:
        """How many outputs have each name, most first."""
        codes = self.codes if among is None else self.codes[among]
        totals: dict[str, int] = {}
        for names, n in zip(self.sets, np.bincount(codes).tolist(), strict=False):
            for name in names if n else ():
                totals[name] = totals.get(name, 0) + n
        return dict(sorted(totals.items(), key=lambda total: (-total[1], total[0])))


def count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))


def pack(numbers: dict[Key, Array], tags: dict[Key, Tags], notes: dict[str, Any]) -> bytes:
    """A JSON header and then each column's own bytes, aligned so that they are read in place."""
    columns = [(key, column, None) for key, column in numbers.items()]
    coded = [(key, column.codes, column.sets) for key, column in tags.items()]
    listed = [(key, data.dtype.str, len(data), sets) for key, data, sets in [*columns, *coded]]
    header = json.dumps({"columns": listed, "notes": notes}).encode()
    parts: list[bytes | memoryview] = [_PREFIX.pack(_MAGIC, _VERSION, len(header))]
    for view in [memoryview(header), *(data.data for _, data, _ in [*columns, *coded])]:
        parts += [view, bytes(-view.nbytes % _ALIGNMENT)]
    return b"".join(parts)


def unpack(blob: bytes | memoryview) -> tuple[dict[Key, Array], dict[Key, Tags], dict[str, Any]]:
    numbers: dict[Key, Array] = {}
    tags: dict[Key, Tags] = {}
    if len(blob) < _PREFIX.size or bytes(blob[:4]) != _MAGIC:
        raise _damaged()
    _, version, size = _PREFIX.unpack_from(blob)
    if version > _VERSION:
        raise InputError(
            f"This count is stored in tally format {version}, and this release reads up to "
            f"{_VERSION}. Upgrade Retally."
        )
    offset = _PREFIX.size + size
    try:
        header = json.loads(bytes(blob[_PREFIX.size : offset]))
        for key, dtype, n, sets in header["columns"]:
            offset += -offset % _ALIGNMENT
            column = np.frombuffer(blob, dtype, n, offset)
            offset += column.nbytes
            if sets is None:
                numbers[tuple(key)] = column
            else:
                tags[tuple(key)] = Tags(column, [tuple(names) for names in sets])
        return numbers, tags, header["notes"]
    except (ValueError, TypeError, KeyError) as error:
        raise _damaged() from error


def _damaged() -> InputError:
    return InputError("A stored tally is damaged. Count the audit again, or restore a backup.")
