"""Guards: outputs pinned to their readings, which no later change may move."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from retally.audits.access import Access
from retally.audits.amending.standing import Standing, checked_reason, runs_of, standing_of, turn_of
from retally.audits.browsing import CellView, gist_of
from retally.audits.counts import find_count
from retally.audits.figures import plural
from retally.audits.terms import Guard, guard_of
from retally.contracts import Contract, read_output
from retally.errors import ConflictError, InputError, NotFoundError
from retally.outputs import Output
from retally.reading import Reading, RuleSet, Status
from retally.scoring.json_values import equal
from retally.store import outputs
from retally.store.ledger import Entry
from retally.store.runs import StoredRun

_NAMED_IN_A_REFUSAL = 5
_AT_ONCE = 100
_BREACH_BYTES = 2000


class Breach(Struct):
    guard: Guard
    reading: Reading
    """How the output reads instead."""

    @property
    def sentence(self) -> str:
        guard, pinned = self.guard, pinned_words(self.guard)
        instead = _words(self.reading)
        if instead == pinned:
            instead = "answered differently"
        return f"Guard {guard.number}: {output_name(guard)} must stay {pinned}, not {instead}."


class Listed(Struct):
    guard: Guard
    run_id: int
    lapse: str | None
    """How this release's reader breaks it, if it does."""


def output_name(guard: Guard) -> str:
    item = f"{guard.item} (repeat {guard.repeat})" if guard.repeat else guard.item
    cell = " · ".join(filter(None, (guard.model, guard.task, guard.variant))) or guard.run_name
    return f"{item} of {cell}"


def pinned_words(guard: Guard) -> str:
    return _words(Reading(Status(guard.status), guard.answer))


def _words(reading: Reading) -> str:
    if reading.status == Status.ANSWERED:
        return f"answered “{gist_of(reading)}”"
    return reading.status.replace("no_answer", "without an answer").replace("error", "an error")


def same_reading(one: Reading | Guard, other: Reading) -> bool:
    return one.status == other.status and equal(one.answer, other.answer)


def pin(access: Access, run_id: int, position: int, reason: str, count: int | None = None) -> Guard:
    """Pin an output to its reading in a count, or return the guard that it already has."""
    reason = checked_reason(reason, "A guard")
    shown = find_count(access, count)
    read, stored = CellView(shown, run_id).output(position), shown.run(run_id)
    if read.reading is None:
        raise InputError("A log-likelihood row has no text, so there is no reading to pin.")
    run = stored.run
    with turn_of(access) as turn:
        standing = turn.standing
        if guard := _guard_on(standing, stored, position):
            return guard
        now = read_output(read.output, run, standing.contract(run.task), standing.rules)
        if now is None or not same_reading(now, read.reading):
            raise ConflictError(
                f"The rules, contract or reader in force read this output differently from count "
                f"{shown.number}. Open it in a count made under them, and pin it there."
            )
        entry = turn.record(
            "guard",
            reason,
            run=stored.sha256,
            run_name=run.name,
            position=position,
            model=run.model,
            task=run.task,
            variant=run.variant,
            item=read.output.item,
            repeat=read.output.repeat,
            status=now.status.value,
            answer=now.answer,
        )
        return guard_of(entry)


def remove(access: Access, number: int, reason: str) -> Entry:
    reason = checked_reason(reason, "Removing a guard")
    with turn_of(access) as turn:
        if number not in turn.standing.terms.guards:
            raise NotFoundError(f"This audit has no guard {number}. It may have been removed.")
        detail: dict[str, Any] = asdict(turn.standing.terms.guards[number])
        del detail["number"], detail["reason"]
        return turn.record("guard-removal", reason, guard=number, **detail)


def guard_on(access: Access, run_id: int, position: int) -> Guard | None:
    standing = standing_of(access)
    return _guard_on(standing, standing.count.run(run_id), position)


def _guard_on(standing: Standing, stored: StoredRun, position: int) -> Guard | None:
    place = stored.sha256, stored.run.name, position
    guards = standing.terms.guards.values()
    return next((g for g in guards if (g.run, g.run_name, g.position) == place), None)


def listed(standing: Standing) -> list[Listed]:
    stored, broken = _runs_by_guard(standing), lapsed(standing)
    return [
        Listed(guard, stored[number].id, broken[number].sentence if number in broken else None)
        for number, guard in standing.terms.guards.items()
    ]


def _runs_by_guard(standing: Standing) -> dict[int, StoredRun]:
    guards = standing.terms.guards
    if not guards:
        return {}
    named = {(s.sha256, s.run.name): s for s in runs_of(standing.count).values()}
    return {number: named[guard.run, guard.run_name] for number, guard in guards.items()}


def guarded_outputs(standing: Standing) -> Iterator[tuple[Guard, StoredRun, Output]]:
    stored, by_run = _runs_by_guard(standing), defaultdict(list)
    for number, guard in standing.terms.guards.items():
        by_run[stored[number].id].append(guard)
    for run_id, guards in by_run.items():
        for start in range(0, len(guards), _AT_ONCE):
            some = guards[start : start + _AT_ONCE]
            with standing.count.workspace.db.read() as connection:
                found = outputs.at(connection, run_id, [guard.position for guard in some])
            yield from ((g, stored[g.number], found[g.position]) for g in some)


def breaches(
    standing: Standing, rules: RuleSet, changed: Mapping[str, Contract] = {}
) -> list[Breach]:
    """The guards that would not hold under these rules, and with these contracts changed."""
    contracts = {**standing.contracts, **changed}
    found = []
    for guard, stored, output in guarded_outputs(standing):
        reading = read_output(output, stored.run, contracts[guard.task], rules)
        if reading and not same_reading(guard, reading):
            found.append(Breach(guard, reading))
    return sorted(found, key=lambda breach: breach.guard.number)


def lapsed(standing: Standing) -> dict[int, Breach]:
    """The guards that do not hold as things stand, which takes a new version of the reader."""

    def load() -> tuple[dict[int, Breach], int]:
        found = breaches(standing, standing.rules)
        return {breach.guard.number: breach for breach in found}, (len(found) + 1) * _BREACH_BYTES

    count = standing.count
    return count.workspace.remember(("lapsed", count.audit_id, count.number, standing.head), load)


def enforce(standing: Standing, rules: RuleSet, changed: Mapping[str, Contract] = {}) -> None:
    """Raise ConflictError unless every guard would hold."""
    if not (found := breaches(standing, rules, changed)):
        return
    lines = [f"The change is refused, since {plural(len(found), 'guard')} would not hold."]
    for breach in found[:_NAMED_IN_A_REFUSAL]:
        line = f"{breach.sentence} It was pinned because: {breach.guard.reason}"
        if breach.guard.number in lapsed(standing):
            line += " (This release's reader breaks it even without the change.)"
        lines.append(line)
    lines.append("Narrow the change, or remove the guard first, which goes on record.")
    raise ConflictError("\n".join(lines))
