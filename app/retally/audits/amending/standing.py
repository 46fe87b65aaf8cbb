"""What is in force in an audit now, which its latest count may not have caught up with."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlalchemy import Connection

from retally import codec
from retally.audits.access import Access
from retally.audits.counts import Count, find_count
from retally.audits.terms import Terms, record, terms_at
from retally.contracts import Contract
from retally.errors import InputError, NotFoundError
from retally.reading import RuleSet
from retally.scoring import check_rules
from retally.store import audits, ledger, runs
from retally.store.ledger import Entry
from retally.store.runs import StoredRun

LONGEST_REASON = 5000
_RUN_BYTES = 5000


@dataclass(frozen=True)
class Standing:
    count: Count
    """The latest."""
    terms: Terms
    head: str | None
    """The hash of the ledger's last entry."""

    @property
    def rules(self) -> RuleSet:
        return self.terms.rules

    @cached_property
    def contracts(self) -> dict[str, Contract]:
        return self.count.basis.contracts | self.terms.changed_contracts

    @property
    def is_counted(self) -> bool:
        """Whether the latest count was made under these rules and contracts."""
        count = self.count
        return count.rules.rules == self.rules.rules and count.basis.contracts == self.contracts

    def contract(self, task: str) -> Contract:
        if task not in self.contracts:
            raise NotFoundError(f"This audit has no task {task!r}.")
        return self.contracts[task]

    def check(self, rules: RuleSet) -> None:
        """Raise InputError if a rule would decide a score in any task."""
        for contract in self.contracts.values():
            check_rules(rules, contract)


def standing_of(access: Access) -> Standing:
    workspace, audit_id = access.workspace, access.audit.id
    count = find_count(access)
    with workspace.db.read() as connection:
        number, head = ledger.head(connection, audit_id)

        def load() -> tuple[Terms, int]:
            terms = terms_at(connection, audit_id, number)
            return terms, 4 * len(codec.encode(terms))

        return Standing(count, workspace.remember(("terms", audit_id, head), load), head)


def runs_of(count: Count) -> dict[int, StoredRun]:
    """A count's runs by id, in order."""

    def load() -> tuple[dict[int, StoredRun], int]:
        with count.workspace.db.read() as connection:
            stored = runs.published(connection, count.audit_id)
        return {s.id: s for s in stored if s.id in count.tallies}, len(stored) * _RUN_BYTES

    return count.workspace.remember(("runs", count.audit_id, count.number), load)


@dataclass(frozen=True)
class Turn:
    """One person's turn at the ledger. Nobody else writes to it until the turn ends."""

    access: Access
    connection: Connection
    standing: Standing

    def record(
        self, kind: str, reason: str, changed: Mapping[str, Contract] = {}, /, **detail: Any
    ) -> Entry:
        return record(
            self.connection,
            self.access.audit.id,
            kind,
            author=self.access.user.name,
            reason=reason,
            contracts={**self.standing.contracts, **changed},
            **detail,
        )


@contextmanager
def turn_of(access: Access) -> Iterator[Turn]:
    with access.workspace.db.write() as connection:
        audits.lock(connection, access.audit.id)
        yield Turn(access, connection, standing_of(access))


def checked_reason(reason: str | None, what: str, advice: str = "Say why, in a sentence.") -> str:
    reason = (reason or "").replace("\r\n", "\n").strip()
    if not reason:
        raise InputError(f"{what} needs a reason. {advice}")
    if len(reason) > LONGEST_REASON:
        raise InputError(f"The reason is over {LONGEST_REASON:,} characters. Shorten it.")
    return reason
