"""Review: the queue, labels, comments, assignments, the states of findings and second opinions."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Response
from msgspec import Struct

from retally.audits.counts import find_count
from retally.audits.listings import Format
from retally.audits.review import (
    activity,
    acts,
    checks,
    comments,
    exports,
    findings,
    guarding,
    labelling,
    opinions,
    team,
)
from retally.audits.review.board import Judged, Progress
from retally.audits.review.labelling import Labelling, Numbered
from retally.audits.review.piles import Pile
from retally.audits.review.queue import GroupRow, PersonRow, Queue, RunRow
from retally.audits.terms import Guard
from retally.reading import Span
from retally.store.review import Act, Kind, Place
from retally.web.access import Member, Owner, Viewer
from retally.web.lists import DOWNLOAD, download
from retally.web.openapi import returns, takes
from retally.web.receiving import json_body
from retally.web.rendering import as_json
from retally.web.reviewing import Chosen, NamedSubject, Number, open_board
from retally.web.values import CountNumber, Offset, PathId

router = APIRouter(prefix="/audits/{audit_id}/review", tags=["review"])

Limit = Annotated[int, Query(ge=1, le=1000)]
View = Literal["all", "open", "mine", "disputed"]
_ACT = returns(Act, 201)


class Overview(Struct):
    count: int
    independent: bool
    progress: Progress
    people: list[PersonRow]


class OutputsPage(Struct):
    matching: int
    next: int | None
    """The `start` of the next page."""
    outputs: list[Judged]


class NewComment(Struct, forbid_unknown_fields=True):
    text: str
    passage: Span | None = None
    """Start and end in the raw text, in code points."""


class Ruling(Struct, forbid_unknown_fields=True):
    finding: str
    """The key of its cause."""
    state: Literal["open", "confirmed", "dismissed", "resolved"]
    reason: str = ""
    """Needed to dismiss."""
    entry: int | None = None
    """The amendment's number in the ledger. Needed to resolve."""


class Pinning(Struct, forbid_unknown_fields=True):
    outputs: list[Place]
    count: Numbered | None = None
    check: Numbered | None = None


class Sharing(Struct, forbid_unknown_fields=True):
    people: list[str]


class Mode(Struct, forbid_unknown_fields=True):
    independent: bool


class Draw(Struct, forbid_unknown_fields=True):
    size: int = checks.USUAL_SIZE
    seed: int | None = None


@router.get("", responses=returns(Overview))
def review_progress(access: Viewer, count: CountNumber = None) -> Response:
    board = open_board(access, count)
    queue = Queue(board)
    progress = queue.opinions.progress()
    return as_json(Overview(board.count.number, board.independent, progress, queue.people()))


def _shown(view: View = "all", start: Offset = 0, limit: Limit = 100) -> tuple[str, slice]:
    return view, slice(start, start + limit)


Shown = Annotated[tuple[str, slice], Depends(_shown)]


@router.get("/groups", responses=returns(list[GroupRow]))
def review_groups(access: Viewer, shown: Shown, count: CountNumber = None) -> Response:
    """The queue, largest stake first."""
    queue, (view, part) = Queue(open_board(access, count)), shown
    return as_json(queue.group_rows(queue.groups(view)[part]))


@router.get("/runs", responses=returns(list[RunRow]))
def review_runs(access: Viewer, shown: Shown, count: CountNumber = None) -> Response:
    queue, (view, part) = Queue(open_board(access, count)), shown
    return as_json([queue.run_row(run_id) for run_id in queue.runs(view)[part]])


@router.get("/outputs", responses=returns(OutputsPage))
def review_outputs(
    access: Viewer, choice: Chosen, count: CountNumber = None, start: Offset = 0, limit: Limit = 100
) -> Response:
    """Outputs with their labels. `show=disputed` lists the disagreements."""
    pile = Pile(access, choice, count)
    rows = pile.rows(start, limit + 1)
    following = rows[limit].offset if len(rows) > limit else None
    return as_json(OutputsPage(len(pile.offsets), following, [r.judged for r in rows[:limit]]))


@router.post("/labels", status_code=201, responses=_ACT, openapi_extra=takes(Labelling))
def label_outputs(
    access: Member, wish: Annotated[Labelling, Depends(json_body(Labelling))]
) -> Response:
    """harness_fault, model_fault, cut_off, bad_reference or unsure.

    In a spot check: read_rightly, read_wrongly or unsure.
    """
    return as_json(labelling.label(access, wish), 201)


