"""Signing in by a one-time link, and the sessions that follow from it."""

import secrets
from datetime import timedelta
from hashlib import sha256

from retally.audits.workspace import Workspace
from retally.outputs import to_bytes
from retally.store import users
from retally.store.columns import now
from retally.store.users import CredentialKind, User

LINK_LIFETIME = timedelta(days=1)
SESSION_LIFETIME = timedelta(days=30)


def owner(workspace: Workspace) -> User:
    """The server's first admin, who is created at the first start."""
    with workspace.db.write() as connection:
        return users.first_admin(connection) or users.add(connection, "owner", is_admin=True)


def new_link(workspace: Workspace, user: User) -> str:
    return _issue(workspace, user, "link", LINK_LIFETIME)


def use_link(workspace: Workspace, secret: str) -> str | None:
    """Trade a link's secret for a session's. None if the link is unknown, used or too old."""
    with workspace.db.write() as connection:
        user = users.holder(connection, "link", _hash(secret))
        if user is None or not users.remove_credential(connection, sha256=_hash(secret)):
            return None
    return _issue(workspace, user, "session", SESSION_LIFETIME)


def identify(workspace: Workspace, kind: CredentialKind, secret: str) -> User | None:
    with workspace.db.read() as connection:
        return users.holder(connection, kind, _hash(secret))


def _issue(workspace: Workspace, user: User, kind: CredentialKind, lifetime: timedelta) -> str:
    secret = secrets.token_urlsafe(32)
    with workspace.db.write() as connection:
        users.add_credential(connection, user.id, kind, _hash(secret), now() + lifetime)
    return secret


def _hash(secret: str) -> bytes:
    return sha256(to_bytes(secret)).digest()
