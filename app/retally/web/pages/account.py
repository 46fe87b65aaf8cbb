"""A person's own account: name, password, single sign-on and API tokens."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response

from retally.audits.access import open_audit
from retally.audits.accounts import members, passwords, people, single_signon, tokens
from retally.store.users import User
from retally.web.access import SignedIn, site_of, workspace_of
from retally.web.rendering import go_to, page
from retally.web.sessions import NO_TOKEN, Typed, address_of, with_session
from retally.web.values import LARGEST, PathId
from retally.web.visits import visit_provider

router = APIRouter(prefix="/account", dependencies=NO_TOKEN)


def _show(request: Request, user: User, template: str, **more: Any) -> Response:
    workspace, site = workspace_of(request), site_of(request)
    return page(
        request,
        f"accounts/{template}.html",
        account=people.find(workspace, user.id),
        tokens=tokens.tokens_of(workspace, user),
        provider=site.provider,
        server=site.url,
        **more,
    )


@router.get("")
def account_page(request: Request, user: SignedIn) -> Response:
    return _show(request, user, "account")


@router.post("/name")
def rename(request: Request, user: SignedIn, name: Typed = "") -> Response:
    people.rename(workspace_of(request), user, name)
    return go_to(request, "/account")


@router.post("/password")
def change_password(
    request: Request, user: SignedIn, current: Typed = "", password: Typed = ""
) -> Response:
    session = passwords.change(workspace_of(request), user, current, password, address_of(request))
    return with_session(request, _show(request, user, "password", changed=True), session)


@router.post("/link")
def link(request: Request, user: SignedIn) -> Response:
    return visit_provider(request, single_signon.Purpose("/account", linking=user.id))


@router.post("/unlink")
def unlink(request: Request, user: SignedIn) -> Response:
    single_signon.unlink(workspace_of(request), user)
    return go_to(request, "/account")


@router.post("/tokens")
def create_token(
    request: Request,
    user: SignedIn,
    label: Typed = "",
    days: Annotated[int, Form(ge=0, le=tokens.MOST_DAYS)] = 365,
) -> Response:
    created = tokens.create(workspace_of(request), user, label, days)
    return _show(request, user, "tokens", created=created)


@router.post("/tokens/{token_id}/revoke")
def revoke_token(request: Request, user: SignedIn, token_id: PathId) -> Response:
    tokens.revoke(workspace_of(request), user, token_id)
    return _show(request, user, "tokens")


@router.post("/leave")
def leave_audit(
    request: Request, user: SignedIn, audit: Annotated[int, Form(ge=0, le=LARGEST)]
) -> Response:
    members.leave(open_audit(workspace_of(request), user, audit, "viewer"))
    return go_to(request, "/")
