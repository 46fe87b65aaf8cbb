"""Sessions, the one-time links that start them, and finding out whose a secret is."""

import secrets
from datetime import timedelta
from hashlib import sha256

from sqlalchemy import Connection

from retally.audits.workspace import Workspace
from retally.outputs import to_bytes
from retally.store import users
from retally.store.columns import now
from retally.store.users import CredentialKind, User

LINK_LIFETIME = timedelta(days=1)
SHORT_LINK_LIFETIME = timedelta(minutes=30)
SESSION_LIFETIME = timedelta(days=30)


def owner(workspace: Workspace) -> User:
    """The server's first admin, who is created at the first start."""
    with workspace.db.write() as connection:
        users.lock(connection)
        return users.first_admin(connection) or users.add(connection, "owner", is_admin=True)


def new_link(workspace: Workspace, user: User, lifetime: timedelta = LINK_LIFETIME) -> str:
    with workspace.db.write() as connection:
        return issue(connection, user, "link", lifetime)


def link_at_start(workspace: Workspace, *, shared: bool) -> str | None:
    """The secret of the link that a starting server prints, if it should print one.

    Whoever reads the link becomes an admin, and what a shared server prints goes to its logs. So
    such a server prints one only until it has been set up.
    """
    first = owner(workspace)
    with workspace.db.read() as connection:
        people = users.everyone(connection)
    signs = len(people) > 1, any(person.is_admin and person.can_sign_in for person in people)
    if any(signs) if shared else all(signs):
        return None
    return new_link(workspace, first, SHORT_LINK_LIFETIME if shared else LINK_LIFETIME)


def use_link(workspace: Workspace, secret: str) -> str | None:
    """Trade a link's secret for a session's. None if the link is unknown, used or too old."""
    with workspace.db.write() as connection:
        user = users.holder(connection, "link", digest(secret))
        if user is None or not users.remove_credential(connection, sha256=digest(secret)):
            return None
        return new_session(connection, user)


def new_session(connection: Connection, user: User) -> str:
    return issue(connection, user, "session", SESSION_LIFETIME)


def end_session(workspace: Workspace, secret: str) -> None:
    with workspace.db.write() as connection:
        users.remove_credential(connection, kind="session", sha256=digest(secret))


def identify(workspace: Workspace, kind: CredentialKind, secret: str) -> User | None:
    with workspace.db.read() as connection:
        return users.holder(connection, kind, digest(secret))


def issue(connection: Connection, user: User, kind: CredentialKind, lifetime: timedelta) -> str:
    secret = new_secret()
    users.add_credential(connection, user.id, kind, digest(secret), now() + lifetime)
    return secret


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def digest(secret: str) -> bytes:
    """A quick hash is enough for secrets of 256 random bits."""
    return sha256(to_bytes(secret)).digest()
