"""Guards: outputs pinned to their readings."""

from typing import Annotated

from fastapi import APIRouter, Depends, Response
from msgspec import Meta, Struct

from retally.audits.amending import guard_tests, guards
from retally.audits.amending.standing import standing_of
from retally.audits.terms import Guard
from retally.store.ledger import Entry
from retally.web.access import Member, Viewer
from retally.web.openapi import returns, takes
from retally.web.receiving import json_body
from retally.web.rendering import as_json, attachment
from retally.web.values import LARGEST, PathId

router = APIRouter(prefix="/audits/{audit_id}/guards", tags=["guards"])

_Number = Annotated[int, Meta(ge=0, le=LARGEST)]


class NewGuard(Struct, forbid_unknown_fields=True):
    run_id: _Number
    position: _Number
    reason: str
    count: _Number | None = None
    """The count whose reading is meant. The latest if left out."""


@router.get("", responses=returns(list[guards.Listed]))
def list_guards(access: Viewer) -> Response:
    return as_json(guards.listed(standing_of(access)))


@router.post("", status_code=201, responses=returns(Guard, 201), openapi_extra=takes(NewGuard))
def pin_output(access: Member, new: Annotated[NewGuard, Depends(json_body(NewGuard))]) -> Response:
    """Pin an output to its reading. A later change that would move it is refused."""
    return as_json(guards.pin(access, new.run_id, new.position, new.reason, new.count), 201)


@router.get("/pytest", responses={200: {"content": {"text/x-python": {}}}})
def export_guards(access: Viewer) -> Response:
    """The guards and the rules in force, as a pytest file that runs against `retally.read`."""
    source = guard_tests.pytest_file(standing_of(access))
    return Response(source, headers=attachment(guard_tests.FILE_NAME), media_type="text/x-python")


@router.delete("/{number}", responses=returns(Entry))
def remove_guard(access: Member, number: PathId, reason: str) -> Response:
    """The removal is an entry in the ledger."""
    return as_json(guards.remove(access, number, reason))
