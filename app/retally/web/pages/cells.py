"""A cell: its verdict, scores, failure groups and slices, and the list of its outputs."""

from fastapi import APIRouter, Request, Response

from retally.analysis import chips
from retally.scoring import describe_metric
from retally.web.access import Viewer
from retally.web.cells import choose
from retally.web.rendering import is_partial, page
from retally.web.values import CountNumber, Offset, PathId

router = APIRouter()


@router.get("/audits/{audit_id}/runs/{run_id}")
def cell_page(
    request: Request, access: Viewer, run_id: PathId, count: CountNumber = None, start: Offset = 0
) -> Response:
    chosen = choose(request, access, run_id, count)
    view, contract = chosen.view, chosen.view.counted.contract
    return page(
        request,
        "cell/outputs.html" if is_partial(request) else "cell/page.html",
        links=chosen.links,
        count=view.count,
        cell=view.cell,
        run=view.counted.run,
        contract=contract,
        metric=contract.metric and describe_metric(contract.metric),
        breakdown=view.breakdown(),
        chips=chips(view.counted, chosen.links.selection),
        listing=view.page(chosen.positions, start),
    )
