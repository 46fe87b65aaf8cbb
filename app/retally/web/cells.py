"""The cell and the filters that an address names, for every route that lists outputs."""

from dataclasses import dataclass

import numpy as np
from fastapi import Request
from numpy.typing import NDArray

from retally.audits.access import Access
from retally.audits.browsing import CellView
from retally.audits.counts import find_count
from retally.web.links import Links
from retally.web.values import scorer_of, selection_of


@dataclass(frozen=True)
class Chosen:
    view: CellView
    links: Links
    """They keep the filters."""
    positions: NDArray[np.intp]
    """The outputs that pass the filters."""


def choose(request: Request, access: Access, run_id: int, count: int | None) -> Chosen:
    view = CellView(find_count(access, count), run_id, scorer_of(request))
    selection = selection_of(request)
    return Chosen(view, Links(access.audit.id, count, selection), view.positions(selection))
