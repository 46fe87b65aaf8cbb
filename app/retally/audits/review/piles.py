"""A pile: the outputs that one works through on the review screen, in order."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from retally.audits.access import Access
from retally.audits.browsing import Read
from retally.audits.counts import find_count
from retally.audits.review import acts, checks, team
from retally.audits.review.backlog import Group, Indexes, union
from retally.audits.review.board import Board, Judged, board_of
from retally.audits.review.layers import covered_by
from retally.audits.review.reads import reads_at
from retally.audits.review.vocabulary import check_choice, outcomes_for
from retally.store.review import Place

PAGE = 50


class Choice(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """With nothing chosen, the whole queue and whatever else has a label."""

    group: str | None = None
    run: int | None = None
    assigned: str | None = None
    by: str | None = None
    check: int | None = None
    act: int | None = None
    """The outputs that this act is about."""
    show: str | None = None
    """`open`, `labelled`, `settled`, `disputed` or a label."""


@dataclass(frozen=True)
class Row:
    offset: int
    """Its place in the pile before `show` applies, which labelling does not move."""
    read: Read
    judged: Judged


class Pile:
    def __init__(self, access: Access, choice: Choice, count_number: int | None = None) -> None:
        self.choice = choice
        self.group: Group | None = None
        if choice.check is None:
            self.board: Board = board_of(access, find_count(access, count_number))
            self.indexes = self._chosen()
        else:
            count, self.indexes = checks.sample_of(access, choice.check)
            self.board = board_of(access, count, choice.check)
        if choice.act is not None:
            self.indexes = covered_by(acts.get(access, choice.act), self.board.count)
        self.opinions = self.board.at(self.indexes)
        self.offsets = self._shown()

    def _chosen(self) -> Indexes:
        choice, backlog = self.choice, self.board.backlog
        indexes = backlog.members
        if choice.group is not None:
            self.group = backlog.group(choice.group)
            indexes = self.group.members
        elif choice.show != "open":
            indexes = union([indexes, self.board.labelled()], backlog.layout.size)
        if choice.run is not None:
            indexes = backlog.layout.in_run(indexes, choice.run)
        if choice.assigned is not None:
            theirs = team.assignments(self.board.access).outputs_of(choice.assigned, backlog)
            indexes = indexes[np.isin(indexes, theirs, kind="table")]
        return indexes

    def _shown(self) -> Indexes:
        found, show = self.opinions, self.choice.show
        shown = np.ones(len(self.indexes), np.bool_)
        if self.choice.by is not None:
            shown &= found.labelled_by.get(self.choice.by, False)
        named = {"open": ~found.done, "labelled": found.labelled, "settled": found.settled != 0}
        if show is not None:
            check_choice("filter", show, (*named, *outcomes_for(self.choice.check).values()))
            shown &= named[show] if show in named else found.having(show)
        return np.flatnonzero(shown)

    def first_open(self) -> int:
        """The offset at which to take up the work."""
        waiting = self.offsets[~self.opinions.done[self.offsets]]
        if not len(waiting):
            return 0
        return int(waiting[np.searchsorted(waiting, self._own_start()) % len(waiting)])

    def _own_start(self) -> int:
        """People who share a group or a cell start evenly apart, unless each is to label it all."""
        access, share = self.board.access, self.choice.group or self.choice.run
        people = team.assignments(access).people(share) if share else []
        if self.board.independent or access.user.name not in people:
            return 0
        return len(self.indexes) * people.index(access.user.name) // len(people)

    def offset_of(self, place: Place) -> int:
        """Of an output, or of the first one if it is not in the pile."""
        index = self.board.layout.indexes([place])[0]
        return int(np.argmax(self.indexes == index)) if len(self.indexes) else 0

    def rows(self, start: int, size: int = PAGE) -> list[Row]:
        """From the offset `start` on or, with a negative size, up to just before it."""
        at = int(np.searchsorted(self.offsets, start))
        first, last = sorted((at, max(at + size, 0)))
        offsets = self.offsets[first:last]
        places = self.board.layout.places(self.indexes[offsets])
        parts = offsets.tolist(), reads_at(self.board.count, places), self.board.judged(places)
        return [Row(*row) for row in zip(*parts, strict=True)]
