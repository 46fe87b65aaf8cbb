"""What the pages of accounts share: the session's cookie, and the way back after signing in."""

import re
from datetime import timedelta
from typing import Annotated

from fastapi import Depends, Form, Request, Response

from retally.audits import signin
from retally.errors import ForbiddenError
from retally.web.access import site_of, token_of, workspace_of

Typed = Annotated[str, Form()]

# Browsers read a backslash as a slash, and skip tabs and line breaks.
_OWN_PATH = re.compile(r"/(?!/)[^\\\x00-\x1f\x7f]{0,8000}")


def own_path(wanted: str) -> str:
    """`wanted` if it can only lead to this server, or else the start page."""
    return wanted if _OWN_PATH.fullmatch(wanted) else "/"


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""


def set_cookie(
    request: Request, response: Response, name: str, value: str, lifetime: timedelta
) -> Response:
    seconds, secure = int(lifetime.total_seconds()), site_of(request).is_secure
    response.set_cookie(name, value, seconds, secure=secure, httponly=True, samesite="lax")
    return response


def with_session(request: Request, response: Response, session: str | None) -> Response:
    """Put a new session, or none, in place of the one that this browser has."""
    name = site_of(request).cookie
    if former := request.cookies.get(name):
        signin.end_session(workspace_of(request), former)
    lifetime = signin.SESSION_LIFETIME if session else timedelta()
    return set_cookie(request, response, name, session or "", lifetime)


def _refuse_token(request: Request) -> None:
    if token_of(request) is not None:
        raise ForbiddenError("An API token cannot do this. Sign in with a browser.")


NO_TOKEN = [Depends(_refuse_token)]
"""For the `dependencies` of routes that make a way to sign in, which would outlive the token."""
