"""A job's progress, where it leads, and cancelling it."""

from fastapi import APIRouter, Request, Response

from retally.audits import importing, jobs, receipts
from retally.audits.setup.kept import kept_files
from retally.audits.setup.looking import needs_setup
from retally.web.access import Member, Viewer
from retally.web.links import Links
from retally.web.rendering import go_to, page
from retally.web.values import PathId

router = APIRouter(prefix="/audits/{audit_id}/jobs/{job_id}")


@router.get("")
def follow(request: Request, access: Viewer, job_id: PathId) -> Response:
    """The progress of an upload, and then the screen that it calls for."""
    job, links = jobs.find_job(access, job_id), Links(access.audit.id)
    if job.active:
        return page(request, "jobs/page.html", job=job)
    may_set_up = job.kind == "import" and access.is_at_least("member")
    if may_set_up and needs_setup(kept_files(access, job_id)):
        return go_to(request, links.page(f"/jobs/{job_id}/setup"))
    return go_to(request, links.page())


@router.get("/progress")
def progress(request: Request, access: Viewer, job_id: PathId) -> Response:
    job = jobs.find_job(access, job_id)
    if job.active:
        return page(request, "jobs/progress.html", job=job)
    return Response(status_code=204, headers={"hx-refresh": "true"})


@router.post("/cancel")
def cancel(request: Request, access: Member, job_id: PathId) -> Response:
    jobs.cancel(access, job_id)
    return go_to(request, Links(access.audit.id).page())


@router.post("/retry")
def retry(request: Request, access: Member, job_id: PathId) -> Response:
    job = importing.retry_import(access, job_id)
    return go_to(request, Links(access.audit.id).page(f"/jobs/{job.id}"))


@router.post("/dismiss")
def dismiss(request: Request, access: Member, job_id: PathId) -> Response:
    receipts.dismiss(access, job_id)
    return go_to(request, Links(access.audit.id).page())
