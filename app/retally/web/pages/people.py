"""The admins' page: everyone on the server, and the invitations that are out."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from retally.audits.accounts import invitations, passwords, people
from retally.errors import ConflictError
from retally.store.users import User
from retally.web.access import Admin, site_of, workspace_of
from retally.web.rendering import go_to, is_partial, page
from retally.web.sessions import NO_TOKEN, Typed
from retally.web.values import PathId

router = APIRouter(prefix="/admin", dependencies=NO_TOKEN)

Choice = Annotated[bool | None, Form()]


def _show(
    request: Request, admin: User, link: str = "", reset: dict[str, str] | None = None
) -> Response:
    workspace = workspace_of(request)
    everyone = people.everyone(workspace)
    return page(
        request,
        "accounts/people.html" if is_partial(request) else "accounts/admin.html",
        account=people.find(workspace, admin.id),
        people=everyone,
        names={person.id: person.name for person in everyone},
        invitations=invitations.pending(workspace),
        link=link,
        reset=reset,
    )


@router.get("/people")
def people_page(request: Request, admin: Admin) -> Response:
    return _show(request, admin)


@router.post("/people/{user_id}")
def change(
    request: Request,
    admin: Admin,
    user_id: PathId,
    is_admin: Choice = None,
    disabled: Choice = None,
) -> Response:
    people.change(workspace_of(request), user_id, is_admin=is_admin, disabled=disabled)
    return go_to(request, "/") if user_id == admin.id else _show(request, admin)


@router.post("/people/{user_id}/reset")
def reset_password(request: Request, admin: Admin, user_id: PathId) -> Response:
    if user_id == admin.id:
        raise ConflictError("Change your own password on your account page.")
    workspace = workspace_of(request)
    link = f"{site_of(request).url}/reset/{passwords.reset(workspace, user_id)}"
    return _show(request, admin, reset={"name": people.find(workspace, user_id).name, "link": link})


@router.post("/invitations")
def invite(request: Request, admin: Admin, note: Typed = "", as_admin: Choice = None) -> Response:
    secret = invitations.invite(workspace_of(request), admin, note, as_admin=bool(as_admin))
    return _show(request, admin, f"{site_of(request).url}/join/{secret}")


@router.post("/invitations/{invitation_id}/withdraw")
def withdraw(request: Request, admin: Admin, invitation_id: PathId) -> Response:
    invitations.withdraw(workspace_of(request), id=invitation_id)
    return _show(request, admin)
