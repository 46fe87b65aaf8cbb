"""Each task's contract, and the form that changes one."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response

from retally.audits.access import Access
from retally.audits.amending import contract_changes
from retally.audits.amending.standing import standing_of
from retally.contracts import default_metric
from retally.errors import ConflictError, InputError
from retally.scoring import describe_metric
from retally.web import rule_forms
from retally.web.access import Member, Viewer
from retally.web.links import Links
from retally.web.rendering import go_to, page
from retally.web.values import query_values

router = APIRouter(prefix="/audits/{audit_id}/rules")


@router.get("/contracts")
def contracts_page(request: Request, access: Viewer) -> Response:
    standing = standing_of(access)
    return page(request, "rules/contracts.html", standing=standing, describe=describe_metric)


@router.get("/contract")
def contract_page(request: Request, access: Viewer) -> Response:
    return _contract_page(request, access)


@router.post("/contract")
def change_contract(
    request: Request, access: Member, form: Annotated[rule_forms.Typed, Depends(rule_forms.typed)]
) -> Response:
    """Shows what a change amounts to, and registers it only once that has been seen."""
    standing, task = standing_of(access), _task_of(request)
    contract = standing.contract(task)
    try:
        change = rule_forms.contract_change(form, task, contract, access.workspace.limits)
        proposal = contract_changes.propose(standing, change)
        if form.get("seen") != proposal.version:
            return _contract_page(request, access, typed=form, proposal=proposal)
        _, job = contract_changes.register(access, change)
    except (InputError, ConflictError) as error:
        status = 409 if isinstance(error, ConflictError) else 400
        return _contract_page(request, access, status, typed=form, refusal=str(error))
    return go_to(request, Links(access.audit.id).page("/compare", job=job.id))


def _task_of(request: Request) -> str:
    return next(iter(query_values(request, "task")), "")


def _contract_page(
    request: Request, access: Access, status: int = 200, **shown: object
) -> Response:
    standing, task = standing_of(access), _task_of(request)
    contract = standing.contract(task)
    context = {
        "standing": standing,
        "task": task,
        "contract": contract,
        "typed": rule_forms.contract_form(contract),
        "kinds": {k: contract_changes.name_of(default_metric(k)) for k in rule_forms.KINDS},
        "metrics": rule_forms.METRIC_FIELDS,
        "proposal": None,
        "refusal": None,
    }
    return page(request, "rules/contract.html", status=status, **context | shown)
