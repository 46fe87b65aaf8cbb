"""Counts: their cells and findings."""

from fastapi import APIRouter, Response

from retally import codec
from retally.audits import counting, counts
from retally.audits.summary import Summary, summarise
from retally.store.counts import CountHead
from retally.web.access import Member, Viewer
from retally.web.openapi import returns
from retally.web.rendering import as_json
from retally.web.shapes import JobState
from retally.web.values import CountNumber

router = APIRouter(prefix="/audits/{audit_id}", tags=["counts"])


@router.get("/matrix", responses=returns(Summary))
def get_matrix(access: Viewer, count: CountNumber = None) -> Response:
    """The cells and findings of a count, as `retally audit --json` prints them."""
    shown = counts.find_count(access, count)

    def encode() -> tuple[bytes, int]:
        data = codec.encode(summarise(shown))
        return data, len(data)

    data = access.workspace.remember(("summary", shown.audit_id, shown.number), encode)
    return Response(data, media_type="application/json")


@router.get("/counts", responses=returns(list[CountHead]))
def list_counts(access: Viewer) -> Response:
    """Newest first."""
    return as_json(counts.history(access))


@router.post("/counts", status_code=202, responses=returns(JobState, 202))
def count_again(access: Member) -> Response:
    """Make a new count under the rules in force and this release's reader."""
    return as_json(JobState.of(counting.count_again(access)), 202)
