"""An audit's re-runs: their progress, and each result beside the run that it repeats."""

from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response

from retally.analysis import Cell, Selection
from retally.audits import importing, jobs
from retally.audits.access import Access
from retally.audits.browsing import PAGE
from retally.audits.counts import find_count, latest_count
from retally.audits.plots.scores import estimates_figure
from retally.audits.reruns import plots, standing, wording
from retally.audits.reruns.endpoints import list_endpoints
from retally.audits.reruns.outlines import candidates_in
from retally.audits.reruns.questions import Recipe
from retally.audits.reruns.results import Outcome, Result, is_counted, result_of
from retally.audits.uploads import Delivery
from retally.web.access import Member, Viewer
from retally.web.links import Links
from retally.web.receiving import UNBOUNDED, receive
from retally.web.rendering import go_to, page
from retally.web.rerunning import batch_reply
from retally.web.values import CountNumber, Offset, PathId, query_value, query_values, scorer_of

router = APIRouter(prefix="/audits/{audit_id}")

_CANDIDATES = 20
_ON_A_CELL = 5
_SLICES = 30


def _link(links: Links, cell: Cell, selection: Selection) -> str:
    return links.choosing(selection).outputs(cell)


def _scores(links: Links, results: list[Result]) -> dict[str, Any]:
    estimates = plots.estimates_of(results, partial(_link, links))
    figure = estimates_figure(estimates, results[0].before.cell.maximum, labelled=False)
    return {"estimates": estimates, "figure": figure}


def _back_to(request: Request, access: Access, rerun_id: int) -> Response:
    return go_to(request, Links(access.audit.id).page(f"/reruns/{rerun_id}"))


@router.get("/reruns")
def reruns_page(request: Request, access: Viewer) -> Response:
    found, count = standing.list_reruns(access), latest_count(access.workspace, access.audit.id)
    candidates = candidates_in(count) if count else []
    return page(
        request,
        "reruns/list.html",
        reruns=found,
        count=count,
        candidates=candidates[:_CANDIDATES],
        more=len(candidates[_CANDIDATES:]),
        summary=wording.summary,
    )


@router.get("/runs/{run_id}/reruns")
def on_cell(
    request: Request, access: Viewer, run_id: PathId, count: CountNumber = None
) -> Response:
    shown, links = find_count(access, count), Links(access.audit.id, count)
    cell = shown.cell(run_id, scorer_of(request))
    own = standing.list_reruns(access, run_id=run_id)
    results = [result_of(shown, each, cell) for each in own[:_ON_A_CELL] if is_counted(shown, each)]
    origin = [result_of(shown, each) for each in standing.list_reruns(access, new_run_id=run_id)]
    groups = [(group, _scores(links, group[::-1])) for group in (origin, results) if group]
    pending = [each for each in own if each.state != "done"][:_ON_A_CELL]
    return page(
        request,
        "reruns/cell.html",
        links=links,
        cell=cell,
        groups=groups,
        pending=pending,
        summary=wording.summary,
    )


@router.get("/reruns/{rerun_id}")
def rerun_page(
    request: Request,
    access: Viewer,
    rerun_id: PathId,
    count: CountNumber = None,
    was: Outcome | None = None,
    now: Outcome | None = None,
    start: Offset = 0,
    upload: Offset = 0,
) -> Response:
    # Read first, so that an import which ends in between is still followed.
    job = jobs.find_job(access, upload) if upload else None
    found, links = standing.find_rerun(access, rerun_id), Links(access.audit.id, count)
    rerun, shown = found.rerun, find_count(access, count)
    cell = shown.cell(rerun.run_id, scorer_of(request))
    common: dict[str, Any] = {
        "links": links,
        "standing": found,
        "cell": cell,
        "settings": wording.describe(rerun, Recipe.of(access.workspace, rerun), found.old.n),
    }
    if found.state != "done":
        known = list_endpoints(access.workspace)
        endpoint = next((each for each in known if each.id == rerun.endpoint_id), None)
        return page(request, "reruns/pending.html", **common, endpoint=endpoint, job=job)
    result = result_of(shown, found, cell)
    field = query_value(request, "by") or next(iter(result.fields), None)
    slices = result.slices(field) if field else []
    within = tuple(query_values(request, "slice"))
    positions = result.positions(was, now, Selection(slice=within))
    here = partial(links.page, f"/reruns/{rerun_id}", scorer=scorer_of(request), by=field)
    return page(
        request,
        "reruns/result.html",
        **common,
        **_scores(links, [result]),
        result=result,
        field=field,
        slices=slices[:_SLICES],
        slice_total=len(slices),
        slices_figure=field
        and plots.slices_figure(result, field, slices[:_SLICES], partial(_link, links)),
        items=result.items(positions, start),
        total=len(positions),
        start=start,
        size=PAGE,
        filters={"was": was, "now": now, "slice": within},
        here=here,
        view=partial(here, was=was, now=now, slice=within),
    )


@router.get("/reruns/{rerun_id}/progress")
def progress(request: Request, access: Viewer, rerun_id: PathId) -> Response:
    found = standing.find_rerun(access, rerun_id)
    if found.active:
        return page(request, "reruns/progress.html", standing=found)
    return Response(status_code=204, headers={"hx-refresh": "true"})


@router.get("/reruns/{rerun_id}/batch")
def download_batch(access: Viewer, rerun_id: PathId) -> Response:
    return batch_reply(access, rerun_id)


@router.post("/reruns/{rerun_id}/results", max_body_size=UNBOUNDED)
async def add_results(request: Request, access: Member, rerun_id: PathId) -> Response:
    def start(files: Delivery, _: dict[str, str]) -> Response:
        standing.find_rerun(access, rerun_id)
        job = importing.start_import(access, files)
        return go_to(request, Links(access.audit.id).page(f"/reruns/{rerun_id}", upload=job.id))

    return await receive(request, start)


@router.post("/reruns/{rerun_id}/cancel")
def cancel(request: Request, access: Member, rerun_id: PathId) -> Response:
    standing.cancel(access, rerun_id)
    return _back_to(request, access, rerun_id)


@router.post("/reruns/{rerun_id}/continue")
def resume(request: Request, access: Member, rerun_id: PathId) -> Response:
    standing.resume(access, rerun_id)
    return _back_to(request, access, rerun_id)


@router.post("/reruns/{rerun_id}/finish")
def finish(request: Request, access: Member, rerun_id: PathId) -> Response:
    standing.resume(access, rerun_id, as_it_is=True)
    return _back_to(request, access, rerun_id)


@router.post("/reruns/{rerun_id}/discard")
def discard(request: Request, access: Member, rerun_id: PathId) -> Response:
    standing.discard(access, rerun_id)
    return go_to(request, Links(access.audit.id).page("/reruns"))
