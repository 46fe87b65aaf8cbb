"""Which column holds which field."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from retally.formats.credentials import names_a_secret
from retally.formats.homemade.columns import plain
from retally.formats.patterns import PLACEHOLDER
from retally.formats.spec import Fields

ROLES = Fields.__struct_fields__
SLICE = "slice"
LONGEST_SLICE = 80

_NOT_A_SLICE = re.compile(
    r"(?:^|_)(?:unnamed|latency|duration|elapsed|cost|time|timestamp|created|at|utc|ms|seconds"
    r"|tokens?|sha\d*|hash|answers?|pred|prediction|gold|correct|score|solution|explanation"
    r"|reference|target|truth|expected)(?:_|$)"
)


@dataclass(slots=True)
class Mapping:
    fields: dict[str, Any] = field(default_factory=dict)
    """A column, or several, for each field. In a wide table some hold a placeholder."""
    wide: list[str] = field(default_factory=list)
    slices: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    options: dict[str, list[str]] = field(default_factory=dict)
    """For each field in doubt, the columns that it could be."""

    @property
    def placeholder(self) -> str | None:
        found = PLACEHOLDER.search(self.fields.get("output", "")) if self.wide else None
        return found[1] if found else None

    def for_column(self, name: str) -> dict[str, Any]:
        """The fields of one of a wide table's columns."""
        mark = f"{{{self.placeholder}}}"
        return {
            r: c.replace(mark, name) if isinstance(c, str) else c for r, c in self.fields.items()
        }

    def _pairs(self) -> Iterator[tuple[str, str]]:
        for fields in [self.for_column(name) for name in self.wide] or [self.fields]:
            for role, entry in fields.items():
                for name in [entry] if isinstance(entry, str) else entry:
                    yield name, role

    def used(self) -> set[str]:
        return {name for name, _ in self._pairs()}

    def roles(self) -> dict[str, str]:
        """By column. Of a column's several fields, the output is named."""
        pairs = sorted(self._pairs(), key=lambda pair: pair[1] == "output")
        return dict.fromkeys(self.slices, SLICE) | dict(pairs)

    def doubt(self, role: str, options: list[str], question: str) -> None:
        self.doubts.append(question)
        self.options[role] = options


def may_be_slice(name: str) -> bool:
    words = plain(name)
    if names_a_secret(words) or name.startswith("_"):
        return False
    return words.endswith(("_type", "_kind", "_category")) or not _NOT_A_SLICE.search(words)


def listed(names: list[str], joint: str = "and") -> str:
    quoted = [f"`{name}`" for name in names]
    return f" {joint} ".join(filter(None, [", ".join(quoted[:-1]), quoted[-1]]))
