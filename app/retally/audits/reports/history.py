"""Every ledger entry, with what became of it."""

from collections.abc import Sequence
from typing import NamedTuple

from retally.audits.amending.entries import KIND_NAMES, describe, particulars
from retally.audits.counts import Count
from retally.reading import RuleSet
from retally.store.ledger import Entry

CHANGES = ("amendment", "contract")


class Told(NamedTuple):
    entry: Entry
    sha256: str
    kind: str
    sentence: str
    particulars: list[str]
    withdrawn_by: int | None
    """The first later entry that took it back."""
    partly: bool
    restored_by: int | None
    """The first entry after that to put all its rules back in force."""
    is_later: bool
    """A change that came after the count, and so has no bearing on its scores."""


def history_of(count: Count, entries: Sequence[tuple[Entry, str]]) -> list[Told]:
    changes = [entry for entry, _ in entries if entry.kind in CHANGES]
    removals = {e.detail["guard"]: e.number for e, _ in entries if e.kind == "guard-removal"}
    told = []
    for entry, digest in entries:
        by, partly, back = removals.get(entry.number), False, None
        if entry.kind in CHANGES:
            later = [e for e in changes if e.kind == entry.kind and e.number > entry.number]
            by, partly = (_rules_fate if entry.kind == "amendment" else _contract_fate)(
                entry, later
            )
            if by and entry.kind == "amendment" and (added := _added(entry)):
                back = next((e.number for e in later if e.number > by and added <= _rules(e)), None)
        is_later = entry.kind in CHANGES and entry.number > count.basis.ledger_number
        kind = KIND_NAMES.get(entry.kind, entry.kind)
        words = describe(entry), particulars(entry)
        told.append(Told(entry, digest, kind, *words, by, partly, back, is_later))
    return told


def _rules(entry: Entry, which: str = "rules") -> set[object]:
    return set(RuleSet.from_dict(entry.detail[which]).rules)


def _added(entry: Entry) -> set[object]:
    return _rules(entry) - _rules(entry, "before")


def _rules_fate(entry: Entry, later: Sequence[Entry]) -> tuple[int | None, bool]:
    left, first = _added(entry), None
    for other in later:
        if other.detail.get("undoes") == entry.number:
            return other.number, False
        kept = left & _rules(other)
        if left and not kept:
            return other.number, False
        if kept != left:
            left, first = kept, first or other.number
    return first, first is not None


def _contract_fate(entry: Entry, later: Sequence[Entry]) -> tuple[int | None, bool]:
    for other in later:
        if other.detail["task"] == entry.detail["task"] and (
            other.detail["contract"] == entry.detail["before"]
            or (other.detail.get("undoes") or other.number) <= entry.number
        ):
            return other.number, False
    return None, False
