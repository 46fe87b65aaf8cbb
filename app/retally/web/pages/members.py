"""An audit's members and their roles."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from retally.audits.access import Access
from retally.audits.accounts import invitations, members, people
from retally.store.audits import Role
from retally.web.access import Owner, Viewer, site_of
from retally.web.links import Links
from retally.web.rendering import go_to, is_partial, page
from retally.web.sessions import NO_TOKEN, Typed
from retally.web.values import LARGEST, PathId

router = APIRouter(prefix="/audits/{audit_id}/members")

ChosenRole = Annotated[Role, Form()]


def _show(request: Request, access: Access, link: str = "") -> Response:
    workspace, owns = access.workspace, access.is_at_least("owner")
    listed = members.members_of(access)
    owners = members.active_owners(listed)
    return page(
        request,
        "members/card.html" if is_partial(request) else "members/page.html",
        account=people.find(workspace, access.user.id),
        members=listed,
        only_owner=owners[0].id if len(owners) == 1 else None,
        others=members.others(access) if owns else [],
        invitations=invitations.pending(workspace, into_audit=access.audit.id) if owns else [],
        link=link,
    )


@router.get("")
def members_page(request: Request, access: Viewer) -> Response:
    return _show(request, access)


@router.post("")
def set_role(
    request: Request,
    access: Owner,
    user_id: Annotated[int, Form(ge=0, le=LARGEST)],
    role: ChosenRole,
) -> Response:
    members.set_role(access.workspace, access.audit.id, user_id, role)
    if user_id == access.user.id:
        return go_to(request, Links(access.audit.id).page("/settings"))
    return _show(request, access)


@router.post("/{user_id}/remove")
def remove(request: Request, access: Owner, user_id: PathId) -> Response:
    members.set_role(access.workspace, access.audit.id, user_id, None)
    return go_to(request, "/") if user_id == access.user.id else _show(request, access)


@router.post("/invitations", dependencies=NO_TOKEN)
def invite(request: Request, access: Owner, role: ChosenRole, note: Typed = "") -> Response:
    secret = invitations.invite_into(access, note, role)
    return _show(request, access, f"{site_of(request).url}/join/{secret}")


@router.post("/invitations/{invitation_id}/withdraw")
def withdraw(request: Request, access: Owner, invitation_id: PathId) -> Response:
    invitations.withdraw(access.workspace, id=invitation_id, into_audit=access.audit.id)
    return _show(request, access)
