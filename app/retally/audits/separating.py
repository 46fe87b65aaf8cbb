"""A task has one contract, so a new run that it would misread gets a task of its own."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count

from msgspec.structs import replace

from retally import codec
from retally.audits.answer_keys import SAME_KEY, AnswerKey, agreeing, answer_key, first_batches
from retally.audits.basis import by_task, contract_of, precedence, shows_own_scoring
from retally.audits.counts import latest_count
from retally.audits.jobs import Work
from retally.contracts import Contract
from retally.scoring import usable_references
from retally.store import outputs, runs
from retally.store.positions import within
from retally.store.runs import StoredRun
from retally.store.snapshots import stored_rows

_STRAY_REFERENCES = 0.02


@dataclass
class _Task:
    previous: Contract | None
    old: list[StoredRun]
    new: list[StoredRun] = field(default_factory=list)
    """Both lists hold one run for each contract that runs came with."""

    def add(self, stored: StoredRun) -> None:
        if not self.has_one_like(stored):
            self.new.append(stored)

    def has_one_like(self, stored: StoredRun) -> bool:
        return any(other.contract == stored.contract for other in self.old + self.new)


def separate(work: Work) -> None:
    """Move each staged run that does not fit its task to one that is named for its kind."""
    workspace = work.workspace
    with workspace.db.read() as connection:
        old = runs.published(connection, work.job.audit_id)
        new = runs.staged(connection, work.job.id)
    latest = latest_count(workspace, work.job.audit_id)
    previous = latest.basis.contracts if latest else {}
    tasks = {
        name: _Task(previous.get(name), _one_of_each(its_runs))
        for name, its_runs in by_task(old).items()
    }
    judge = _Judge(work)
    for stored in sorted(new, key=precedence, reverse=True):
        name = next(n for n in _names(stored) if n not in tasks or judge.fits(stored, tasks[n]))
        tasks.setdefault(name, _Task(None, [])).add(stored)
        if name != stored.run.task:
            _move(work, stored, name)


def _one_of_each(stored: list[StoredRun]) -> list[StoredRun]:
    return list({codec.encode(s.contract): s for s in sorted(stored, key=precedence)}.values())


def _names(stored: StoredRun) -> Iterator[str]:
    task, contract = stored.run.task, stored.contract
    yield task
    kind = "several choices" if contract.multiple else contract.kind
    for number in count(1):
        label = kind if number == 1 else f"{kind} {number}"
        yield f"{task} ({label})" if task else label


class _Judge:
    def __init__(self, work: Work) -> None:
        self._workspace = work.workspace
        self._runs: dict[int, StoredRun] = {}
        self._key_by_id = lru_cache(maxsize=8)(
            lambda run_id: answer_key(work.workspace, self._runs[run_id])
        )

    def _key(self, stored: StoredRun) -> AnswerKey:
        self._runs[stored.id] = stored
        return self._key_by_id(stored.id)

    def fits(self, stored: StoredRun, task: _Task) -> bool:
        if task.has_one_like(stored):
            return True
        own, members = stored.contract, task.old + task.new
        contract = contract_of(task.previous, task.old, task.new)
        if own.metric is None and contract.metric is None and own.kind == contract.kind:
            return True
        if stored.run.task and any(shows_own_scoring(s.contract) for s in (stored, *members)):
            return True
        key, keys = self._key(stored), list(map(self._key, members))
        if not key or not any(keys):
            return own.kind == contract.kind or "free" in (own.kind, contract.kind)
        # Inference also looks at the replies, so it can differ between runs of the same questions.
        if any(agreeing(key, other) >= SAME_KEY * len(key) for other in keys):
            return True
        if own.multiple and not contract.multiple:
            return False
        is_inferred = contract.inferred or any(
            other.contract.inferred and other.contract.kind == contract.kind for other in members
        )
        if contract.metric is None:
            return not is_inferred
        is_alike = own.kind == contract.kind or (own.kind, contract.kind) == ("number", "math")
        return (is_alike or not is_inferred) and self._can_score(stored, contract)

    def _can_score(self, stored: StoredRun, contract: Contract) -> bool:
        """Whether the contract can use the references that the run's own contract can."""
        own = theirs = 0
        for batch in first_batches(self._workspace, stored):
            own += sum(usable_references(batch, stored.contract))
            theirs += sum(usable_references(batch, contract.for_run(stored.run)))
        return own - theirs <= _STRAY_REFERENCES * own


def _move(work: Work, stored: StoredRun, task: str) -> None:
    note = {"set apart": "the contract of the task that the files give would misread it"}
    run = replace(stored.run, task=task, settings=stored.run.settings | note)
    # A run's hash covers the name of its task.
    run_hash, table = outputs.RunHash(), outputs.outputs
    with work.workspace.db.read() as connection:
        for row in stored_rows(connection, table, within(table.c.id, stored.id)):
            run_hash.seal(row.sha256, row.record, row.origin)
    with work.workspace.db.write() as connection:
        work.advance(connection, 0)
        runs.change(connection, stored.id, run=run, sha256=run_hash.of(run))
