"""What one count gives a team to review: its failure groups, across all cells.

Every output of the count has an index, run after run, so that sets of outputs are plain arrays.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from retally.analysis import CountedRun, Finding, Selection, select
from retally.analysis.groups import group_key
from retally.audits.counts import Count, counted_runs
from retally.errors import NotFoundError
from retally.store import runs
from retally.store.review import Place

Indexes = NDArray[np.intp]

_RECOVERED = "recovered"
_HARNESS_GROUPS = {
    _RECOVERED: "the harness read no answer, and Retally does",
    "changed": "the harness and Retally read different answers",
    "marked-wrong": "the answer is right, and the harness marked it wrong",
}
_SUSPECT = "suspect-reference"
_ANSWERED_GROUPS = _HARNESS_GROUPS | {
    _SUSPECT: "models agree on an answer other than the reference"
}


class Layout:
    """Where each run's outputs stand among those of a count."""

    def __init__(self, count: Count) -> None:
        self.number = count.number
        self.sizes = {run_id: cells[0].n for run_id, cells in sorted(count.cells_by_run.items())}
        self.run_ids = np.array(list(self.sizes), np.intp)
        self.edges: Indexes = np.cumsum([0, *self.sizes.values()])
        self.starts = dict(zip(self.sizes, self.edges.tolist(), strict=False))
        self.size = int(self.edges[-1])

    def holds(self, place: Place) -> bool:
        return 0 <= place[1] < self.sizes.get(place[0], 0)

    def indexes(self, places: Sequence[Place]) -> Indexes:
        for place in places:
            if not self.holds(place):
                raise NotFoundError(f"This audit has no output {place[1]} in a run {place[0]}.")
        return np.array([self.starts[run_id] + position for run_id, position in places], np.intp)

    def places(self, indexes: Indexes) -> list[Place]:
        slots = self.slots(indexes)
        positions = indexes - self.edges[slots]
        return list(zip(self.run_ids[slots].tolist(), positions.tolist(), strict=True))

    def slots(self, indexes: Indexes) -> Indexes:
        """For each output, its run's place in `run_ids`."""
        return np.searchsorted(self.edges, indexes, side="right") - 1

    def in_run(self, indexes: Indexes, run_id: int) -> Indexes:
        """`indexes` are in order."""
        if run_id not in self.sizes:
            raise NotFoundError(f"Count {self.number} has no run {run_id}.")
        start = self.starts[run_id]
        first, last = np.searchsorted(indexes, [start, start + self.sizes[run_id]])
        return indexes[first:last]

    def shares(self, indexes: Indexes) -> NDArray[np.float64]:
        """The part of each run that is among `indexes`, which are in order."""
        held = np.diff(np.searchsorted(indexes, self.edges))
        shares: NDArray[np.float64] = held / np.diff(self.edges).clip(1)
        return shares

    def carried(self, indexes: Indexes, source: "Layout") -> Indexes:
        """The same outputs, whose `indexes` are from another count, where this count has them."""
        slots = source.slots(indexes)
        starts = np.array([self.starts.get(run_id, -1) for run_id in source.sizes], np.intp)[slots]
        moved: Indexes = indexes - source.edges[slots] + starts
        return moved[starts >= 0]


@dataclass(frozen=True)
class Group:
    key: str
    label: str
    status: str
    members: Indexes
    elsewhere: int
    """Outputs that have this cause too, but are members of a rarer cause's group."""
    runs: int
    stake: float
    """Its share of each run that it touches, added up: 1 is a whole cell's score."""


@dataclass(frozen=True)
class Backlog:
    layout: Layout
    groups: dict[str, Group]
    """Largest stake first. No output is in two."""
    recovered: Indexes

    @cached_property
    def members(self) -> Indexes:
        return union([group.members for group in self.groups.values()], self.layout.size)

    def group(self, key: str) -> Group:
        if key not in self.groups:
            raise NotFoundError(
                f"Count {self.layout.number} has no such group. A later count may have emptied it."
            )
        return self.groups[key]


