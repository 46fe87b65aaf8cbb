"""Sending a browser to the OpenID Connect provider."""

from fastapi import Request, Response

from retally.audits.accounts import single_signon
from retally.audits.accounts.provider import Provider
from retally.errors import NotFoundError
from retally.web.access import site_of, workspace_of
from retally.web.rendering import page
from retally.web.sessions import set_cookie

CALLBACK = "/oidc/callback"


def provider_of(request: Request) -> tuple[Provider, str]:
    """The provider, and the address to which it sends people back."""
    site = site_of(request)
    if site.provider is None:
        raise NotFoundError("This server has no single sign-on.")
    return site.provider, site.url + CALLBACK


def handshake_cookie(request: Request) -> str:
    return f"{site_of(request).cookie}_handshake"


def visit_provider(request: Request, purpose: single_signon.Purpose) -> Response:
    provider, callback = provider_of(request)
    url, secret = single_signon.begin(workspace_of(request), provider, callback, purpose)
    # Not a redirect: the Content-Security-Policy lets no form lead to another site.
    response = page(request, "accounts/leaving.html", provider=provider, url=url)
    lifetime = single_signon.HANDSHAKE_LIFETIME
    return set_cookie(request, response, handshake_cookie(request), secret, lifetime)
