"""The labels as one person may see them. Independent mode is enforced here, and only here."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from retally.audits.access import Access
from retally.audits.counts import Count
from retally.audits.review.backlog import Backlog, Indexes, Layout, backlog_of, layout_of
from retally.audits.review.layers import SETTLED, Layer, layers_of
from retally.audits.review.vocabulary import BITS, BY_GROUP, SURE, outcomes_for
from retally.errors import ConflictError
from retally.store import review
from retally.store.review import Place

Mask = NDArray[np.bool_]


class Opinion(Struct):
    person: str
    label: str
    by_group: bool


class Judged(Struct):
    """What people said of one output."""

    run_id: int
    position: int
    outcome: str | None
    """The settled label, else the one that nobody contradicts, else `disputed`."""
    settled: bool
    mine: str | None
    opinions: list[Opinion]
    hidden: int
    """Labels that independent mode hides until yours is in."""


class Progress(Struct):
    total: int
    labelled: int
    """By anyone."""
    done: int
    """By anyone or, in independent mode, by you."""
    outcomes: dict[str, int]
    """Of the outputs whose labels you may see."""


class Opinions:
    """The labels of some outputs. Every array has an entry for each of them."""

    def __init__(self, board: "Board", layers: dict[str | None, Layer], indexes: Indexes) -> None:
        self.names = outcomes_for(board.check)
        self._blank = np.zeros(len(indexes), np.uint8)
        taken = {person: layer.take(indexes) for person, layer in layers.items()}
        self.mine = taken.get(board.access.user.name, self._blank)
        self.labelled_by: dict[str, Mask] = {
            person: layer != 0 for person, layer in taken.items() if person is not SETTLED
        }
        """That someone has labelled an output is no secret; only what they said is."""
        self.labelled: Mask = self._joined(list(taken.values())) != 0
        self.done: Mask = self.mine != 0 if board.independent else self.labelled
        if board.independent:
            taken = {person: layer * self.done for person, layer in taken.items()}
        self.settled = taken.get(SETTLED, self._blank)
        self.given = {person: layer for person, layer in taken.items() if person is not SETTLED}

    def _joined(self, layers: Sequence[Layer]) -> Layer:
        joined = self._blank.copy()
        for layer in layers:
            joined |= layer
        return joined

    @cached_property
    def outcome(self) -> Layer:
        """Someone who is unsure contradicts nobody."""
        said = self._joined(list(self.given.values()))
        sure = said & SURE
        agreed = sure | (said & BITS["unsure"]) * (sure == 0)
        agreed[sure & (sure - 1) != 0] = BITS["disputed"]
        outcome: Layer = self.settled | agreed * (self.settled == 0)
        return outcome

    def having(self, outcome: str) -> Mask:
        mask: Mask = self.outcome == BITS[outcome]
        return mask

    def only_by_group(self) -> Mask:
        only: Mask = (self.outcome != 0) & (self.settled == 0)
        for layer in self.given.values():
            only &= (layer == 0) | (layer >= BY_GROUP)
        return only

    def progress(self) -> Progress:
        totals = {name: how_many(self.having(name)) for name in self.names.values()}
        outcomes = {name: n for name, n in totals.items() if n}
        return Progress(len(self.mine), how_many(self.labelled), how_many(self.done), outcomes)


def how_many(mask: Mask) -> int:
    return int(np.count_nonzero(mask))


@dataclass(frozen=True)
class Board:
    access: Access
    count: Count
    check: int | None
    """The spot check whose verdicts these are, in place of the labels of fault."""
    independent: bool
    _layers: dict[str | None, Layer]

    @cached_property
    def layout(self) -> Layout:
        return layout_of(self.count)

    @cached_property
    def backlog(self) -> Backlog:
        return backlog_of(self.count)

    def at(self, indexes: Indexes) -> Opinions:
        return Opinions(self, self._layers, indexes)

    def labelled(self) -> Indexes:
        """Every output that has a label, be it in the queue or not."""
        joined = np.zeros(self.layout.size, np.uint8)
        for layer in self._layers.values():
            joined |= layer
        return np.flatnonzero(joined != 0)

    def reveals(self, indexes: Indexes) -> bool:
        """Whether what others said about all of these outputs may be shown."""
        me = self.access.user.name
        return not self.independent or 0 < self.labelled_among(me, indexes) == len(indexes)

    def labelled_among(self, person: str, indexes: Indexes) -> int:
        layer = self._layers.get(person)
        return 0 if layer is None else int(np.count_nonzero(layer.take(indexes)))

    def judged(self, places: Sequence[Place]) -> list[Judged]:
        found = self.at(self.layout.indexes(places))
        names = found.names
        given = [(person, layer.tolist()) for person, layer in sorted(found.given.items())]
        labellers = sum(found.labelled_by.values(), np.zeros(len(places), np.intp)).tolist()
        outcomes, settled, mine = (a.tolist() for a in (found.outcome, found.settled, found.mine))
        judged = []
        for at, place in enumerate(places):
            opinions = [
                Opinion(person, names[code & ~BY_GROUP], code >= BY_GROUP)
                for person, codes in given
                if (code := codes[at])
            ]
            outcome, own = names.get(outcomes[at]), names.get(mine[at] & ~BY_GROUP)
            hidden = labellers[at] - len(opinions)
            judged.append(Judged(*place, outcome, bool(settled[at]), own, opinions, hidden))
        return judged

    def outcomes(self, run_id: int, positions: Sequence[int]) -> list[str | None]:
        found = self.at(self.layout.indexes([(run_id, position) for position in positions]))
        return [found.names.get(code) for code in found.outcome.tolist()]


def board_of(access: Access, count: Count, check: int | None = None) -> Board:
    return Board(access, count, check, is_independent(access), layers_of(count, check))


def is_independent(access: Access) -> bool:
    with access.workspace.db.read() as connection:
        switches = review.latest(connection, access.audit.id, 1, kind="mode")
    return bool(switches) and switches[0].value == "independent"


def refuse_while_independent(access: Access) -> None:
    """For whatever would hand out everyone's labels at once."""
    if is_independent(access):
        raise ConflictError(
            "This would show labels that independent mode hides. "
            "An owner can end that mode under Review, Second opinions."
        )
