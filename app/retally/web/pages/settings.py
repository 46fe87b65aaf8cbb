"""An audit's settings: its name, its export, its members, and deleting it."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from retally.audits import catalogue, counts, receipts, removal, uploads
from retally.audits.access import Access
from retally.errors import InputError
from retally.web.access import Owner, Viewer
from retally.web.links import Links
from retally.web.rendering import go_to, page

router = APIRouter(prefix="/audits/{audit_id}")

Text = Annotated[str, Form()]


def _settings(request: Request, access: Access, **shown: object) -> Response:
    kept = uploads.uploads_of(access)
    return page(
        request,
        "settings/page.html",
        status=400 if "refused" in shown else 200,
        history=counts.history(access),
        uploads=len(kept),
        upload_bytes=sum(upload.size for upload in kept),
        longest_name=catalogue.LONGEST_NAME,
        **{"refused": {}, "typed": {}, "saved": False} | shown,
    )


@router.get("/settings")
def settings_page(request: Request, access: Viewer, saved: bool = False) -> Response:
    return _settings(request, access, saved=saved)


@router.post("/rename")
def rename(request: Request, access: Owner, name: Text = "") -> Response:
    try:
        catalogue.rename_audit(access, name)
    except InputError as error:
        return _settings(request, access, refused={"name": str(error)}, typed={"name": name})
    return go_to(request, Links(access.audit.id).page("/settings", saved=1))


@router.post("/delete")
def delete(request: Request, access: Owner, confirmation: Text = "") -> Response:
    # A name can hold characters that no one can type, so the word is fixed.
    if confirmation.strip().lower() != "delete":
        refused = {"confirmation": "Nothing was deleted. Type the word “delete” to confirm."}
        return _settings(request, access, refused=refused, typed={"confirmation": confirmation})
    removal.delete_audit(access)
    return go_to(request, "/")


@router.post("/discard")
def discard(request: Request, access: Owner) -> Response:
    receipts.discard(access)
    return go_to(request, "/")
