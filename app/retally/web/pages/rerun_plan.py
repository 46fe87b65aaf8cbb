"""The plan of a re-run, and confirming it."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response

from retally.audits.access import Access
from retally.audits.reruns import prompts, standing
from retally.audits.reruns.endpoints import list_endpoints
from retally.audits.reruns.planning import Wishes, plan_of, wishes_of
from retally.audits.reruns.providers import PROVIDERS
from retally.audits.uploads import Delivery
from retally.errors import ConflictError, InputError
from retally.web.access import Member, Viewer
from retally.web.links import Links
from retally.web.receiving import UNBOUNDED, receive
from retally.web.rendering import go_to, page
from retally.web.values import Offset, PathId

router = APIRouter(prefix="/audits/{audit_id}/runs/{run_id}/rerun")

BATCH_FILE = "batch"
_LISTED = 10

Typed = dict[str, str]


def _typed(values: Mapping[str, object]) -> Typed:
    return {name: str(values[name]) for name in Wishes.__struct_fields__ if values.get(name)}


async def _posted(request: Request) -> Typed:
    async with request.form() as form:
        return _typed(form)


def _wishes(typed: Typed) -> Wishes:
    return wishes_of({k: v for k, v in typed.items() if (k, v) != ("endpoint", BATCH_FILE)})


def _show(
    request: Request,
    access: Access,
    run_id: int,
    typed: Typed,
    start: int = 0,
    refusal: str | None = None,
) -> Response:
    endpoints = list_endpoints(access.workspace)
    typed = {"endpoint": str(endpoints[0].id) if endpoints else BATCH_FILE} | typed
    try:
        plan, unusable = plan_of(access, run_id, _wishes(typed)), None
    except InputError as error:
        plan, unusable = plan_of(access, run_id, Wishes()), str(error)
    links = Links(access.audit.id)
    return page(
        request,
        "reruns/plan.html",
        status=400 if refusal or unusable else 200,
        plan=plan,
        cell=plan.count.cell(run_id),
        typed=typed,
        endpoints=endpoints,
        providers=PROVIDERS,
        refusal=refusal,
        unusable=unusable,
        questions=list(plan.recipe.questions(plan.positions[start : start + _LISTED])),
        start=start,
        size=_LISTED,
        here=links.page(f"/runs/{run_id}/rerun"),
        view=partial(links.page, f"/runs/{run_id}/rerun", **typed),
        add_prompts=links.page(f"/runs/{run_id}/rerun/prompts", **typed),
    )


@router.get("")
def plan_page(request: Request, access: Viewer, run_id: PathId, start: Offset = 0) -> Response:
    return _show(request, access, run_id, _typed(request.query_params), start)


@router.post("")
def confirm(
    request: Request, access: Member, run_id: PathId, typed: Annotated[Typed, Depends(_posted)]
) -> Response:
    try:
        started = standing.confirm(access, plan_of(access, run_id, _wishes(typed)))
    except (InputError, ConflictError) as error:
        return _show(request, access, run_id, typed, refusal=str(error))
    return go_to(request, Links(access.audit.id).page(f"/reruns/{started.rerun.id}"))


@router.post("/prompts", max_body_size=UNBOUNDED)
async def add_prompts(request: Request, access: Member, run_id: PathId) -> Response:
    typed = _typed(request.query_params)

    def keep(files: Delivery, _: dict[str, str]) -> Response:
        plan_of(access, run_id, Wishes())
        try:
            kept = typed | {"prompts": str(prompts.keep_prompts(access, files).id)}
        except InputError as error:
            return _show(request, access, run_id, typed, refusal=str(error))
        return go_to(request, Links(access.audit.id).page(f"/runs/{run_id}/rerun", **kept))

    return await receive(request, keep)
