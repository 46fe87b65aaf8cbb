"""The ledger as a timeline, and going back on one of its entries."""

import msgspec
from msgspec import Struct

from retally.audits.access import Access
from retally.audits.amending import contract_changes
from retally.audits.amending.entries import KIND_NAMES, describe, particulars
from retally.audits.amending.standing import Standing, checked_reason, standing_of, turn_of
from retally.audits.amendments import amend
from retally.audits.counts import Count, history
from retally.contracts import Contract
from retally.errors import ConflictError, NotFoundError
from retally.reading import RuleSet
from retally.store import ledger
from retally.store.jobs import Job
from retally.store.ledger import Entry


class Event(Struct):
    entry: Entry
    sha256: str
    kind_name: str
    sentence: str
    particulars: list[str]
    count: int | None
    """The first count that follows it. A guard needs none."""
    can_undo: bool


def timeline(access: Access) -> list[Event]:
    """Oldest first."""
    with access.workspace.db.read() as connection:
        entries = ledger.entries(connection, access.audit.id)
    if not entries:
        return []
    standing, counts = standing_of(access), _counts_by_entry(access, [e for e, _ in entries])
    return [
        Event(
            entry,
            digest,
            KIND_NAMES.get(entry.kind, entry.kind),
            describe(entry),
            particulars(entry),
            counts.get(entry.number),
            _can_undo(standing, entry),
        )
        for entry, digest in entries
    ]


def between(access: Access, one: Count | None, other: Count) -> list[Event]:
    """The entries that one count follows and the other does not. With no `one`, all changes."""
    low, high = sorted((one.number if one else 0, other.number))
    return [
        event
        for event in timeline(access)
        if low < (event.count or 0) <= high and (one or "runs" not in event.entry.detail)
    ]


def _counts_by_entry(access: Access, entries: list[Entry]) -> dict[int, int]:
    """A count that adds runs is made before its entry, and any other after."""
    adding = (entry.number for entry in entries if entry.detail.get("runs"))
    changing = [entry.number for entry in entries if entry.kind in ("amendment", "contract")]
    found, runs, followed = {}, 0, 0
    for head in reversed(history(access)):
        if head.outline.runs > runs:
            found[next(adding, 0)] = head.number
        for number in changing:
            if followed < number <= head.outline.ledger_number:
                found[number] = head.number
        runs, followed = head.outline.runs, max(followed, head.outline.ledger_number)
    return found


def _can_undo(standing: Standing, entry: Entry) -> bool:
    before = entry.detail.get("before")
    if entry.kind == "amendment":
        return RuleSet.from_dict(before).rules != standing.rules.rules
    if entry.kind == "contract":
        return msgspec.convert(before, Contract) != standing.contracts[entry.detail["task"]]
    return False


def undo(access: Access, number: int, reason: str | None = None) -> tuple[Entry, Job]:
    """Put back the rules, or the task's contract, that stood just before an entry."""
    reason = checked_reason(reason or f"Going back to before entry {number}.", "Going back")
    with turn_of(access) as turn:
        entry = ledger.get(turn.connection, access.audit.id, number)
        if entry is None:
            raise NotFoundError(f"The ledger has no entry {number}.")
        if not _can_undo(turn.standing, entry):
            raise ConflictError(
                f"There is nothing to go back to: entry {number} changed no rules or contract, "
                "or what stood before it is in force already."
            )
        before = entry.detail["before"]
        if entry.kind == "amendment":
            return amend(turn, RuleSet.from_dict(before), reason, number)
        contract = msgspec.convert(before, Contract)
        proposal = contract_changes.proposal_of(turn.standing, entry.detail["task"], contract)
        return contract_changes.enter(turn, proposal, reason, number)
