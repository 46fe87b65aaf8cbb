"""Rules: those in force, suggestions, the blind preview, amendments and the ledger."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response
from msgspec import Struct

from retally.audits import amendments, counts
from retally.audits.amending import contract_changes, guards, suggestions, timeline
from retally.audits.amending.contract_changes import ContractChange, Proposal
from retally.audits.amending.offers import offer_of
from retally.audits.amending.preview import Affected, Effect, Preview, Totals
from retally.audits.amending.standing import standing_of
from retally.audits.amending.suggestions import ContentError, Offered
from retally.contracts import Contract
from retally.reading import READER_VERSION, RuleSet
from retally.store.jobs import Job
from retally.store.ledger import Entry
from retally.web.access import Member, Viewer
from retally.web.openapi import returns, takes
from retally.web.receiving import json_body, takes_toml, text_body
from retally.web.rendering import as_json
from retally.web.shapes import JobState
from retally.web.values import CountNumber, PathId

router = APIRouter(prefix="/audits/{audit_id}", tags=["rules"])

_LISTED = 200

RulesFile = Annotated[str, Depends(text_body)]
Change = Annotated[ContractChange, Depends(json_body(ContractChange))]


class InForce(Struct):
    rules: dict[str, Any]
    contracts: dict[str, Contract]
    changed_tasks: list[str]
    reader_version: str
    count_again_because: list[str]
    """Why a new count would differ from the latest."""


class Suggested(Struct):
    suggestions: list[Offered]
    content_errors: list[ContentError]


class PreviewStep(Struct):
    count: int
    outputs: int
    totals: Totals
    affected: list[Affected]
    next: str | None
    """Send it as `after`, with the same rules. Null once the totals are final."""
    broken_guards: list[str] | None
    """In the first step only."""


class Registration(Struct):
    entry: Entry
    job: JobState


def _registered(entry: Entry, job: Job) -> Response:
    return as_json(Registration(entry, JobState.of(job)), 202)


@router.get("/rules", responses=returns(InForce))
def get_rules(access: Viewer) -> Response:
    """The rules and contracts in force."""
    standing = standing_of(access)
    changed, reasons = sorted(standing.terms.changed_contracts), offer_of(access).reasons
    rules = standing.rules.to_dict()
    return as_json(InForce(rules, standing.contracts, changed, READER_VERSION, reasons))


@router.get("/suggestions", responses=returns(Suggested))
def get_suggestions(access: Viewer, count: CountNumber = None) -> Response:
    """Rules that would make outputs readable, and the errors that no rule may mend."""
    shown = counts.find_count(access, count)
    return as_json(Suggested(suggestions.offered(shown), suggestions.content_errors(shown)))


@router.post("/preview", responses=returns(PreviewStep), openapi_extra=takes_toml("A rules file."))
def preview_rules(
    access: Member,
    rules: RulesFile,
    after: Annotated[str | None, Query(description="The `next` of the step before.")] = None,
    only: Annotated[Effect | None, Query(description="List only these.")] = None,
) -> Response:
    """One step of reading the outputs under these rules. It holds no reference and no score."""
    standing, rule_set = standing_of(access), RuleSet.from_toml(rules)
    step = Preview(standing, rule_set, after).listing(_LISTED, only)
    broken = None if after else [each.sentence for each in guards.breaches(standing, rule_set)]
    return as_json(
        PreviewStep(step.count, step.outputs, step.totals, step.affected, step.next, broken)
    )


@router.post(
    "/amendments",
    status_code=202,
    responses=returns(Registration, 202),
    openapi_extra=takes_toml("A rules file, with its reason."),
)
def register_amendment(access: Member, rules: RulesFile) -> Response:
    """Record the rules in the ledger. Only then does the reply's `job` count under them."""
    return _registered(*amendments.register(access, RuleSet.from_toml(rules)))


@router.post(
    "/contract-changes/check", responses=returns(Proposal), openapi_extra=takes(ContractChange)
)
def check_contract_change(access: Member, change: Change) -> Response:
    """What registering this change would record. Nothing is recorded or scored."""
    return as_json(contract_changes.propose(standing_of(access), change))


@router.post(
    "/contract-changes",
    status_code=202,
    responses=returns(Registration, 202),
    openapi_extra=takes(ContractChange),
)
def register_contract_change(access: Member, change: Change) -> Response:
    """Record a change of one task's contract, and then count under it."""
    return _registered(*contract_changes.register(access, change))


@router.get("/ledger", responses=returns(list[timeline.Event]))
def get_ledger(access: Viewer) -> Response:
    """Oldest first."""
    return as_json(timeline.timeline(access))


@router.post("/ledger/{number}/undo", status_code=202, responses=returns(Registration, 202))
def undo_entry(access: Member, number: PathId, reason: str | None = None) -> Response:
    """Put back the rules or the contract that stood just before an entry, as a new entry."""
    return _registered(*timeline.undo(access, number, reason))
