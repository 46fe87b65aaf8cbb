"""One output, beside the list that it was opened from."""

from fastapi import APIRouter, Request, Response

from retally.audits import browsing, evidence
from retally.audits.counts import find_count
from retally.outputs import to_bytes
from retally.web import marking
from retally.web.access import Viewer
from retally.web.cells import choose
from retally.web.rendering import attachment, is_partial, page
from retally.web.values import CountNumber, PathId

router = APIRouter(prefix="/audits/{audit_id}/runs/{run_id}/outputs/{position}")

# SVG is not among them: it can hold scripts.
_PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/bmp")


@router.get("")
def output_page(
    request: Request, access: Viewer, run_id: PathId, position: PathId, count: CountNumber = None
) -> Response:
    chosen = choose(request, access, run_id, count)
    view, contract = chosen.view, chosen.view.counted.contract
    read = view.output(position)
    whole = not is_partial(request)
    return page(
        request,
        "output/page.html" if whole else "output/detail.html",
        links=chosen.links,
        count=view.count,
        cell=view.cell,
        contract=contract,
        read=read,
        pieces=marking.mark(read.output.text, read.reading),
        problems=marking.numbered_problems(read.reading),
        evidence=evidence.evidence_of(read, contract),
        neighbours=browsing.neighbours(chosen.positions, position),
        chips=chosen.chips,
        listing=view.page_around(chosen.positions, position) if whole else None,
    )


@router.get("/siblings")
def siblings(
    request: Request, access: Viewer, run_id: PathId, position: PathId, count: CountNumber = None
) -> Response:
    chosen = choose(request, access, run_id, count)
    others, total = browsing.siblings(chosen.view.count, chosen.view.output(position))
    return page(
        request, "output/siblings.html", links=chosen.links.plain, others=others, total=total
    )


@router.get("/raw")
def raw_text(access: Viewer, run_id: PathId, position: PathId) -> Response:
    output = browsing.CellView(find_count(access), run_id).output(position).output
    name = f"run-{run_id}-output-{position}.txt"
    return Response(to_bytes(output.text), headers=attachment(name), media_type="text/plain")


@router.get("/images/{index}")
def image(access: Viewer, run_id: PathId, position: PathId, index: PathId) -> Response:
    count = find_count(access)
    output = browsing.CellView(count, run_id).output(position).output
    data, stated = browsing.picture(count, output, index)
    kind = stated if stated in _PICTURE_TYPES else "application/octet-stream"
    return Response(data, media_type=kind, headers={"cache-control": "private, max-age=3600"})
