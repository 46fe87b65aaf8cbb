"""API tokens. Each acts as the person who made it, and is shown only then."""

from contextlib import suppress
from datetime import timedelta

from sqlalchemy.exc import OperationalError

from retally.audits import signin
from retally.audits.accounts.people import checked_label
from retally.audits.workspace import Workspace
from retally.errors import InputError, NotFoundError
from retally.store import users
from retally.store.columns import now
from retally.store.users import Token, User

# Lets a scanner for leaked secrets recognise one.
PREFIX = "retally_"
MOST_DAYS = 3650
_USE_NOTED_EVERY = timedelta(minutes=10)


def create(workspace: Workspace, user: User, label: str, days: int | None) -> str:
    """With no `days`, the token lasts until it is revoked."""
    if not (label := checked_label(label)):
        raise InputError("Say what the token is for, so that you know later which one to revoke.")
    secret = PREFIX + signin.new_secret()
    expires_at = now() + timedelta(days) if days else None
    with workspace.db.write() as connection:
        users.add_credential(connection, user.id, "token", signin.digest(secret), expires_at, label)
    return secret


def tokens_of(workspace: Workspace, user: User) -> list[Token]:
    with workspace.db.read() as connection:
        return users.tokens_of(connection, user.id)


def revoke(workspace: Workspace, user: User, token_id: int) -> None:
    with workspace.db.write() as connection:
        if not users.remove_credential(connection, id=token_id, user_id=user.id, kind="token"):
            raise NotFoundError(f"You have no token {token_id}.")


def identify(workspace: Workspace, secret: str) -> User | None:
    key = signin.digest(secret)
    with workspace.db.read() as connection:
        user, used_at = users.holder(connection, "token", key), users.last_use(connection, key)
    if user and (used_at is None or now() - used_at > _USE_NOTED_EVERY):
        # On a full disk, reading should still work.
        with suppress(OperationalError), workspace.db.write() as connection:
            users.note_use(connection, key)
    return user
