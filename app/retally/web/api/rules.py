"""Amendments and the ledger."""

from typing import Annotated

from fastapi import APIRouter, Depends, Response
from msgspec import Struct

from retally.audits import amendments
from retally.reading import RuleSet
from retally.store.ledger import Entry
from retally.web.access import Member
from retally.web.openapi import returns
from retally.web.receiving import takes_toml, text_body
from retally.web.rendering import as_json
from retally.web.shapes import JobState

router = APIRouter(prefix="/audits/{audit_id}", tags=["rules"])


class Registration(Struct):
    entry: Entry
    job: JobState


@router.post(
    "/amendments",
    status_code=202,
    responses=returns(Registration, 202),
    openapi_extra=takes_toml("A rules file, with its reason."),
)
def register_amendment(access: Member, rules: Annotated[str, Depends(text_body)]) -> Response:
    """Record the rules in the ledger. Only then does the reply's `job` count under them."""
    entry, job = amendments.register(access, RuleSet.from_toml(rules))
    return as_json(Registration(entry, JobState.of(job)), 202)
