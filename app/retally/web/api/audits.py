"""Audits and their uploads."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from msgspec import Struct

from retally.audits import catalogue, importing, removal, uploads
from retally.audits.access import Access
from retally.audits.example import create_example
from retally.audits.uploads import Delivery
from retally.store.audits import Upload
from retally.web.access import Member, Owner, SignedIn, Viewer, workspace_of
from retally.web.openapi import returns, takes
from retally.web.receiving import UNBOUNDED, UPLOAD_BODY, json_body, receive
from retally.web.rendering import as_json
from retally.web.shapes import AuditState, JobState

router = APIRouter(tags=["audits"])


class Renaming(Struct, forbid_unknown_fields=True):
    name: str


def _state(access: Access, status: int = 200) -> Response:
    (listed,) = catalogue.list_audits(access.workspace, access.user, access.audit.id)
    return as_json(AuditState.of(listed), status)


@router.get("/audits", responses=returns(list[AuditState]))
def list_audits(request: Request, user: SignedIn) -> Response:
    """The audits that you belong to, newest first."""
    return as_json([AuditState.of(a) for a in catalogue.list_audits(workspace_of(request), user)])


@router.post(
    "/audits",
    status_code=202,
    responses=returns(AuditState, 202),
    openapi_extra=UPLOAD_BODY,
    max_body_size=UNBOUNDED,
)
async def create_audit(request: Request, user: SignedIn) -> Response:
    """Upload files to a new audit. The reply's `job` is their import."""

    def create(files: Delivery, fields: dict[str, str]) -> Response:
        name, spec = fields.get("name"), fields.get("spec")
        return _state(catalogue.create_from(workspace_of(request), user, files, name, spec)[0], 202)

    return await receive(request, create)


@router.post("/example", status_code=202, responses=returns(AuditState, 202))
def add_example(request: Request, user: SignedIn) -> Response:
    """Make an audit of the synthetic example study."""
    return _state(create_example(workspace_of(request), user)[0], 202)


@router.get("/audits/{audit_id}", responses=returns(AuditState))
def get_audit(access: Viewer) -> Response:
    return _state(access)


@router.patch("/audits/{audit_id}", responses=returns(AuditState), openapi_extra=takes(Renaming))
def rename_audit(
    access: Owner, body: Annotated[Renaming, Depends(json_body(Renaming))]
) -> Response:
    catalogue.rename_audit(access, body.name)
    return _state(access)


@router.delete("/audits/{audit_id}", status_code=204)
def delete_audit(access: Owner) -> None:
    """Delete the audit with its uploads, counts and ledger. This cannot be undone."""
    removal.delete_audit(access)


@router.get("/audits/{audit_id}/uploads", responses=returns(list[Upload]))
def list_uploads(access: Viewer) -> Response:
    return as_json(uploads.uploads_of(access))


@router.post(
    "/audits/{audit_id}/uploads",
    status_code=202,
    responses=returns(JobState, 202),
    openapi_extra=UPLOAD_BODY,
    max_body_size=UNBOUNDED,
)
async def add_upload(request: Request, access: Member) -> Response:
    """Add files to an audit. Runs that it already has are left out."""
    job = await receive(
        request, lambda files, fields: importing.start_import(access, files, fields.get("spec"))
    )
    return as_json(JobState.of(job), 202)
