"""The signs that stand beside a score wherever it goes, and what each one means."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from retally.analysis import Cell
from retally.audits.counts import Count
from retally.audits.figures import plural
from retally.audits.matrix import Number
from retally.store.ledger import Entry


class Mark(NamedTuple):
    sign: str
    latex: str
    label: str


CONTRACT = Mark("†", r"\dagger", "contract changed")
UNREGISTERED = Mark("‡", r"\ddagger", "unregistered rules")
RERUN = Mark("§", r"\S", "another protocol")
MIXED = Mark("¶", r"\P", "mixed protocols")
DOUBTED = Mark("!", "!", "in doubt")

_MEANINGS = {
    UNREGISTERED: "Counted under rules that were not registered before their effect was seen.",
    RERUN: "A re-run under another protocol, which is not comparable with the original runs.",
    MIXED: "Original outputs, with some replaced by a re-run under another protocol.",
    DOUBTED: "The audit has a finding of high or medium severity on this cell.",
}
_PROTOCOLS = {"rerun": RERUN, "mixed": MIXED}
_TASKS_NAMED = 5


def marks_of(count: Count, cell: Cell, number: Number = "recounted") -> list[Mark]:
    # Even a reported score can rest on the contract: it may be the harness's answer, scored here.
    marks = [CONTRACT] if cell.task in count.basis.changed_tasks else []
    if not count.basis.registered and number != "reported":
        marks.append(UNREGISTERED)
    if cell.protocol in _PROTOCOLS:
        marks.append(_PROTOCOLS[cell.protocol])
    if any(finding.severity != "low" for finding in count.findings_of(cell)):
        marks.append(DOUBTED)
    return marks


def legend(count: Count, entries: Sequence[Entry], used: Iterable[Mark]) -> dict[Mark, str]:
    meanings = {CONTRACT: _contract_note(count, entries), **_MEANINGS}
    wanted = set(used)
    return {mark: meaning for mark, meaning in meanings.items() if mark in wanted}


def contract_entries(count: Count, entries: Iterable[Entry]) -> list[Entry]:
    """Those that came before the count."""
    return [e for e in entries if e.kind == "contract" and e.number <= count.basis.ledger_number]


def widening(changes: Sequence[Entry]) -> str:
    """A sentence, or nothing if none of these changes can have widened a contract."""
    for answer, words in (("yes", "widened"), ("unknown", "may have widened")):
        if numbers := [str(e.number) for e in changes if e.detail["widens"] == answer]:
            which = "Ledger entry" if len(numbers) == 1 else "Ledger entries"
            return f"{which} {listed(numbers)} {words} what counts as valid."
    return ""


def listed(names: Sequence[str], most: int = _TASKS_NAMED) -> str:
    if len(names) > most:
        names = [*names[:most], plural(len(names) - most, "other")]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def _contract_note(count: Count, entries: Sequence[Entry]) -> str:
    note = "The task's contract (schema, references, metric or threshold) was changed after import."
    return f"{note} {widening(contract_entries(count, entries))}".rstrip()
