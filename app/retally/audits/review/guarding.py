"""Turning labels into guards, so that no later amendment undoes what people have judged."""

from collections.abc import Sequence

from retally.audits.amending import guards
from retally.audits.browsing import Read
from retally.audits.review.board import Board
from retally.audits.review.reads import reads_at
from retally.audits.terms import Guard
from retally.errors import ConflictError, LimitError
from retally.store.review import Place

MOST_AT_ONCE = 100


def _bears_out(outcome: str | None, read: Read) -> bool:
    if read.reading and read.reading.status == "answered":
        return outcome in ("harness_fault", "bad_reference", "read_rightly")
    return outcome in ("model_fault", "cut_off")


def pin(board: Board, places: Sequence[Place]) -> list[Guard]:
    """Pin each output to its reading. None is pinned unless every label bears its reading out."""
    if len(places) > MOST_AT_ONCE:
        raise LimitError(f"Each guard is a ledger entry, so pin at most {MOST_AT_ONCE} at once.")
    judged = board.judged(places)
    for each, read in zip(judged, reads_at(board.count, places), strict=True):
        if not _bears_out(each.outcome, read):
            raise ConflictError(
                f"{read.output.item} is {_words(each.outcome)}. A guard needs a label that bears "
                "Retally's reading out: model fault or cut off where it read no answer, and "
                "harness fault, bad reference or read rightly where it read one."
            )
    # The reason names no label: the ledger is open to all, also in independent mode.
    reason = "Its reading was borne out in review."
    return [guards.pin(board.access, *place, reason, board.count.number) for place in places]


def _words(outcome: str | None) -> str:
    if outcome is None:
        return "not labelled"
    return outcome if outcome == "disputed" else f"labelled “{outcome.replace('_', ' ')}”"
