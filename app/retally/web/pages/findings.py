"""The findings of a count: one entry for each cause."""

from fastapi import APIRouter, Request, Response

from retally.audits import causes
from retally.audits.counts import find_count
from retally.web.access import Viewer
from retally.web.links import Links
from retally.web.remedies import next_button
from retally.web.rendering import page, templates
from retally.web.values import CountNumber, Offset, query_value

router = APIRouter()
# The findings card and the macros of findings/parts.html stand in other pages too.
templates.globals.update(
    docket_of=causes.docket_of,
    cells_touched=causes.cells_of,
    repeated_names=causes.repeated_names,
    next_button=next_button,
)

_FIRST_CELLS = 5
_CELLS_A_PAGE = 100


@router.get("/audits/{audit_id}/findings")
def findings_page(
    request: Request, access: Viewer, count: CountNumber = None, start: Offset = 0
) -> Response:
    shown, key = find_count(access, count), query_value(request, "cause")
    return page(
        request,
        "findings/page.html",
        links=Links(access.audit.id, count),
        count=shown,
        only=key and causes.cause_of(shown, key),
        start=start if key else 0,
        size=_CELLS_A_PAGE if key else _FIRST_CELLS,
    )
