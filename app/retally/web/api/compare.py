"""Comparing two counts, or what the harness reported with a count."""

from typing import Any

from fastapi import APIRouter, Response
from msgspec import Struct

from retally.audits.amending.comparing import Changes, Moved, sides_of
from retally.audits.browsing import Read
from retally.web.access import Viewer
from retally.web.comparisons import Old, Wanted
from retally.web.openapi import returns
from retally.web.rendering import as_json
from retally.web.values import CountNumber, Offset

router = APIRouter(prefix="/audits/{audit_id}/compare", tags=["counts"])


class Outcome(Struct):
    status: str | None
    """Null for the harness, and for a log-likelihood row."""
    answer: Any
    score: float | None


class MovedOutput(Struct):
    run_id: int
    scorer: str
    position: int
    item: str
    old: Outcome
    new: Outcome


class MovedOutputs(Struct):
    matching: int
    outputs: list[MovedOutput]


@router.get("", responses=returns(Changes))
def compare_counts(access: Viewer, old: Old = None, count: CountNumber = None) -> Response:
    """Every cell on both sides, the flow between statuses, and what each repair contributed."""
    return as_json(sides_of(access, old, count).changes())


@router.get("/outputs", responses=returns(MovedOutputs))
def list_moved_outputs(
    access: Viewer, wanted: Wanted, old: Old = None, count: CountNumber = None, offset: Offset = 0
) -> Response:
    """The outputs behind a number of the comparison, 50 at a time."""
    moved, matching = sides_of(access, old, count).outputs(wanted, offset)
    return as_json(MovedOutputs(matching, list(map(_listed, moved))))


def _listed(moved: Moved) -> MovedOutput:
    old, new = moved
    reported = Outcome(None, new.verdict and new.verdict.answer, new.comparison.reported)
    sides = _outcome(old) if old else reported, _outcome(new)
    return MovedOutput(new.cell.run_id, new.cell.scorer, new.position, new.output.item, *sides)


def _outcome(read: Read) -> Outcome:
    if read.reading is None:
        return Outcome(None, None, read.assessment.score)
    return Outcome(read.reading.status.value, read.reading.answer, read.assessment.score)
