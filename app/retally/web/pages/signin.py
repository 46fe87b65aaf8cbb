"""Signing in and out, and choosing a new password after a reset."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response

from retally.audits import signin
from retally.audits.accounts import passwords
from retally.audits.accounts.throttle import ThrottledError
from retally.errors import InputError
from retally.web.access import Anyone, site_of, workspace_of
from retally.web.rendering import go_to, page
from retally.web.sessions import Typed, address_of, own_path, with_session

router = APIRouter()


def _form(
    request: Request, status: int = 200, then: str = "/", name: str = "", error: str = ""
) -> Response:
    typed = {"then": own_path(then), "name": name, "error": error}
    return page(request, "signin.html", status=status, provider=site_of(request).provider, **typed)


@router.get("/signin")
def signin_page(
    request: Request, user: Anyone, then: Annotated[str, Query(alias="next")] = "/"
) -> Response:
    return go_to(request, own_path(then)) if user else _form(request, then=then)


@router.post("/signin")
def sign_in(
    request: Request,
    _: Anyone,
    name: Typed = "",
    password: Typed = "",
    then: Annotated[str, Form(alias="next")] = "/",
) -> Response:
    try:
        session = passwords.sign_in(workspace_of(request), name, password, address_of(request))
    except (InputError, ThrottledError) as error:
        status = 429 if isinstance(error, ThrottledError) else 400
        return _form(request, status, then, name, str(error))
    return with_session(request, go_to(request, own_path(then)), session)


@router.get("/signin/{secret}")
def use_link(request: Request, user: Anyone, secret: str) -> Response:
    if session := signin.use_link(workspace_of(request), secret):
        return with_session(request, go_to(request, "/"), session)
    if user:
        return go_to(request, "/")
    return _form(request, 401, error="That link no longer works. A link signs you in once.")


@router.post("/signout")
def sign_out(request: Request, _: Anyone) -> Response:
    return with_session(request, go_to(request, "/signin"), None)


def _reset_form(request: Request, secret: str, error: str = "") -> Response:
    person = passwords.whose_reset(workspace_of(request), secret)
    status = 400 if error else 200
    return page(request, "accounts/reset.html", status=status, person=person, error=error)


@router.get("/reset/{secret}")
def reset_page(request: Request, _: Anyone, secret: str) -> Response:
    return _reset_form(request, secret)


@router.post("/reset/{secret}")
def use_reset(request: Request, _: Anyone, secret: str, password: Typed = "") -> Response:
    try:
        session = passwords.use_reset(workspace_of(request), secret, password)
    except InputError as error:
        return _reset_form(request, secret, str(error))
    return with_session(request, go_to(request, "/"), session)
