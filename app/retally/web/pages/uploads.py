"""An audit's uploads: what was read of each, adding more, and trying a failed one again."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import FileResponse

from retally.audits import importing, jobs, uploads
from retally.web.access import Member, Viewer
from retally.web.links import Links
from retally.web.rendering import attachment, go_to, page
from retally.web.values import PathId

router = APIRouter(prefix="/audits/{audit_id}")


@router.get("/uploads")
def uploads_page(request: Request, access: Viewer) -> Response:
    imports = [job for job in jobs.jobs_of(access) if job.kind == "import"]
    kept = {upload.id: upload for upload in uploads.uploads_of(access)}
    return page(request, "uploads/page.html", imports=imports, uploads=kept)


@router.get("/uploads/{upload_id}")
def download_upload(access: Viewer, upload_id: PathId) -> Response:
    upload, path = uploads.find_upload(access, upload_id)
    return FileResponse(
        path, headers=attachment(upload.name), media_type="application/octet-stream"
    )


@router.post("/jobs/{job_id}/retry")
def retry(
    request: Request, access: Member, job_id: PathId, spec: Annotated[str, Form()] = ""
) -> Response:
    importing.retry_import(access, job_id, spec.strip() and spec)
    return go_to(request, Links(access.audit.id).page())
