"""Settles which runs a new count covers, and under which rules and contracts."""

from collections import defaultdict
from collections.abc import Sequence
from hashlib import sha256

from msgspec.structs import replace

from retally import codec
from retally.audits.counts import Basis, latest_count
from retally.audits.jobs import Work
from retally.audits.terms import terms_at
from retally.contracts import NO_REFERENCES, PART_MARKS, UNRELATED_CREDIT, ChoiceMetric, Contract
from retally.reading import READER_VERSION
from retally.store import runs
from retally.store.runs import StoredRun

_GUARDED = (
    "A guard pins how the task is read, and its later references call for another contract. "
    "Remove the guard and change the contract to have a recount."
)


def settle(work: Work) -> tuple[list[StoredRun], Basis]:
    """The audit's runs with the job's own, and the basis to count them on."""
    workspace, job = work.workspace, work.job
    with workspace.db.read() as connection:
        old, new = runs.published(connection, job.audit_id), runs.staged(connection, job.id)
        terms = terms_at(connection, job.audit_id, job.ledger_number)
    previous = latest_count(workspace, job.audit_id)
    before = previous.basis.contracts if previous else {}
    covered, old_runs, new_runs = old + new, by_task(old), by_task(new)
    contracts = {
        task: contract_of(before.get(task), old_runs[task], new_runs[task])
        for task in by_task(covered)
    }
    for task in job.result.get("disproved", ()):
        contracts[task] = _disproved(contracts[task])
    for task in before.keys() & {*terms.guarded_tasks, *job.result.get("guarded", ())}:
        contracts[task] = _read_as_before(contracts[task], before[task])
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


def lacks_references(contract: Contract) -> bool:
    return contract.unscored_because == NO_REFERENCES


def shows_own_scoring(contract: Contract) -> bool:
    """These reasons rest on a run's scores, so a run of zeros cannot show them."""
    return contract.unscored_because in (PART_MARKS, UNRELATED_CREDIT)


def precedence(stored: StoredRun) -> tuple[int, ...]:
    """Whose contract a task takes: a stated one, one with more evidence, one that reads more."""
    contract = stored.contract
    is_wide = contract.multiple or contract.kind == "math" or contract.metric == ChoiceMetric(1)
    scored = contract.metric is not None
    return not contract.inferred, shows_own_scoring(contract), scored, is_wide, stored.n


def contract_of(
    previous: Contract | None, old: Sequence[StoredRun], new: Sequence[StoredRun]
) -> Contract:
    """A task keeps its contract, unless new runs change whether it can be scored."""
    best = _best_contract([*old, *new])
    if previous and old and (best.metric is None) == (_best_contract(old).metric is None):
        return previous
    return best


def _best_contract(stored: Sequence[StoredRun]) -> Contract:
    best, *others = (each.contract for each in sorted(stored, key=precedence, reverse=True))
    if lacks_references(best) and best.schema is None:
        for other in others:
            if other.kind == best.kind and not lacks_references(other):
                return replace(best, metric=other.metric, unscored_because=other.unscored_because)
    return best


def _disproved(contract: Contract) -> Contract:
    because = (
        f"Read as {contract.kind}, over a tenth of the answers that the harness credited "
        "would be wrong, so the task has scoring of its own."
    )
    return Contract(kind="free", inferred=True, unscored_because=because)


def _read_as_before(contract: Contract, before: Contract) -> Contract:
    """An upload may start or end a task's recount, but it may not break a guard."""
    if (
        replace(before, metric=contract.metric, unscored_because=contract.unscored_because)
        == contract
    ):
        return contract
    return replace(before, metric=None, unscored_because=contract.unscored_because or _GUARDED)
