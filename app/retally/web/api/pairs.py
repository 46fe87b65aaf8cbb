"""Any two cells, item by item."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from msgspec.structs import replace

from retally.analysis import Difference
from retally.analysis.comparison import Basis
from retally.audits.counts import find_count
from retally.audits.listings import Format, pair_listing
from retally.audits.pairing import Pair, Side, pair_of
from retally.web.access import Viewer
from retally.web.lists import DOWNLOAD, download
from retally.web.openapi import returns
from retally.web.pairs import SCORERS, side_of
from retally.web.rendering import as_json
from retally.web.values import CountNumber, Offset, QueryId

router = APIRouter(prefix="/audits/{audit_id}", tags=["counts"])


def _pair(
    request: Request,
    access: Viewer,
    a: QueryId,
    b: QueryId,
    count: CountNumber = None,
    basis: Basis | None = None,
) -> Pair:
    shown = find_count(access, count)
    return pair_of(side_of(request, shown, "a", a), side_of(request, shown, "b", b), basis)


Paired = Annotated[Pair, Depends(_pair)]


@router.get("/pair", responses=returns(Difference), openapi_extra=SCORERS)
def compare_cells(
    pair: Paired,
    better: Side | None = None,
    start: Offset = 0,
    limit: Annotated[int, Query(ge=0, le=10_000)] = 1000,
) -> Response:
    """The paired difference between the runs `a` and `b`, and a page of the items that differ."""
    return as_json(replace(pair.difference, items=pair.differing(better)[start : start + limit]))


@router.get("/pair.{format}", responses=DOWNLOAD, openapi_extra=SCORERS)
def export_differing_items(pair: Paired, format: Format, better: Side | None = None) -> Response:
    return download(pair_listing(pair, pair.differing(better)), "differing-items", format)
