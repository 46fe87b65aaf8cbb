"""Planning, starting and following re-runs."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from msgspec import Struct

from retally.analysis import Selection
from retally.audits.browsing import Read
from retally.audits.counts import find_count
from retally.audits.reruns import batches, prompts, standing
from retally.audits.reruns.outlines import PlanOutline, RerunOutline
from retally.audits.reruns.planning import Wishes, plan_of
from retally.audits.reruns.results import Outcome, result_of
from retally.store.audits import Upload
from retally.web.access import Member, Viewer
from retally.web.downloads import returns_file
from retally.web.openapi import returns, takes
from retally.web.receiving import UNBOUNDED, UPLOAD_BODY, json_body, receive
from retally.web.rendering import as_json
from retally.web.rerunning import batch_reply
from retally.web.values import Offset, PathId

router = APIRouter(prefix="/audits/{audit_id}", tags=["re-runs"])

Wished = Annotated[Wishes, Depends(json_body(Wishes))]


class RerunSide(Struct):
    status: str | None
    answer: Any
    score: float | None

    @classmethod
    def of(cls, read: Read) -> "RerunSide":
        if read.reading is None:
            return cls(None, None, read.assessment.score)
        return cls(read.reading.status, read.reading.answer, read.assessment.score)


class RerunItem(Struct):
    position: int
    item: str
    reported: float | None
    before: RerunSide
    after: RerunSide


class RerunItems(Struct):
    matching: int
    items: list[RerunItem]


@router.post(
    "/runs/{run_id}/rerun/plan", responses=returns(PlanOutline), openapi_extra=takes(Wishes)
)
def plan_rerun(access: Member, run_id: PathId, wishes: Wished) -> Response:
    """What a re-run would send, and where. This sends nothing and keeps nothing."""
    return as_json(PlanOutline.of(plan_of(access, run_id, wishes)))


@router.post(
    "/runs/{run_id}/rerun",
    status_code=202,
    responses=returns(RerunOutline, 202),
    openapi_extra=takes(Wishes),
)
def confirm_rerun(access: Member, run_id: PathId, wishes: Wished) -> Response:
    """Confirm the plan. With an endpoint, this sends the requests."""
    started = standing.confirm(access, plan_of(access, run_id, wishes))
    return as_json(RerunOutline.of(access, started), 202)


@router.post(
    "/reruns/prompts",
    status_code=201,
    responses=returns(Upload, 201),
    openapi_extra=UPLOAD_BODY,
    max_body_size=UNBOUNDED,
)
async def add_prompts(request: Request, access: Member) -> Response:
    """Keep a file with the columns `item` and `prompt`. Its id is a plan's `prompts`."""
    return as_json(
        await receive(request, lambda files, _: prompts.keep_prompts(access, files)), 201
    )


@router.get("/reruns", responses=returns(list[RerunOutline]))
def list_reruns(access: Viewer) -> Response:
    """Newest first, without their results."""
    found = standing.list_reruns(access)
    return as_json([RerunOutline.of(access, each, with_result=False) for each in found])


@router.get("/reruns/{rerun_id}", responses=returns(RerunOutline))
def get_rerun(access: Viewer, rerun_id: PathId) -> Response:
    return as_json(RerunOutline.of(access, standing.find_rerun(access, rerun_id)))


@router.get("/reruns/{rerun_id}/items", responses=returns(RerunItems))
def list_rerun_items(
    access: Viewer,
    rerun_id: PathId,
    was: Outcome | None = None,
    now: Outcome | None = None,
    start: Offset = 0,
) -> Response:
    """A page of the old outputs, each with the new one."""
    found = standing.find_rerun(access, rerun_id)
    result = result_of(find_count(access), found)
    positions = result.positions(was, now, Selection())
    items = [
        RerunItem(
            old.position,
            old.output.item,
            old.comparison.reported,
            RerunSide.of(old),
            RerunSide.of(new),
        )
        for old, new, _ in result.items(positions, start)
    ]
    return as_json(RerunItems(len(positions), items))


@router.get("/reruns/{rerun_id}/batch", responses=returns_file(batches.MEDIA_TYPE))
def download_batch(access: Viewer, rerun_id: PathId) -> Response:
    """The OpenAI batch file. Add its results to the audit as any other upload."""
    return batch_reply(access, rerun_id)


@router.post("/reruns/{rerun_id}/cancel", responses=returns(RerunOutline))
def cancel_rerun(access: Member, rerun_id: PathId) -> Response:
    """The replies so far are kept."""
    return as_json(RerunOutline.of(access, standing.cancel(access, rerun_id)))


@router.post("/reruns/{rerun_id}/continue", status_code=202, responses=returns(RerunOutline, 202))
def continue_rerun(access: Member, rerun_id: PathId) -> Response:
    """Send the requests of a stopped re-run that have no reply yet."""
    return as_json(RerunOutline.of(access, standing.resume(access, rerun_id)), 202)


@router.post("/reruns/{rerun_id}/finish", status_code=202, responses=returns(RerunOutline, 202))
def finish_rerun(access: Member, rerun_id: PathId) -> Response:
    """Count it as it is. Each request with no reply becomes an `error` output."""
    return as_json(RerunOutline.of(access, standing.resume(access, rerun_id, as_it_is=True)), 202)


@router.delete("/reruns/{rerun_id}", status_code=204)
def discard_rerun(access: Member, rerun_id: PathId) -> None:
    """Delete a re-run that was never counted, with its replies."""
    standing.discard(access, rerun_id)
