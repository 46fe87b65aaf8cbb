"""A search across every run of an audit."""

from fastapi import APIRouter, Request, Response
from msgspec import Struct

from retally.audits import search
from retally.audits.counts import find_count
from retally.audits.listings import Format, hits_listing
from retally.web.access import Member, Viewer
from retally.web.lists import DOWNLOAD, download
from retally.web.openapi import returns
from retally.web.rendering import as_json
from retally.web.shapes import JobState
from retally.web.values import SEARCH, CountNumber, search_of

router = APIRouter(prefix="/audits/{audit_id}", tags=["search"])


class RunHits(Struct):
    model: str | None
    task: str | None
    variant: str | None
    run: str | None
    run_id: int
    hits: int
    n: int


@router.get("/search", responses=returns(list[RunHits]), openapi_extra=SEARCH)
def search_audit(request: Request, access: Viewer, count: CountNumber = None) -> Response:
    """The runs with matching outputs, most first. 409 until the index is far enough along."""
    shown = find_count(access, count)
    listing = hits_listing(shown, search.Query.of(search_of(request)))
    return as_json([dict(zip(listing.header, row, strict=True)) for row in listing.rows])


@router.get("/search.{format}", responses=DOWNLOAD, openapi_extra=SEARCH)
def export_hits(
    request: Request, access: Viewer, format: Format, count: CountNumber = None
) -> Response:
    listing = hits_listing(find_count(access, count), search.Query.of(search_of(request)))
    return download(listing, "search", format)


@router.post("/search/index", status_code=202, responses=returns(JobState | None, 202))
def build_index(access: Member) -> Response:
    """Go on with an index whose job failed or was cancelled. Null if the index is complete."""
    job = search.build_index(access)
    return as_json(job and JobState.of(job), 202)
