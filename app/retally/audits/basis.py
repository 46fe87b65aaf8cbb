"""Settles which runs a new count covers, and under which rules and contracts."""

from collections import defaultdict
from collections.abc import Sequence
from hashlib import sha256

from msgspec.structs import replace

from retally import codec
from retally.audits.counts import Basis, latest_count
from retally.audits.jobs import Work
from retally.audits.terms import terms_at
from retally.contracts import Contract
from retally.reading import READER_VERSION
from retally.store import runs
from retally.store.runs import StoredRun


def settle(work: Work) -> tuple[list[StoredRun], Basis]:
    """The audit's runs with the job's own, and the basis to count them on."""
    workspace, job = work.workspace, work.job
    with workspace.db.read() as connection:
        covered = runs.published(connection, job.audit_id) + runs.staged(connection, job.id)
        terms = terms_at(connection, job.audit_id, job.ledger_number)
    previous = latest_count(workspace, job.audit_id)
    contracts = {task: _best_contract(its_runs) for task, its_runs in by_task(covered).items()}
    contracts |= previous.basis.contracts if previous else {}
    guarded = {guard.task for guard in terms.guards.values()}
    for task in job.result.get("disproved", ()):
        contracts[task] = _unscored(contracts[task], keep_kind=task in guarded)
    contracts |= terms.changed_contracts
    unregistered = job.params.get("unregistered_rules")
    return covered, Basis(
        ledger_number=job.ledger_number,
        rules=unregistered or terms.rules.to_dict(),
        registered=not unregistered,
        reader_version=READER_VERSION,
        contracts=contracts,
        changed_tasks=sorted(terms.changed_contracts),
        unavailable=job.result.get("unavailable", {}),
    )


def by_task(stored: Sequence[StoredRun]) -> dict[str, list[StoredRun]]:
    grouped = defaultdict(list)
    for run in stored:
        grouped[run.run.task].append(run)
    return grouped


def tally_keys(basis: Basis) -> dict[str, str]:
    """For each task, a key that is the same exactly when its runs' readings can be reused."""
    shared = (basis.reader_version, basis.rules.get("rule", []))
    return {
        task: sha256(codec.encode((*shared, basis.contract_for(task)))).hexdigest()
        for task in basis.contracts
    }


def _best_contract(stored: Sequence[StoredRun]) -> Contract:
    """A stated contract beats an inferred one; next, one that can score beats one that cannot."""
    best = max(stored, key=lambda s: (not s.contract.inferred, s.contract.metric is not None, s.n))
    return best.contract


def _unscored(disproved: Contract, *, keep_kind: bool) -> Contract:
    """An upload may show that a kind cannot score a task, but it may not break a guard."""
    because = (
        f"Read as {disproved.kind}, over a tenth of the answers that the harness credited "
        "would be wrong, so the task has scoring of its own."
    )
    kept = disproved if keep_kind else Contract(kind="free", inferred=True)
    return replace(kept, metric=None, unscored_because=because)
