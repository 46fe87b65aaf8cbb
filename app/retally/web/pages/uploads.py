"""An audit's uploads: what was read of each, and the files as they came."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse

from retally.audits import jobs, receipts, uploads
from retally.audits.setup.kept import spec_of
from retally.errors import NotFoundError
from retally.outputs import to_bytes
from retally.web.access import Viewer
from retally.web.rendering import attachment, page
from retally.web.values import PathId

router = APIRouter(prefix="/audits/{audit_id}")


@router.get("/uploads")
def uploads_page(request: Request, access: Viewer) -> Response:
    imports, unread = receipts.receipts_of(access)
    formats = receipts.FORMAT_NAMES
    return page(request, "uploads/page.html", imports=imports, unread=unread, formats=formats)


@router.get("/uploads/{upload_id}")
def download_upload(access: Viewer, upload_id: PathId) -> Response:
    upload, path = uploads.find_upload(access, upload_id)
    return FileResponse(
        path, headers=attachment(upload.name), media_type="application/octet-stream"
    )


@router.get("/jobs/{job_id}/spec")
def download_spec(access: Viewer, job_id: PathId) -> Response:
    spec = spec_of(jobs.find_job(access, job_id))
    if not spec:
        raise NotFoundError(f"Job {job_id} had no spec.")
    return spec_file(spec)


def spec_file(text: str) -> Response:
    return Response(to_bytes(text), 200, attachment("retally.toml"), "application/toml")