def union(parts: Sequence[Indexes], size: int) -> Indexes:
    chosen = np.zeros(size, np.bool_)
    for part in parts:
        chosen[part] = True
    return np.flatnonzero(chosen)


def layout_of(count: Count) -> Layout:
    key = "review layout", count.audit_id, count.number
    return count.workspace.remember(key, lambda: (Layout(count), 200 * len(count.cells)))


def backlog_of(count: Count) -> Backlog:
    def load() -> tuple[Backlog, int]:
        layout, by_cause = layout_of(count), _by_cause(count)
        groups = sorted(_groups(layout, by_cause), key=lambda g: (-g.stake, -len(g.members), g.key))
        recovered = by_cause.get(_RECOVERED, np.zeros(0, np.intp))
        size = sum(3 * group.members.nbytes + 500 for group in groups)
        return Backlog(layout, {group.key: group for group in groups}, recovered), size

    return count.workspace.remember(("review backlog", count.audit_id, count.number), load)


def _groups(layout: Layout, by_cause: dict[str, Indexes]) -> Iterator[Group]:
    """An output with several causes goes with the rarest.

    Otherwise a label on a common slip of format would pass over the outputs that also have an
    error of content, and their groups would look finished though nobody had read them.
    """
    free = np.ones(layout.size, np.bool_)
    for cause in sorted(by_cause, key=lambda cause: (len(by_cause[cause]), cause)):
        having = by_cause[cause]
        members = having[free[having]]
        if not len(members):
            continue
        free[members] = False
        if cause in _ANSWERED_GROUPS:
            key, status, label = cause, "answered", _ANSWERED_GROUPS[cause]
        else:
            key, (status, _, label) = group_key(cause), cause.partition(":")
        shares = layout.shares(members)
        touched, stake = int(np.count_nonzero(shares)), float(shares.sum())
        yield Group(key, label, status, members, len(having) - len(members), touched, stake)


def _by_cause(count: Count) -> dict[str, Indexes]:
    starts, findings = layout_of(count).starts, {}
    for run_id, cells in count.cells_by_run.items():
        found = [finding for cell in cells for finding in count.findings_of(cell)]
        differs = any(cell.recovered or cell.changed for cell in cells)
        if found or differs or set(cells[0].statuses) - {"answered"}:
            findings[run_id] = found
    with count.workspace.db.read() as connection:
        stored = {run.id: run for run in runs.published(connection, count.audit_id)}
    doubted = [stored[run_id] for run_id in starts if run_id in findings]
    parts: dict[str, list[Indexes]] = defaultdict(list)
    for run in counted_runs(count.workspace, doubted, count.basis, count.tallies):
        for cause, positions in (*_failures(run), *_answered(run, findings[run.run_id])):
            parts[cause].append(positions + starts[run.run_id])
    return {cause: np.concatenate(of_runs) for cause, of_runs in parts.items()}


def _failures(counted: CountedRun) -> Iterator[tuple[str, Indexes]]:
    causes = counted.tally.causes
    sizes = np.bincount(causes.codes, minlength=len(causes.sets))
    by_set = np.split(np.argsort(causes.codes, kind="stable"), np.cumsum(sizes))
    by_cause: dict[str, list[NDArray[Any]]] = defaultdict(list)
    for names, positions in zip(causes.sets, by_set, strict=False):
        for name in names:
            by_cause[name].append(positions)
    for name, parts in by_cause.items():
        yield name, np.sort(np.concatenate(parts))


def _answered(counted: CountedRun, findings: Sequence[Finding]) -> Iterator[tuple[str, Indexes]]:
    """Outputs that hold an answer, and where the harness or the reference may be at fault."""
    size, scorers = len(counted.tally), counted.run.cell_scorers
    for mark in _HARNESS_GROUPS:
        selection = Selection(mark=(mark,))
        yield mark, union([select(counted, each.name, selection) for each in scorers], size)
    suspect = [select(counted, f.scorer, f.selection) for f in findings if f.kind == _SUSPECT]
    yield _SUSPECT, union(suspect, size)
