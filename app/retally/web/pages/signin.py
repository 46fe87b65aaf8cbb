"""Signing in."""

from fastapi import APIRouter, Request, Response

from retally.audits import signin
from retally.web.access import Anyone, site_of, workspace_of
from retally.web.rendering import go_to, page

router = APIRouter()


@router.get("/signin")
def signin_page(request: Request, user: Anyone) -> Response:
    return go_to(request, "/") if user else page(request, "signin.html", status=401, expired=False)


@router.get("/signin/{secret}")
def use_link(request: Request, user: Anyone, secret: str) -> Response:
    session = signin.use_link(workspace_of(request), secret)
    if session is None:
        return (
            go_to(request, "/") if user else page(request, "signin.html", status=401, expired=True)
        )
    site, response = site_of(request), go_to(request, "/")
    lifetime = int(signin.SESSION_LIFETIME.total_seconds())
    response.set_cookie(site.cookie, session, lifetime, secure=site.is_secure, httponly=True)
    return response
