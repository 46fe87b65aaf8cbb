"""A job's progress, and cancelling it."""

from fastapi import APIRouter, Request, Response

from retally.audits import jobs
from retally.web.access import Member, Viewer
from retally.web.links import Links
from retally.web.rendering import go_to, page
from retally.web.values import PathId

router = APIRouter(prefix="/audits/{audit_id}/jobs/{job_id}")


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
