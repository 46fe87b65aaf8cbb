"""Signing in through an OpenID Connect provider."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from retally.audits.accounts import single_signon
from retally.web.access import Anyone, workspace_of
from retally.web.rendering import go_to
from retally.web.sessions import own_path, with_session
from retally.web.visits import CALLBACK, handshake_cookie, provider_of, visit_provider

router = APIRouter()


@router.post("/oidc/signin")
def begin(request: Request, _: Anyone, then: Annotated[str, Form(alias="next")] = "/") -> Response:
    return visit_provider(request, single_signon.Purpose(own_path(then)))


@router.get(CALLBACK)
def finish(request: Request, user: Anyone, state: str = "", code: str = "") -> Response:
    session, then = single_signon.finish(
        workspace_of(request),
        *provider_of(request),
        secret=request.cookies.get(handshake_cookie(request), ""),
        state=state,
        code=code,
        visitor=user,
    )
    return with_session(request, go_to(request, then), session)
