"""Imports and counts in progress."""

from typing import Annotated

from fastapi import APIRouter, Depends, Response

from retally.audits import importing, jobs, receipts
from retally.web.access import Member, Viewer
from retally.web.openapi import returns
from retally.web.receiving import takes_toml, text_body
from retally.web.rendering import as_json
from retally.web.shapes import JobState
from retally.web.values import PathId

router = APIRouter(prefix="/audits/{audit_id}/jobs", tags=["jobs"])


@router.get("", responses=returns(list[JobState]))
def list_jobs(access: Viewer) -> Response:
    """Newest first."""
    return as_json([JobState.of(job) for job in jobs.jobs_of(access)])


@router.get("/{job_id}", responses=returns(JobState))
def get_job(access: Viewer, job_id: PathId) -> Response:
    return as_json(JobState.of(jobs.find_job(access, job_id)))


@router.post("/{job_id}/cancel", responses=returns(JobState))
def cancel_job(access: Member, job_id: PathId) -> Response:
    """Nothing of a cancelled job shows. Its uploads are kept."""
    return as_json(JobState.of(jobs.cancel(access, job_id)))


@router.post("/{job_id}/dismiss", responses=returns(JobState))
def dismiss_job(access: Member, job_id: PathId) -> Response:
    """Take an ended job's notice off the matrix. The job stays on record."""
    return as_json(JobState.of(receipts.dismiss(access, job_id)))


@router.post(
    "/{job_id}/retry",
    status_code=202,
    responses=returns(JobState, 202),
    openapi_extra=takes_toml("A spec to use instead of the earlier one.", required=False),
)
def retry_import(
    access: Member, job_id: PathId, spec: Annotated[str, Depends(text_body)]
) -> Response:
    """Import the uploads of a failed or cancelled import again."""
    return as_json(JobState.of(importing.retry_import(access, job_id, spec)), 202)
