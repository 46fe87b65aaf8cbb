"""The cell and the filters that an address names, for every route that lists outputs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np
from fastapi import Request
from numpy.typing import NDArray

from retally.analysis import FINDING_KINDS, Selection, chips
from retally.audits.access import Access
from retally.audits.browsing import CHANGES, CellView, tab_selection
from retally.audits.counts import find_count
from retally.audits.endings import ending_group
from retally.audits.search import Query, search_run
from retally.web.links import Links
from retally.web.values import query_value, scorer_of, search_of, selection_of


class Tab(NamedTuple):
    name: str
    n: int
    links: Links
    current: bool


@dataclass(frozen=True)
class Chosen:
    view: CellView
    links: Links
    """They keep the filters."""

    @cached_property
    def query(self) -> Query | None:
        text = self.links.extra.get("q")
        return Query.of(str(text)) if text else None

    @cached_property
    def _named(self) -> dict[str, tuple[str, Selection]]:
        """By parameter, the label and the selection of each filter that goes by a name."""
        named = {}
        if kind := self.links.extra.get("finding"):
            finding = self.view.finding(str(kind))
            named["finding"] = FINDING_KINDS[finding.kind].lower(), finding.selection
        if key := self.links.extra.get("alike"):
            group = ending_group(self.view, str(key))
            named["alike"] = group.label, group.selection
        return named

    @cached_property
    def positions(self) -> NDArray[np.intp]:
        """The outputs that pass the filters."""
        view = self.view
        positions = view.positions(self.links.selection)
        limits = [view.positions(selection) for _, selection in self._named.values()]
        if self.query:
            limits.append(search_run(view.count, view.cell.run_id, self.query).astype(np.intp))
        for limit in limits:
            allowed = np.zeros(view.cell.n, np.bool_)
            allowed[limit] = True
            positions = positions[allowed[positions]]
        return positions

    @property
    def chips(self) -> list[tuple[str, Links]]:
        """Each filter in force: its label, and the links without it."""
        links = self.links
        labels = {name: label for name, (label, _) in self._named.items()}
        if self.query:
            labels["q"] = f"search: {links.extra['q']}"
        return [
            *(
                (label, links.choosing(rest))
                for label, rest in chips(self.view.counted, links.selection)
            ),
            *((label, links.adding(**{name: None})) for name, label in labels.items()),
        ]

    def tabs(self) -> list[Tab]:
        """All, each status and each change, counted within the other filters."""
        now = self.links.selection
        marks = tuple(mark for mark in now.mark if mark not in CHANGES)
        rest = msgspec.structs.replace(now, status=(), mark=marks)
        among = (self if rest == now else replace(self, links=self.links.choosing(rest))).positions
        sizes = [("all", len(among), rest)]
        for name, n in self.view.sizes(among).items():
            own = tab_selection(name)
            sizes.append(
                (name, n, msgspec.structs.replace(rest, status=own.status, mark=marks + own.mark))
            )
        return [
            Tab(name, n, self.links.choosing(picked), picked == now) for name, n, picked in sizes
        ]


def choose(request: Request, access: Access, run_id: int, count: int | None) -> Chosen:
    view = CellView(find_count(access, count), run_id, scorer_of(request))
    named = {name: query_value(request, name) for name in ("finding", "alike")}
    extra = {name: value for name, value in {**named, "q": search_of(request)}.items() if value}
    return Chosen(view, Links(access.audit.id, count, selection_of(request), extra))
