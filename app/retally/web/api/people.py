"""People and members. Passwords, tokens and links are made on the pages only, never by a token."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from msgspec import Struct

from retally.audits.access import open_audit
from retally.audits.accounts import invitations, members, people, tokens
from retally.store.audits import Member, Role
from retally.store.invitations import Invitation
from retally.store.users import Account, Token, User
from retally.web.access import Admin, Owner, SignedIn, Viewer, workspace_of
from retally.web.openapi import returns, takes
from retally.web.receiving import json_body
from retally.web.rendering import as_json
from retally.web.values import PathId

router = APIRouter(tags=["people"])


class NewName(Struct, forbid_unknown_fields=True):
    name: str


class AccountChange(Struct, forbid_unknown_fields=True):
    """What is left out stays as it is."""

    is_admin: bool | None = None
    disabled: bool | None = None


class NewRole(Struct, forbid_unknown_fields=True):
    role: Role


@router.get("/account", responses=returns(Account))
def get_account(request: Request, user: SignedIn) -> Response:
    """Your own."""
    return as_json(people.find(workspace_of(request), user.id))


@router.patch("/account", responses=returns(Account), openapi_extra=takes(NewName))
def rename_yourself(
    request: Request, user: SignedIn, body: Annotated[NewName, Depends(json_body(NewName))]
) -> Response:
    people.rename(workspace_of(request), user, body.name)
    return get_account(request, user)


@router.get("/account/tokens", responses=returns(list[Token]))
def list_tokens(request: Request, user: SignedIn) -> Response:
    return as_json(tokens.tokens_of(workspace_of(request), user))


@router.delete("/account/tokens/{token_id}", status_code=204)
def revoke_token(request: Request, user: SignedIn, token_id: PathId) -> None:
    tokens.revoke(workspace_of(request), user, token_id)


@router.delete("/account/memberships/{audit}", status_code=204)
def leave_audit(request: Request, user: SignedIn, audit: PathId) -> None:
    members.leave(open_audit(workspace_of(request), user, audit, "viewer"))


@router.get("/people", responses=returns(list[User]))
def list_people(request: Request, _: SignedIn) -> Response:
    """Everyone who can be added to an audit."""
    everyone = people.everyone(workspace_of(request))
    return as_json([User(p.id, p.name, p.is_admin) for p in everyone if not p.disabled])


@router.get("/admin/people", responses=returns(list[Account]))
def list_accounts(request: Request, _: Admin) -> Response:
    return as_json(people.everyone(workspace_of(request)))


@router.patch(
    "/admin/people/{user_id}", responses=returns(Account), openapi_extra=takes(AccountChange)
)
def change_account(
    request: Request,
    _: Admin,
    user_id: PathId,
    body: Annotated[AccountChange, Depends(json_body(AccountChange))],
) -> Response:
    """Disabling someone ends their sessions and tokens. The last admin always remains."""
    workspace = workspace_of(request)
    return as_json(
        people.change(workspace, user_id, is_admin=body.is_admin, disabled=body.disabled)
    )


@router.get("/admin/invitations", responses=returns(list[Invitation]))
def list_invitations(request: Request, _: Admin) -> Response:
    return as_json(invitations.pending(workspace_of(request)))


@router.delete("/admin/invitations/{invitation_id}", status_code=204)
def withdraw_invitation(request: Request, _: Admin, invitation_id: PathId) -> None:
    invitations.withdraw(workspace_of(request), id=invitation_id)


@router.get("/audits/{audit_id}/members", responses=returns(list[Member]))
def list_members(access: Viewer) -> Response:
    return as_json(members.members_of(access))


@router.put(
    "/audits/{audit_id}/members/{user_id}",
    responses=returns(list[Member]),
    openapi_extra=takes(NewRole),
)
def set_role(
    access: Owner, user_id: PathId, body: Annotated[NewRole, Depends(json_body(NewRole))]
) -> Response:
    """Add a person, or change their role. The last owner always remains."""
    members.set_role(access.workspace, access.audit.id, user_id, body.role)
    return list_members(access)


@router.delete("/audits/{audit_id}/members/{user_id}", status_code=204)
def remove_member(access: Owner, user_id: PathId) -> None:
    members.set_role(access.workspace, access.audit.id, user_id, None)
