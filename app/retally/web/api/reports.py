"""Reports, the matrix as a table, verifying, and exporting an audit."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from msgspec import Struct

from retally.audits.reports.tables import WRITERS, Format
from retally.audits.transfer.exporting import MEDIA_TYPE
from retally.audits.verifying import Verification
from retally.audits.verifying.job import latest_verification, start_verifying
from retally.errors import NotFoundError
from retally.web import downloads
from retally.web.access import Member, Viewer
from retally.web.downloads import MatrixLayout, returns_file
from retally.web.openapi import returns
from retally.web.rendering import as_json
from retally.web.shapes import JobState
from retally.web.values import CountNumber

router = APIRouter(prefix="/audits/{audit_id}", tags=["reports"])

Expected = Annotated[str | None, Query(description="The ledger's head, as a report gives it.")]


class LatestVerification(Struct):
    job: JobState
    verification: Verification | None
    """Null until the job is done. A job that found faults is done, too: see the outcome."""


@router.get("/report", responses=returns_file("text/html"))
def get_report(access: Viewer, count: CountNumber = None) -> Response:
    """The report, as one HTML file that opens offline."""
    return downloads.report_reply(access, count, download=True)


@router.get("/matrix.{kind}", responses=returns_file(*(w.media_type for w in WRITERS.values())))
def get_matrix_table(
    access: Viewer, kind: Format, layout: MatrixLayout, count: CountNumber = None
) -> Response:
    """The matrix as CSV, Markdown or LaTeX."""
    return downloads.matrix_reply(access, count, kind, layout)


@router.get("/export", responses=returns_file(MEDIA_TYPE))
def get_export(access: Viewer) -> Response:
    """The whole audit as a zip. To open one, upload it alone to a new audit."""
    return downloads.ExportReply(access)


@router.post("/verify", status_code=202, responses=returns(JobState, 202))
def verify(access: Member, expect: Expected = None) -> Response:
    """Recheck hashes, ledger and counts in the background."""
    return as_json(JobState.of(start_verifying(access, expect)), 202)


@router.get("/verify", responses=returns(LatestVerification))
def get_verification(access: Viewer) -> Response:
    job, found = latest_verification(access)
    if job is None:
        raise NotFoundError("This audit has not been verified here. POST to this address first.")
    return as_json(LatestVerification(JobState.of(job), found))
