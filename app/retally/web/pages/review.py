"""The review's overviews: the queue, second opinions, findings and activity."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from retally.audits.counts import latest_count
from retally.audits.review import activity, acts, checks, findings, opinions, team
from retally.audits.review.board import board_of
from retally.audits.review.piles import Choice, Pile
from retally.audits.review.queue import PAGE, Queue
from retally.web.access import Member, Owner, Viewer
from retally.web.links import Links
from retally.web.rendering import go_to, page
from retally.web.reviewing import Number, open_board
from retally.web.values import Offset, PathId

router = APIRouter(prefix="/audits/{audit_id}/review")

_DISPUTES_SHOWN = 20


@router.get("")
def queue_page(
    request: Request, access: Viewer, cells: bool = False, view: str = "all", start: Offset = 0
) -> Response:
    count = latest_count(access.workspace, access.audit.id)
    if count is None:
        return page(request, "review/uncounted.html")
    queue = Queue(board_of(access, count))
    runs, groups = (queue.runs(view), []) if cells else ([], queue.groups(view))
    return page(
        request,
        "review/queue.html",
        board=queue.board,
        cells=cells,
        view=view,
        start=start,
        total=len(runs or groups),
        runs=[queue.run_row(run_id) for run_id in runs[start : start + PAGE]],
        groups=queue.group_rows(groups[start : start + PAGE]),
        size=PAGE,
        progress=queue.opinions.progress(),
        people=queue.people(),
        reviewers=team.reviewers(access),
        first=queue.next_group(None),
    )


@router.post("/share")
def share_out(
    request: Request, access: Member, person: Annotated[list[str], Form(default_factory=list)]
) -> Response:
    team.share_out(open_board(access), person)
    return go_to(request, Links(access.audit.id).page("/review"))


@router.get("/opinions")
def opinions_page(request: Request, access: Viewer) -> Response:
    disputes = Pile(access, Choice(show="disputed"))
    board = disputes.board
    return page(
        request,
        "review/opinions.html",
        board=board,
        opinions=opinions.second_opinions(board),
        disputes=disputes.rows(0, _DISPUTES_SHOWN),
        checks=checks.spot_checks(access),
        recovered=len(board.backlog.recovered),
        sizes=(checks.USUAL_SIZE, checks.LARGEST_SIZE),
    )


@router.post("/mode")
def set_mode(request: Request, access: Owner, independent: Annotated[bool, Form()]) -> Response:
    acts.set_independent(access, independent)
    return go_to(request, Links(access.audit.id).page("/review/opinions"))


@router.post("/checks")
def start_check(
    request: Request,
    access: Member,
    size: Annotated[int, Form()],
    seed: Annotated[int | None, Form()] = None,
) -> Response:
    act = checks.start(access, size, seed)
    return go_to(request, Links(access.audit.id).page("/review/outputs", check=act.number))


@router.get("/findings")
def findings_page(request: Request, access: Viewer) -> Response:
    board = open_board(access)
    known = findings.known_findings(board.count)
    return page(request, "review/findings.html", board=board, known=known)


@router.get("/activity")
def activity_page(
    request: Request, access: Viewer, before: Number = None, person: str = "", kind: str = ""
) -> Response:
    board = open_board(access)
    happenings = activity.activity(board, before, person, kind, activity.PAGE + 1)
    return page(
        request,
        "review/activity.html",
        board=board,
        happenings=happenings[: activity.PAGE],
        more=len(happenings) > activity.PAGE,
        person=person,
        kind=kind,
        reviewers=team.reviewers(access),
    )


@router.post("/activity/{number}/undo")
def undo(access: Member, number: PathId) -> Response:
    acts.undo(access, number)
    return Response(headers={"hx-refresh": "true"})
