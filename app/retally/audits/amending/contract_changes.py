"""Changing what a task demands. This is content, so it is an entry of its own kind."""

from collections.abc import Iterator
from hashlib import sha256
from typing import Any, Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import asdict, replace

from retally import codec
from retally.audits.access import Access
from retally.audits.amending import corrections, guards
from retally.audits.amending.entries import in_brief
from retally.audits.amending.standing import Standing, Turn, checked_reason, turn_of
from retally.audits.amending.widening import Difference, differences
from retally.audits.jobs import submit
from retally.contracts import (
    Contract,
    JsonMetric,
    Metric,
    SemanticMetric,
    default_metric,
)
from retally.errors import InputError
from retally.reading import Kind, check_schema
from retally.scoring import check_rules
from retally.scoring.json_values import equal
from retally.store.jobs import Job
from retally.store.ledger import Entry

_EFFECT_WORDS = {"widens": "Widens", "narrows": "Narrows", "unknown": "May widen"}
_MOST_DIFFERENCES = 100


class ContractChange(Struct, kw_only=True, forbid_unknown_fields=True):
    """What is left out stays as it is, but a new kind brings its own default metric."""

    task: str
    reason: str = ""
    kind: Kind | UnsetType = UNSET
    schema: dict[str, Any] | UnsetType | None = UNSET
    choices: dict[str, str] | UnsetType | None = UNSET
    multiple: bool | UnsetType = UNSET
    metric: Metric | UnsetType | None = UNSET
    references: dict[str, Any] = {}
    """Corrections by item, beside the earlier ones. Null withdraws one."""


class Proposal(Struct):
    task: str
    before: Contract
    contract: Contract
    changes: list[str]
    widens: Literal["yes", "no", "unknown"]
    """Whether an answer that broke the old contract can meet the new one."""

    @property
    def version(self) -> str:
        """Lets a page say which change it showed."""
        return sha256(codec.encode(self)).hexdigest()[:16]


def propose(standing: Standing, change: ContractChange) -> Proposal:
    """Check a change and put it in words. Nothing is recorded, and nothing is scored."""
    before = standing.contract(change.task)
    contract = _applied(before, change)
    contract = corrections.merged(standing.count, change.task, contract, change.references)
    if equal(msgspec.to_builtins(contract), msgspec.to_builtins(before)):
        raise InputError("This is the contract that the task already has. Change something first.")
    return proposal_of(standing, change.task, replace(contract, inferred=False))


def register(access: Access, change: ContractChange) -> tuple[Entry, Job]:
    reason = checked_reason(change.reason, "A contract change")
    with turn_of(access) as turn:
        return enter(turn, propose(turn.standing, change), reason)


def enter(
    turn: Turn, proposal: Proposal, reason: str, undoes: int | None = None
) -> tuple[Entry, Job]:
    changed = {proposal.task: proposal.contract}
    entry = turn.record("contract", reason, changed, **msgspec.to_builtins(proposal), undoes=undoes)
    return entry, submit(
        turn.connection, turn.access, "count", occasion=f"Contract change: {reason}"
    )


def proposal_of(standing: Standing, task: str, contract: Contract) -> Proposal:
    before = standing.contract(task)
    try:
        check_rules(standing.rules, contract)
    except InputError as error:
        raise InputError(f"The rules in force do not fit this contract. {error}") from None
    guards.enforce(standing, standing.rules, {task: contract})
    found = sorted(_validity(before, contract), key=lambda each: each.effect == "narrows")
    effects = {each.effect for each in found}
    changes = [f"{_EFFECT_WORDS[effect]}: {words}" for effect, words in found[:_MOST_DIFFERENCES]]
    if more := len(found[_MOST_DIFFERENCES:]):
        changes.append(f"And {more:,} more differences in the schema.")
    if not found and not equal(before.schema, contract.schema):
        changes.append("The schema is written differently, and demands the same.")
    changes += _scoring(before.metric, contract.metric)
    if contract.metric and contract.metric != before.metric:
        changes += corrections.doubts(standing.count, task, contract)
    changes += corrections.describe(before, contract)
    if "widens" in effects:
        return Proposal(task, before, contract, changes, "yes")
    return Proposal(task, before, contract, changes, "unknown" if "unknown" in effects else "no")


def _applied(before: Contract, change: ContractChange) -> Contract:
    contract = before
    if change.kind is not UNSET and change.kind != before.kind:
        metric = default_metric(change.kind)
        contract = Contract(
            kind=change.kind,
            metric=metric,
            references=before.references,
            questions=before.questions,
        )
    stated = {name: getattr(change, name) for name in ("schema", "choices", "multiple", "metric")}
    contract = replace(contract, **{k: v for k, v in stated.items() if v is not UNSET})
    if contract.metric:
        contract = replace(contract, unscored_because=None)
    elif before.metric or contract.kind != before.kind:
        contract = replace(contract, unscored_because="A contract change left it without a metric.")
    _check(contract)
    return contract


def _check(contract: Contract) -> None:
    kind, metric = contract.kind, contract.metric
    if contract.schema is not None:
        if kind != "json":
            raise InputError(f"A schema needs the kind json, and the kind is {kind}.")
        check_schema(contract.schema)
    if kind != "choice" and (contract.choices or contract.multiple):
        raise InputError(f"Options need the kind choice, and the kind is {kind}.")
    usual = JsonMetric if isinstance(metric, SemanticMetric) else type(metric)
    if metric and usual is not type(default_metric(kind)):
        raise InputError(f"The metric {name_of(metric)} cannot score the kind {kind}.")


def name_of(metric: Metric | None) -> str:
    return str(metric.__struct_config__.tag) if metric else "none"


def _validity(before: Contract, after: Contract) -> Iterator[Difference]:
    if before.kind != after.kind:
        words = f"The kind is {after.kind} in place of {before.kind}."
        yield Difference("widens" if after.kind == "free" else "unknown", words)
        return
    yield from differences(before.schema, after.schema)
    if before.multiple != after.multiple:
        words = f"Several options may {'now' if after.multiple else 'no longer'} be chosen."
        yield Difference("widens" if after.multiple else "unknown", words)
    if (was := before.choices or {}) != (now := after.choices or {}):
        wider = was and (not now or now.keys() - was.keys())
        words = (
            f"The options are {', '.join(now) or 'open'} in place of {', '.join(was) or 'open'}."
        )
        yield Difference("widens" if wider else "unknown", words)


def _scoring(before: Metric | None, after: Metric | None) -> Iterator[str]:
    was: dict[str, Any] = {}
    if before and type(before) is type(after):
        was = asdict(before)
    elif before or after:
        yield f"The metric is {name_of(after)} in place of {name_of(before)}."
    for name, value in asdict(after).items() if after else ():
        if name not in was or was[name] != value:
            instead = f" in place of {in_brief(was[name])}" if name in was else ""
            yield f"The metric's {name.replace('_', ' ')} is {in_brief(value)}{instead}."
