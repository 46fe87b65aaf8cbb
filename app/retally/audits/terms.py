"""The rules, contracts and guards that a ledger puts in force, and writing to that ledger."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import Connection

from retally import codec
from retally.contracts import Contract
from retally.reading import READER_VERSION, STANDARD, RuleSet
from retally.store import audits, ledger, runs
from retally.store.ledger import Entry
from retally.store.runs import StoredRun


class Guard(Struct, frozen=True, kw_only=True):
    """An output pinned to a reading."""

    number: int
    """Of the ledger entry that pinned it."""
    reason: str
    run: str
    """The run's hash."""
    run_name: str
    position: int
    model: str
    task: str
    variant: str
    item: str
    repeat: int
    status: str
    answer: Any


@dataclass
class Terms:
    rules: RuleSet = STANDARD
    changed_contracts: dict[str, Contract] = field(default_factory=dict)
    """By task, where an entry replaced the contract that came with the runs."""
    guards: dict[int, Guard] = field(default_factory=dict)
    """By number."""

    @property
    def guarded_tasks(self) -> set[str]:
        return {guard.task for guard in self.guards.values()}


def terms_at(connection: Connection, audit_id: int, number: int | None = None) -> Terms:
    """The terms as of a ledger entry, or the latest."""
    return terms_of(entry for entry, _ in ledger.entries(connection, audit_id)[:number])


def terms_of(entries: Iterable[Entry]) -> Terms:
    terms = Terms()
    for entry in entries:
        if entry.kind == "amendment":
            terms.rules = RuleSet.from_dict(entry.detail["rules"])
        elif entry.kind == "contract":
            contract = msgspec.convert(entry.detail["contract"], Contract)
            terms.changed_contracts[entry.detail["task"]] = contract
        elif entry.kind == "guard":
            terms.guards[entry.number] = guard_of(entry)
        elif entry.kind == "guard-removal":
            terms.guards.pop(entry.detail["guard"], None)
    return terms


def guard_of(entry: Entry) -> Guard:
    """The guard that an entry pinned or removed."""
    return msgspec.convert({**entry.detail, "number": entry.number, "reason": entry.reason}, Guard)


def record(
    connection: Connection,
    audit_id: int,
    kind: str,
    *,
    author: str,
    reason: str,
    contracts: Mapping[str, Contract],
    **detail: Any,
) -> Entry:
    """Append an entry that also fixes the outputs and the `contracts` in force from here on."""
    audits.lock(connection, audit_id)
    return ledger.append(
        connection,
        audit_id,
        kind=kind,
        author=author,
        reason=reason,
        reader_version=READER_VERSION,
        contracts_sha256=contracts_sha256(contracts),
        outputs_sha256=outputs_sha256(runs.published(connection, audit_id)),
        detail=detail,
    )


def contracts_sha256(contracts: Mapping[str, Contract]) -> str:
    return sha256(codec.encode(sorted(contracts.items()))).hexdigest()


def outputs_sha256(stored: Iterable[StoredRun]) -> str:
    return sha256("".join(sorted(run.sha256 for run in stored)).encode()).hexdigest()
