"""The access rules. Every route takes exactly one of the annotated types at the end."""

from typing import Annotated

from fastapi import Depends, Request

from retally.audits import signin
from retally.audits.access import Access, open_audit
from retally.audits.accounts import tokens
from retally.audits.workspace import Workspace
from retally.errors import ForbiddenError, RetallyError
from retally.store.audits import Role
from retally.store.users import User
from retally.web.site import Site
from retally.web.values import PathId


class SignInNeededError(RetallyError):
    pass


def workspace_of(request: Request) -> Workspace:
    workspace: Workspace = request.app.state.workspace
    return workspace


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


def token_of(request: Request) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def anyone(request: Request) -> User | None:
    user = None
    if (token := token_of(request)) is not None:
        user = tokens.identify(workspace_of(request), token)
    elif secret := request.cookies.get(site_of(request).cookie):
        user = signin.identify(workspace_of(request), "session", secret)
    request.state.user = user
    return user


def signed_in(request: Request) -> User:
    user = anyone(request)
    if user is None:
        raise SignInNeededError("Sign in first, or send an API token as a bearer token.")
    return user


def admin(request: Request) -> User:
    user = signed_in(request)
    if not user.is_admin:
        raise ForbiddenError("Only an admin of this server may do this.")
    return user


class InAudit:
    def __init__(self, role: Role) -> None:
        self.role = role

    def __call__(self, request: Request, audit_id: PathId) -> Access:
        access = open_audit(workspace_of(request), signed_in(request), audit_id, self.role)
        request.state.access = access
        return access


Anyone = Annotated[User | None, Depends(anyone)]
SignedIn = Annotated[User, Depends(signed_in)]
Admin = Annotated[User, Depends(admin)]
Viewer = Annotated[Access, Depends(InAudit("viewer"))]
Member = Annotated[Access, Depends(InAudit("member"))]
Owner = Annotated[Access, Depends(InAudit("owner"))]
