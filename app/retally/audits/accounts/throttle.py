"""Slows the guessing of passwords. The tries are in the database, so all processes share them."""

import math
from datetime import timedelta

from sqlalchemy import Connection

from retally.audits.signin import digest
from retally.audits.workspace import Workspace
from retally.errors import ForbiddenError
from retally.store import attempts, users
from retally.store.columns import now

WINDOW = timedelta(minutes=15)
# The first is far below the second, so that one machine cannot lock a person out.
TRIES_AT_NAME_FROM_ADDRESS = 5
TRIES_AT_NAME = 30
TRIES_FROM_ADDRESS = 50


class ThrottledError(ForbiddenError):
    pass


def count_try(workspace: Workspace, name: str, address: str) -> None:
    """Call it before checking a password, so that guesses sent all at once count too.

    A name that nobody has is treated like any other.
    """
    who, where = _key(name), digest(address)
    with workspace.db.write() as connection:
        users.lock(connection)
        oldest = [
            attempts.nth_latest(connection, TRIES_AT_NAME_FROM_ADDRESS, name=who, address=where),
            attempts.nth_latest(connection, TRIES_AT_NAME, name=who),
            attempts.nth_latest(connection, TRIES_FROM_ADDRESS, address=where),
        ]
        wait = max((moment + WINDOW - now() for moment in oldest if moment), default=timedelta())
        if wait > timedelta():
            minutes = math.ceil(wait / timedelta(minutes=1))
            raise ThrottledError(f"Too many wrong passwords. Try again in {minutes} min.")
        attempts.add(connection, who, where, now() - WINDOW)


def forgive(connection: Connection, name: str, address: str | None = None) -> None:
    """Forget the tries at a name: those from one address, or all."""
    where = {} if address is None else {"address": digest(address)}
    attempts.forget(connection, name=_key(name), **where)


def _key(name: str) -> bytes:
    return digest(users.fold(name))
