"""The ledger as a timeline, and going back."""

from fastapi import APIRouter, Request, Response

from retally.audits.amending import timeline
from retally.audits.amending.standing import standing_of
from retally.web.access import Member, Viewer
from retally.web.links import Links
from retally.web.rendering import go_to, page
from retally.web.values import PathId

router = APIRouter(prefix="/audits/{audit_id}/rules/ledger")


@router.get("")
def ledger_page(request: Request, access: Viewer) -> Response:
    standing, events = standing_of(access), timeline.timeline(access)
    return page(request, "rules/ledger.html", standing=standing, events=events)


@router.post("/{number}/undo")
def undo_entry(request: Request, access: Member, number: PathId) -> Response:
    _, job = timeline.undo(access, number)
    return go_to(request, Links(access.audit.id).page("/compare", job=job.id))
