"""The columns of a table, nested ones included, as a sample of its rows shows them."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from retally.formats.records import as_text
from retally.formats.tables import Row

_DEEPEST = 5
_WIDEST = 60
_MOST_COLUMNS = 2000
EACH = "*"
"""In a path, every entry of a list."""
_GENERATIONS = re.compile(
    r"(?i)(?:\w+_)?(?:sample|response|output|generation|completion|rollout|attempt|trial)s"
)
ABSENT: Any = object()


@lru_cache(maxsize=8192)
def plain(name: str) -> str:
    """A name without its spelling: "Model Output" and "modelOutput" are both model_output."""
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)).strip("_").lower()


def leaves(row: Row, prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Each field by its dotted path, also in a list of generations or of a single object."""
    for key, value in row.items():
        path = f"{prefix}{key}"
        yield path, value
        if depth < _DEEPEST:
            if isinstance(value, dict) and len(value) <= _WIDEST:
                yield from leaves(value, f"{path}.", depth + 1)
            elif _are_generations(key, value):
                for name, _ in leaves(value[0], "", depth + 1):
                    yield f"{path}.{EACH}.{name}", dig(value, f"{EACH}.{name}")
            elif isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict):
                yield from leaves(value[0], f"{path}.0.", depth + 1)


def _are_generations(key: str, value: Any) -> bool:
    if not isinstance(value, list) or not value or not _GENERATIONS.fullmatch(str(key)):
        return False
    return all(isinstance(entry, dict) and "role" not in entry for entry in value)


def dig(value: Any, path: str) -> Any:
    """The value at a dotted path, or ABSENT. A key may itself hold dots."""
    if isinstance(value, list):
        step, dot, rest = path.partition(".")
        if step == EACH and dot:
            return [None if (found := dig(entry, rest)) is ABSENT else found for entry in value]
        if not re.fullmatch(r"-?\d{1,9}", step) or not -len(value) <= int(step) < len(value):
            return ABSENT
        return dig(value[int(step)], rest) if dot else value[int(step)]
    if not isinstance(value, dict):
        return ABSENT
    if path in value:
        return value[path]
    at = path.find(".")
    while at >= 0:
        if path[:at] in value:
            inner = value[path[:at]]
            found = None if inner is None else dig(inner, path[at + 1 :])
            if found is not ABSENT:
                return found
        at = path.find(".", at + 1)
    return ABSENT


def is_missing(value: Any) -> bool:
    return value is None or value != value or value == ""


class Columns:
    def __init__(self, rows: Sequence[Row], header: Sequence[str] = ()) -> None:
        self.rows = rows
        self.flat = bool(header)
        """Whether this is a table, whose cells hold lists as text."""
        self.values: dict[str, list[Any]] = {name: [] for name in header}
        """The values that are not missing, by column."""
        self.top: dict[str, None] = dict.fromkeys(self.values)
        for row in rows:
            self.top.update(dict.fromkeys(row))
            for name, value in leaves(row):
                if name in self.values or len(self.values) < _MOST_COLUMNS:
                    values = self.values.setdefault(name, [])
                    if not is_missing(value):
                        values.append(value)

    def __iter__(self) -> Iterator[str]:
        return iter(self.values)

    def find(self, name: str) -> str | None:
        """The column that a spec means, in whatever letter case the file has it."""
        if name in self.values or any(dig(row, name) is not ABSENT for row in self.rows):
            return name
        return next((column for column in self if plain(column) == plain(name)), None)

    def distinct(self, name: str) -> int:
        return len(set(map(as_text, self.values[name])))

    def length(self, name: str) -> float:
        """The mean number of characters."""
        values = self.values[name]
        return sum(len(as_text(value)) for value in values) / len(values) if values else 0.0

    def is_prose(self, name: str) -> bool:
        """Whether a column holds sentences, one to a row or several."""
        texts = [t for v in self.values[name] for t in (v if isinstance(v, list) else [v])]
        if not all(isinstance(text, str) for text in texts):
            return False
        return sum(map(len, texts)) > 20 * len(texts)
