"""A run's outputs with their readings."""

from typing import Annotated, Self

from fastapi import APIRouter, Query, Request, Response
from msgspec import Struct

from retally.audits.browsing import Read
from retally.contracts import Assessment
from retally.outputs import Output
from retally.reading import Reading
from retally.web.access import Viewer
from retally.web.cells import choose
from retally.web.openapi import returns
from retally.web.rendering import as_json
from retally.web.values import FILTERS, CountNumber, Offset, PathId

router = APIRouter(prefix="/audits/{audit_id}/runs/{run_id}/outputs", tags=["outputs"])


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


@router.get("", responses=returns(OutputPage), openapi_extra=FILTERS)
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


@router.get("/{position}", responses=returns(ReadOutput))
def get_output(
    request: Request, access: Viewer, run_id: PathId, position: PathId, count: CountNumber = None
) -> Response:
    return as_json(ReadOutput.of(choose(request, access, run_id, count).view.output(position)))
