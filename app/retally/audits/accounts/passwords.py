"""Passwords: signing in with one, changing it, and setting a new one through a reset link."""

import threading
import unicodedata
from datetime import timedelta

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import Connection

from retally.audits import signin
from retally.audits.accounts import people, throttle
from retally.audits.workspace import Workspace
from retally.errors import InputError, NotFoundError
from retally.outputs import to_bytes
from retally.store import invitations, users
from retally.store.users import User

SHORTEST = 12
LONGEST = 1000
RESET_LIFETIME = timedelta(days=1)

_hasher = PasswordHasher()
# Each hash takes 64 MB, and anyone can ask for one.
_hashing = threading.Semaphore(2)


def new_hash(password: str, name: str) -> str:
    if not SHORTEST <= len(password) <= LONGEST:
        raise InputError(
            f"A password needs {SHORTEST} to {LONGEST:,} characters. A few unrelated words do well."
        )
    if len(set(password)) < 5 or users.fold(password) == users.fold(name):
        raise InputError("That password is too easy to guess. A few unrelated words do well.")
    with _hashing:
        return _hasher.hash(_normal(password))


def sign_in(workspace: Workspace, name: str, password: str, address: str) -> str:
    """Returns a session's secret. A refusal is the same whether or not the name exists."""
    name, wrong = name.strip()[:LONGEST], InputError("The name or the password is wrong.")
    throttle.count_try(workspace, name, address)
    with workspace.db.read() as connection:
        account = people.now_named(connection, name)
        stored = users.password_hash(connection, account.id if account else 0)
    if not _matches(stored, password) or account is None:
        raise wrong
    with workspace.db.write() as connection:
        if not _still(connection, account, stored):
            raise wrong
        throttle.forgive(connection, name, address)
        return signin.new_session(connection, account)


def change(workspace: Workspace, user: User, current: str, new: str, address: str) -> str:
    """End all of a person's sessions, and return the secret of a new one."""
    wrong = InputError("That is not your current password.")
    hashed = new_hash(new, user.name)
    with workspace.db.read() as connection:
        stored = users.password_hash(connection, user.id)
    if stored is not None:
        throttle.count_try(workspace, user.name, address)
        if not _matches(stored, current):
            raise wrong
    with workspace.db.write() as connection:
        if not _still(connection, user, stored):
            raise wrong
        return _replace(connection, user, hashed)


def reset(workspace: Workspace, user_id: int) -> str:
    """Shut every way into an account, and return the secret of a link that sets a new password."""
    with workspace.db.write() as connection:
        users.lock(connection)
        account = people.enabled(people.existing(connection, user_id))
        users.change(connection, user_id, password_hash=None)
        users.remove_identity(connection, user_id)
        users.remove_credentials(connection, user_id, "link", "reset", "session", "token")
        invitations.remove(connection, inviter_id=user_id)
        return signin.issue(connection, account, "reset", RESET_LIFETIME)


def whose_reset(workspace: Workspace, secret: str) -> User:
    """Looking does not use the link up: chat and mail programs open links to preview them."""
    with workspace.db.read() as connection:
        return _holder(connection, secret)


def use_reset(workspace: Workspace, secret: str, password: str) -> str:
    """Returns a session's secret."""
    hashed = new_hash(password, whose_reset(workspace, secret).name)
    with workspace.db.write() as connection:
        users.lock(connection)
        return _replace(connection, _holder(connection, secret), hashed)


def _holder(connection: Connection, secret: str) -> User:
    user = users.holder(connection, "reset", signin.digest(secret))
    if user is None:
        raise NotFoundError("This link has been used, or is too old. Ask an admin for another.")
    return user


def _replace(connection: Connection, user: User, hashed: str) -> str:
    users.change(connection, user.id, password_hash=hashed)
    users.remove_credentials(connection, user.id, "link", "reset", "session")
    throttle.forgive(connection, user.name)
    return signin.new_session(connection, user)


def _still(connection: Connection, user: User, stored: str | None) -> bool:
    """Checking a password takes a while, in which it may have been reset."""
    users.lock(connection)
    return users.password_hash(connection, user.id) == stored


def _matches(stored: str | None, password: str) -> bool:
    typed = _normal(password[: LONGEST + 1])
    with _hashing:
        if stored is None:
            # Takes as long as a real check, so that the time does not tell which names exist.
            _hasher.hash(typed)
            return False
        try:
            return _hasher.verify(stored, typed)
        except VerificationError:
            return False


def _normal(password: str) -> bytes:
    # Keyboards differ in how they compose an accented letter.
    return to_bytes(unicodedata.normalize("NFKC", password))
