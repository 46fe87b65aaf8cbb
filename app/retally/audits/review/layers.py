"""Everyone's labels as arrays over a count's outputs, kept up with the record of acts."""

import threading
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from retally.audits.counts import Count, load_count
from retally.audits.review.backlog import Indexes, backlog_of, layout_of
from retally.audits.review.vocabulary import BITS, BY_GROUP
from retally.store import review
from retally.store.review import Act

Layer = NDArray[np.uint8]
"""One label's bit for each output, or 0."""

SETTLED = None
"""Stands for the owners' settlements, where a person's name would."""
_USUAL_LAYERS = 8


class _Stroke(NamedTuple):
    covered: Indexes
    code: int
    by_group: bool


def covered_by(act: Act, count: Count) -> Indexes:
    """The outputs of `count` that an act is about.

    A group label covers the group as it stood in the count that its author saw: outputs keep the
    label when they leave the group, and those that join it later have none.
    """
    layout = layout_of(count)
    if act.group_key is not None and act.kind == "label":
        assert act.count_number is not None
        seen = backlog_of(load_count(count.workspace, count.audit_id, act.count_number))
        members = seen.groups[act.group_key].members
        if act.run_id is not None:
            members = seen.layout.in_run(members, act.run_id)
        same = act.count_number == count.number
        return members if same else layout.carried(members, seen.layout)
    if act.run_id is not None and act.position is not None:
        places = [(act.run_id, act.position)]
    else:
        with count.workspace.db.read() as connection:
            places = review.places_of(connection, count.audit_id, act.number)
    return layout.indexes([place for place in places if layout.holds(place)])


class _Layers:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._seen = 0
        self._strokes: dict[str | None, dict[int, _Stroke]] = defaultdict(dict)
        self._layers: dict[str | None, Layer] = {}

    def current(self, count: Count, check: int | None) -> dict[str | None, Layer]:
        """Neither the mapping nor its arrays change afterwards."""
        with self._lock:
            with count.workspace.db.read() as connection:
                fresh = review.find(
                    connection,
                    count.audit_id,
                    *("label", "settle", "undo"),
                    after=self._seen,
                    check_number=check,
                    undone=False,
                )
            if fresh:
                self._take_in(fresh, count)
            return self._layers

    def _take_in(self, fresh: list[Act], count: Count) -> None:
        # All that can fail comes first, so that a failure leaves the layers as they were.
        covered = {act.number: covered_by(act, count) for act in fresh if act.kind != "undo"}
        changed = set()
        for act in fresh:
            if act.kind == "undo":
                assert act.refers_to is not None
                for person, strokes in self._strokes.items():
                    if strokes.pop(act.refers_to, None):
                        changed.add(person)
                continue
            person = act.author if act.kind == "label" else SETTLED
            by_group = act.kind == "label" and act.group_key is not None
            code = BITS[act.value] | BY_GROUP * by_group if act.value else 0
            self._strokes[person][act.number] = _Stroke(covered[act.number], code, by_group)
            changed.add(person)
        self._layers = self._layers | {p: self._paint(p, count.outputs) for p in changed}
        self._seen = fresh[-1].number

    def _paint(self, person: str | None, size: int) -> Layer:
        """A label on the output itself wins over one on its group, whichever came first."""
        own, of_group = np.zeros(size, np.uint8), np.zeros(size, np.uint8)
        for covered, code, by_group in self._strokes[person].values():
            (of_group if by_group else own)[covered] = code
        own |= of_group * (own == 0)
        return own


def layers_of(count: Count, check: int | None) -> dict[str | None, Layer]:
    """By person, with nothing hidden. Pages see them only through a `Board`."""
    with count.workspace.db.read() as connection:
        renamed = [
            act.number for act in review.latest(connection, count.audit_id, 1, kind="rename")
        ]
    key = "review layers", count.audit_id, count.number, check, *renamed
    kept = count.workspace.remember(key, lambda: (_Layers(), _USUAL_LAYERS * count.outputs))
    return kept.current(count, check)
