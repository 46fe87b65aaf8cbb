"""The report, the matrix as a table, verifying, and exporting the audit."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from retally.audits import counts, matrix, uploads
from retally.audits.access import Access
from retally.audits.catalogue import file_name
from retally.audits.reports.contents import report_of
from retally.audits.reports.tables import Format
from retally.audits.transfer import exporting
from retally.audits.verifying import job as verifying
from retally.errors import ConflictError, InputError, NotFoundError
from retally.web import downloads
from retally.web.access import Member, Viewer
from retally.web.downloads import MatrixLayout
from retally.web.links import Links
from retally.web.rendering import go_to, page
from retally.web.values import CountNumber

router = APIRouter(prefix="/audits/{audit_id}")

_MOST_CELLS_ON_THE_PAGE = 200


@router.get("/report")
def report_page(request: Request, access: Viewer, count: CountNumber = None) -> Response:
    report = report_of(access, count) if count or counts.history(access) else None
    return page(
        request,
        "report/page.html",
        links=Links(access.audit.id, count),
        report=report,
        brief=report and len(report.count.cells) > _MOST_CELLS_ON_THE_PAGE,
        numbers=matrix.NUMBERS,
    )


@router.get("/report.html")
def report_to_print(access: Viewer, count: CountNumber = None) -> Response:
    return downloads.report_reply(access, count, download=False)


@router.get("/matrix.{kind}")
def matrix_table(
    access: Viewer, kind: Format, layout: MatrixLayout, count: CountNumber = None
) -> Response:
    return downloads.matrix_reply(access, count, kind, layout)


@router.get("/export")
def export_page(request: Request, access: Viewer) -> Response:
    refusal = None
    try:
        exporting.check_exportable(access)
    except (ConflictError, NotFoundError) as error:
        refusal = str(error)
    return page(
        request,
        "report/export.html",
        refusal=refusal,
        uploads=uploads.uploads_of(access),
        name=file_name(access.audit, exporting.SUFFIX),
    )


@router.get("/export.zip")
def export_file(access: Viewer) -> Response:
    return downloads.ExportReply(access)


@router.get("/verify")
def verify_page(request: Request, access: Viewer) -> Response:
    return _verify_page(request, access)


@router.post("/verify")
def verify(request: Request, access: Member, expect: Annotated[str, Form()] = "") -> Response:
    try:
        verifying.start_verifying(access, expect.strip() or None)
    except InputError as error:
        return _verify_page(request, access, expect, str(error))
    return go_to(request, Links(access.audit.id).page("/verify"))


def _verify_page(
    request: Request, access: Access, typed: str | None = None, refusal: str | None = None
) -> Response:
    job, found = verifying.latest_verification(access)
    return page(
        request,
        "report/verify.html",
        status=400 if refusal else 200,
        job=job,
        found=found,
        outdated=job and found and verifying.has_changed_since(access, job, found),
        expect=typed or (job and job.params["expect"]) or "",
        refusal=refusal,
    )
