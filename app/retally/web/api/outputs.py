"""A run's outputs with their readings."""

from typing import Annotated, Self

from fastapi import APIRouter, Query, Request, Response
from msgspec import Struct

from retally.analysis import Breakdown, Group
from retally.audits.browsing import Read
from retally.audits.endings import ending_groups
from retally.audits.listings import Format, outputs_listing
from retally.contracts import Assessment
from retally.outputs import Output
from retally.reading import Reading
from retally.web.access import Viewer
from retally.web.cells import choose
from retally.web.lists import DOWNLOAD, download
from retally.web.openapi import returns
from retally.web.rendering import as_json
from retally.web.values import FILTERS, SCORER, CountNumber, Offset, PathId

router = APIRouter(prefix="/audits/{audit_id}/runs/{run_id}", tags=["outputs"])


class ReadOutput(Struct):
    position: int
    output: Output
    reading: Reading | None
    """Null for a log-likelihood row."""
    assessment: Assessment

    @classmethod
    def of(cls, read: Read) -> Self:
        return cls(read.position, read.output, read.reading, read.assessment)


class OutputPage(Struct):
    matching: int
    next: int | None
    """The `start` of the next page."""
    outputs: list[ReadOutput]


@router.get("/outputs", responses=returns(OutputPage), openapi_extra=FILTERS)
def list_outputs(
    request: Request,
    access: Viewer,
    run_id: PathId,
    count: CountNumber = None,
    start: Offset = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Response:
    """A finding's `selection` gives the filters that pick exactly its outputs."""
    chosen = choose(request, access, run_id, count)
    page = chosen.view.page(chosen.positions, start, limit)
    return as_json(OutputPage(page.matching, page.next, [ReadOutput.of(r) for r in page.outputs]))


@router.get("/outputs.{format}", responses=DOWNLOAD, openapi_extra=FILTERS)
def export_outputs(
    request: Request, access: Viewer, run_id: PathId, format: Format, count: CountNumber = None
) -> Response:
    """Every output that passes the filters."""
    chosen = choose(request, access, run_id, count)
    listing = outputs_listing(access, chosen.view, chosen.positions)
    return download(listing, f"run-{run_id}-outputs", format)


@router.get("/outputs/{position}", responses=returns(ReadOutput))
def get_output(
    request: Request, access: Viewer, run_id: PathId, position: PathId, count: CountNumber = None
) -> Response:
    return as_json(ReadOutput.of(choose(request, access, run_id, count).view.output(position)))


@router.get("/breakdown", responses=returns(Breakdown), openapi_extra=SCORER)
def get_breakdown(
    request: Request, access: Viewer, run_id: PathId, count: CountNumber = None
) -> Response:
    """A cell's verdict, failure groups, slices and repairs."""
    return as_json(choose(request, access, run_id, count).view.breakdown())


@router.get("/endings", responses=returns(list[Group]))
def list_endings(
    request: Request, access: Viewer, run_id: PathId, count: CountNumber = None
) -> Response:
    """Outputs that fail for no known cause, grouped by embedding their endings."""
    return as_json(ending_groups(choose(request, access, run_id, count).view))
