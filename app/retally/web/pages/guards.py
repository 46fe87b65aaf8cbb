"""The list of guards, and pinning an output from its page."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from retally.audits.access import Access
from retally.audits.amending import guards
from retally.audits.amending.standing import standing_of
from retally.web.access import Member, Viewer
from retally.web.links import Links
from retally.web.rendering import go_to, page
from retally.web.values import CountNumber, PathId

router = APIRouter(prefix="/audits/{audit_id}/rules/guards")

Reason = Annotated[str, Form()]


@router.get("")
def guards_page(request: Request, access: Viewer) -> Response:
    standing = standing_of(access)
    return page(
        request,
        "guards/page.html",
        standing=standing,
        listed=guards.listed(standing),
        name_of=guards.output_name,
        pinned_words=guards.pinned_words,
    )


@router.post("/{number}/remove")
def remove_guard(request: Request, access: Member, number: PathId, reason: Reason = "") -> Response:
    guards.remove(access, number, reason)
    return go_to(request, Links(access.audit.id).page("/rules/guards"))


@router.get("/on/{run_id}/{position}")
def guard_on_output(
    request: Request, access: Viewer, run_id: PathId, position: PathId, count: CountNumber = None
) -> Response:
    return _card(request, access, run_id, position, count)


@router.post("/on/{run_id}/{position}")
def pin_output(
    request: Request,
    access: Member,
    run_id: PathId,
    position: PathId,
    count: CountNumber = None,
    reason: Reason = "",
) -> Response:
    guards.pin(access, run_id, position, reason, count)
    return _card(request, access, run_id, position, count)


def _card(
    request: Request, access: Access, run_id: int, position: int, count: int | None
) -> Response:
    guard = guards.guard_on(access, run_id, position)
    return page(
        request,
        "guards/card.html",
        guard=guard,
        pinned=guard and guards.pinned_words(guard),
        here=Links(access.audit.id, count).page(f"/rules/guards/on/{run_id}/{position}"),
    )
