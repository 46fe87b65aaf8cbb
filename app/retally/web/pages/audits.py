"""The start page: a drop zone, the list of audits, and the example."""

from fastapi import APIRouter, Request, Response

from retally.audits.catalogue import list_audits
from retally.audits.example import create_example
from retally.web.access import SignedIn, workspace_of
from retally.web.links import Links
from retally.web.rendering import go_to, page

router = APIRouter()


@router.get("/")
def audits_page(request: Request, user: SignedIn) -> Response:
    listed = list_audits(workspace_of(request), user)
    has_example = any(entry.audit.synthetic for entry in listed)
    return page(request, "audits.html", listed=listed, has_example=has_example)


@router.post("/example")
def open_example(request: Request, user: SignedIn) -> Response:
    access, _ = create_example(workspace_of(request), user)
    return go_to(request, Links(access.audit.id).page())
