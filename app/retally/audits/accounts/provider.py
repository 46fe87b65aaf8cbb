"""Talking to an OpenID Connect provider. Authlib does the protocol and checks the ID token."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

from retally.errors import ForbiddenError, InputError, UnavailableError

logger = logging.getLogger(__name__)


class Identity(NamedTuple):
    issuer: str
    subject: str
    called: str
    """Only ever a suggestion for a new account's name: at many providers people can choose it."""


@dataclass(frozen=True)
class Provider:
    issuer: str
    client_id: str
    client_secret: str | None = field(default=None, repr=False)
    name: str = "single sign-on"
    admits_everyone: bool = False

    @classmethod
    def from_environment(cls) -> Self | None:
        issuer = os.environ.get("RETALLY_OIDC_ISSUER")
        client_id = os.environ.get("RETALLY_OIDC_CLIENT_ID")
        admit = os.environ.get("RETALLY_OIDC_ADMIT") or "invited"
        if not issuer and not client_id:
            return None
        if not issuer or not client_id:
            raise InputError("Set both RETALLY_OIDC_ISSUER and RETALLY_OIDC_CLIENT_ID, or neither.")
        if not _is_private_channel(issuer):
            raise InputError(f"RETALLY_OIDC_ISSUER is {issuer!r}. Give an https:// address.")
        if admit not in ("invited", "everyone"):
            raise InputError(f"RETALLY_OIDC_ADMIT is {admit!r}. Set it to invited or everyone.")
        secret = os.environ.get("RETALLY_OIDC_CLIENT_SECRET") or None
        name = os.environ.get("RETALLY_OIDC_NAME") or cls.name
        return cls(issuer, client_id, secret, name, admit == "everyone")

    def request(self, callback: str) -> dict[str, str]:
        """The `url` to send a browser to, with its `state`, `nonce` and `code_verifier`."""
        with self._talking():
            return dict(self._client.create_authorization_url(callback))

    def identify(self, callback: str, code: str, nonce: str, verifier: str) -> Identity:
        with self._talking():
            token = self._client.fetch_access_token(callback, code=code, code_verifier=verifier)
            claims = self._client.parse_id_token(token, nonce)
        if not claims or not isinstance(claims["sub"], str) or not claims["sub"]:
            raise ForbiddenError(f"The reply from {self.name} does not say who you are.")
        called = claims.get("name") or claims.get("preferred_username") or claims.get("email")
        return Identity(self.issuer, claims["sub"], str(called or ""))

    @cached_property
    def _client(self) -> Any:
        from authlib.integrations.base_client import BaseApp, OAuth2Mixin, OpenIDMixin
        from authlib.integrations.httpx_client import OAuth2Client

        # Authlib's own client for Starlette keeps its state in a signed cookie, whose key every
        # web process would have to be given.
        class Client(OAuth2Mixin, OpenIDMixin, BaseApp):  # type: ignore[misc]
            client_cls = OAuth2Client

        return Client(
            None,
            client_id=self.client_id,
            client_secret=self.client_secret,
            server_metadata_url=f"{self.issuer.rstrip('/')}/.well-known/openid-configuration",
            issuer=self.issuer,
            client_kwargs={
                "scope": "openid profile email",
                "code_challenge_method": "S256",
                "timeout": 10,
            },
        )

    @contextmanager
    def _talking(self) -> Iterator[None]:
        from authlib.common.errors import AuthlibBaseError
        from httpx2 import HTTPError

        try:
            yield
        except AuthlibBaseError as error:
            logger.warning("A sign-in through %s was refused: %r", self.issuer, str(error))
            raise ForbiddenError(
                f"The reply from {self.name} cannot be accepted. Try again. If it keeps happening, "
                "an admin will find the reason in the server's log."
            ) from error
        except (HTTPError, ValueError, RuntimeError) as error:
            logger.warning("No usable answer from %s: %r", self.issuer, error)
            raise UnavailableError(
                f"Retally gets no usable answer from {self.name}. Try again shortly."
            ) from error


def _is_private_channel(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    if parts.scheme == "http":
        return parts.hostname in ("localhost", "127.0.0.1", "::1")
    return parts.scheme == "https" and bool(parts.hostname)
