"""What the review's addresses name, for its pages and its API alike."""

import re
from dataclasses import dataclass
from typing import Annotated

import msgspec
from fastapi import Depends, Query, Request

from retally.audits.access import Access
from retally.audits.counts import find_count
from retally.audits.review.board import Board, Judged, board_of
from retally.audits.review.checks import sample_of
from retally.audits.review.comments import Subject, Thread, thread
from retally.audits.review.piles import Choice
from retally.audits.review.reads import read_at
from retally.errors import InputError
from retally.store.review import Place
from retally.web import marking, passages
from retally.web.values import LARGEST, query_values

Number = Annotated[int | None, Query(ge=1, le=LARGEST)]

_PLACE = re.compile(r"(\d{1,9})-(\d{1,9})", re.ASCII)


def place_of(text: str) -> Place:
    match = _PLACE.fullmatch(text)
    if not match:
        raise InputError(f"{text!r} names no output. Write its run's id and position, as in 3-41.")
    return int(match[1]), int(match[2])


def _subject(
    request: Request,
    output: Annotated[str | None, Query(description="A run's id and a position: 3-41")] = None,
    group: str | None = None,
    finding: str | None = None,
) -> Subject:
    # A finding's key can hold a name from an upload.
    finding = finding and next(iter(query_values(request, "finding")), finding)
    return Subject(output=place_of(output) if output else None, group=group, finding=finding)


def _choice(
    group: str | None = None,
    run: Number = None,
    assigned: Annotated[str | None, Query(description="Assigned to this person")] = None,
    by: Annotated[str | None, Query(description="Labelled by this person")] = None,
    check: Annotated[Number, Query(description="The sample of this spot check")] = None,
    act: Annotated[Number, Query(description="What this act of the activity is about")] = None,
    show: Annotated[
        str | None, Query(description="open, labelled, settled, disputed or a label")
    ] = None,
) -> Choice:
    return Choice(
        group=group, run=run, assigned=assigned, by=by, check=check, act=act, show=show or None
    )


NamedSubject = Annotated[Subject, Depends(_subject)]
Chosen = Annotated[Choice, Depends(_choice)]


def open_board(access: Access, count: int | None = None, check: int | None = None) -> Board:
    """A spot check stays with the count that it was drawn from."""
    shown = find_count(access, count) if check is None else sample_of(access, check)[0]
    return board_of(access, shown, check)


def parameters_of(value: Choice | Subject) -> dict[str, object]:
    given = msgspec.structs.asdict(value)
    if given.get("output"):
        given["output"] = "{}-{}".format(*given["output"])
    return given


@dataclass(frozen=True)
class Said:
    """The labels and comments on one subject."""

    subject: dict[str, object]
    """As the parameters of an address."""
    judged: Judged | None
    thread: Thread
    passages: dict[int, str]
    """By the comment's number, in the form that the page's script marks."""


def said_of(board: Board, subject: Subject) -> Said:
    written, place = thread(board, subject), subject.output
    spans = {comment.number: comment.passage for comment in written.comments if comment.passage}
    marked = {}
    if place and spans:
        read = read_at(board.count, place)
        pieces = marking.mark(read.output.text, read.reading)
        marked = {number: passages.for_page(pieces, span) for number, span in spans.items()}
    judged = board.judged([place])[0] if place else None
    return Said(parameters_of(subject), judged, written, marked)
