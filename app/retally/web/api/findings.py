"""A count's findings, by cause."""

from fastapi import APIRouter, Response

from retally.analysis import Cause
from retally.audits.counts import find_count
from retally.audits.listings import Format, findings_listing
from retally.web.access import Viewer
from retally.web.lists import DOWNLOAD, download
from retally.web.openapi import returns
from retally.web.rendering import as_json
from retally.web.values import CountNumber

router = APIRouter(prefix="/audits/{audit_id}", tags=["counts"])


@router.get("/findings", responses=returns(list[Cause]))
def list_causes(access: Viewer, count: CountNumber = None) -> Response:
    """One entry for each cause, worst first."""
    return as_json(find_count(access, count).diagnosis.causes)


@router.get("/findings.{format}", responses=DOWNLOAD)
def export_findings(access: Viewer, format: Format, count: CountNumber = None) -> Response:
    """One row for each kind of finding in each cell."""
    return download(findings_listing(find_count(access, count)), "findings", format)
