"""Outputs that fail for no known cause, grouped by how they end."""

import re

from retally.analysis import Group, ending_of, group_leftovers, leftovers
from retally.audits.browsing import CellView
from retally.contracts import DEFAULT_EMBEDDING_MODEL
from retally.errors import NotFoundError
from retally.store import outputs

FEWEST = 4
"""Fewer are as quickly read as grouped."""
_AT_ONCE = 100
_MEMBER_BYTES = 100
_BREAK = re.compile(r"(?:(?<=[.!?])\s+|\n+)(?=.{20})")


def worth_grouping(view: CellView) -> list[int]:
    """The positions of the leftovers, if there are enough of them."""
    found = view.remember("leftovers", lambda: _sized(leftovers(view.counted.tally)))
    return found if len(found) >= FEWEST else []


def _sized(positions: list[int]) -> tuple[list[int], int]:
    return positions, (len(positions) + 1) * _MEMBER_BYTES


def _last_sentence(text: str) -> str:
    """What comes before it is about the item, and would set like endings apart."""
    return _BREAK.split(ending_of(text))[-1]


def ending_groups(view: CellView) -> list[Group]:
    """Raises UnavailableError where the embedding model will not load."""

    def load() -> tuple[list[Group], int]:
        workspace, positions, endings = view.count.workspace, worth_grouping(view), []
        for start in range(0, len(positions), _AT_ONCE):
            batch = positions[start : start + _AT_ONCE]
            with workspace.db.read() as connection:
                found = outputs.at(connection, view.cell.run_id, batch)
            endings += [_last_sentence(found[position].text) for position in batch]
        vectors = workspace.embedder.embed(DEFAULT_EMBEDDING_MODEL, endings)
        return group_leftovers(positions, endings, vectors), _sized(positions)[1]

    return view.remember("endings", load)


def ending_group(view: CellView, key: str) -> Group:
    for group in ending_groups(view):
        if group.key == key:
            return group
    raise NotFoundError(f"In count {view.count.number}, this cell has no group of endings {key!r}.")
