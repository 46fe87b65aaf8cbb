"""Any two cells, item by item."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from retally.analysis.comparison import Basis
from retally.audits import pairing
from retally.audits.browsing import PAGE
from retally.audits.counts import find_count
from retally.audits.plots.scores import gaps_figure
from retally.web.access import Viewer
from retally.web.links import Links
from retally.web.pairs import side_of
from retally.web.rendering import page
from retally.web.values import LARGEST, CountNumber, Offset, QueryId, query_value

router = APIRouter()


@router.get("/audits/{audit_id}/pair")
def pair_page(
    request: Request,
    access: Viewer,
    a: QueryId,
    b: Annotated[int | None, Query(ge=0, le=LARGEST)] = None,
    count: CountNumber = None,
    basis: Basis | None = None,
    better: pairing.Side | None = None,
    start: Offset = 0,
) -> Response:
    shown, links = find_count(access, count), Links(access.audit.id, count)
    first = side_of(request, shown, "a", a)
    common: dict[str, Any] = {"links": links, "count": shown, "a": first.cell}
    if b is None:
        names = query_value(request, "names") or ""
        rivals, total = pairing.rivals_of(shown, first.cell, names)
        return page(request, "pair/choose.html", **common, rivals=rivals, total=total, names=names)
    second = side_of(request, shown, "b", b)
    pair = pairing.pair_of(first, second, basis)
    items, gaps = pair.differing(better), pairing.gaps_of(first, second)
    view = partial(links.pair, first.cell, second.cell, basis=basis, better=better)
    return page(
        request,
        "pair/page.html",
        **common,
        b=second.cell,
        pair=pair,
        found=pair.difference,
        gaps=gaps,
        figure=gaps and gaps_figure(gaps, lambda gap: view(basis=gap.basis, better=None)),
        better=better,
        items=pair.read(items[start : start + PAGE]),
        total=len(items),
        start=start,
        size=PAGE,
        view=view,
    )