@router.get("/labels/export", responses=DOWNLOAD)
def export_labels(access: Viewer, format: Format = "csv") -> Response:
    """One row for each output and person."""
    return download(exports.labels_listing(open_board(access)), "labels", format)


@router.post("/settlements", status_code=201, responses=_ACT, openapi_extra=takes(Labelling))
def settle_outputs(
    access: Owner, wish: Annotated[Labelling, Depends(json_body(Labelling))]
) -> Response:
    """With a group, this settles the group's disputed outputs."""
    return as_json(labelling.settle(access, wish), 201)


@router.post(
    "/guards", status_code=201, responses=returns(list[Guard], 201), openapi_extra=takes(Pinning)
)
def pin_labelled(access: Member, wish: Annotated[Pinning, Depends(json_body(Pinning))]) -> Response:
    """Make guards of outputs whose labels bear their readings out."""
    return as_json(guarding.pin(open_board(access, wish.count, wish.check), wish.outputs), 201)


@router.get("/activity", responses=returns(list[activity.Happening]))
def review_activity(
    access: Viewer,
    before: Number = None,
    person: str | None = None,
    kind: Kind | None = None,
    limit: Limit = 100,
) -> Response:
    """Newest first. `before` is an act's number."""
    return as_json(activity.activity(open_board(access), before, person, kind, limit))


@router.post("/activity/{number}/undo", status_code=201, responses=_ACT)
def undo_act(access: Member, number: PathId) -> Response:
    """Take back a label, a settlement, a comment or an assignment."""
    return as_json(acts.undo(access, number), 201)


@router.get("/comments", responses=returns(comments.Thread))
def list_comments(access: Viewer, subject: NamedSubject) -> Response:
    return as_json(comments.thread(open_board(access), subject))


@router.post("/comments", status_code=201, responses=_ACT, openapi_extra=takes(NewComment))
def add_comment(
    access: Member,
    subject: NamedSubject,
    new: Annotated[NewComment, Depends(json_body(NewComment))],
) -> Response:
    return as_json(comments.add(open_board(access), subject, new.text, new.passage), 201)


@router.get("/assignments", responses=returns(list[Act]))
def list_assignments(access: Viewer) -> Response:
    """`text` is the person. Undo the act to end the assignment."""
    return as_json(acts.standing(access, "assign"))


@router.post("/assignments", status_code=201, responses=_ACT, openapi_extra=takes(team.Assigning))
def assign(
    access: Member, wish: Annotated[team.Assigning, Depends(json_body(team.Assigning))]
) -> Response:
    return as_json(team.assign(open_board(access), wish), 201)


@router.post(
    "/assignments/share",
    status_code=201,
    responses=returns(list[Act], 201),
    openapi_extra=takes(Sharing),
)
def share_out(access: Member, wish: Annotated[Sharing, Depends(json_body(Sharing))]) -> Response:
    """Deal the unfinished groups that nobody has among these people, as evenly as they go."""
    return as_json(team.share_out(open_board(access), wish.people), 201)


@router.get("/findings", responses=returns(list[findings.Known]))
def finding_states(access: Viewer) -> Response:
    """Every finding that any count raised, with its state."""
    return as_json(findings.known_findings(find_count(access)))


@router.post("/findings", status_code=201, responses=_ACT, openapi_extra=takes(Ruling))
def rule_on_finding(
    access: Member, ruling: Annotated[Ruling, Depends(json_body(Ruling))]
) -> Response:
    act = findings.rule(access, ruling.finding, ruling.state, ruling.reason, ruling.entry)
    return as_json(act, 201)


@router.get("/agreement", responses=returns(opinions.SecondOpinions))
def agreement(access: Viewer) -> Response:
    return as_json(opinions.second_opinions(open_board(access)))


@router.post("/mode", status_code=201, responses=_ACT, openapi_extra=takes(Mode))
def set_mode(access: Owner, mode: Annotated[Mode, Depends(json_body(Mode))]) -> Response:
    return as_json(acts.set_independent(access, mode.independent), 201)


@router.get("/checks", responses=returns(list[checks.SpotCheck]))
def list_spot_checks(access: Viewer) -> Response:
    return as_json(checks.spot_checks(access))


@router.post("/checks", status_code=201, responses=_ACT, openapi_extra=takes(Draw))
def start_spot_check(access: Member, draw: Annotated[Draw, Depends(json_body(Draw))]) -> Response:
    """The act's `number` is the `check` by which to list the sample and to give verdicts."""
    return as_json(checks.start(access, draw.size, draw.seed), 201)
