"""Signing in through a provider. A person is its issuer and subject, never a name or an e-mail."""

import itertools
from datetime import timedelta

import msgspec
from sqlalchemy import Connection

from retally.audits import signin
from retally.audits.accounts import invitations, people
from retally.audits.accounts.provider import Identity, Provider
from retally.audits.workspace import Workspace
from retally.errors import ConflictError, ForbiddenError
from retally.store import attempts, users
from retally.store.columns import now
from retally.store.users import User

HANDSHAKE_LIFETIME = timedelta(minutes=15)


class Purpose(msgspec.Struct, frozen=True):
    """Why a browser went to the provider. With nothing but `then`, it is to sign in."""

    then: str
    """The page to go to afterwards."""
    linking: int | None = None
    """The id of the signed-in person who is linking their account."""
    invitation_id: int | None = None
    name: str = ""
    """The name that the invited person chose."""


class _Handshake(msgspec.Struct):
    purpose: Purpose
    state: str
    nonce: str
    code_verifier: str


def begin(
    workspace: Workspace, provider: Provider, callback: str, purpose: Purpose
) -> tuple[str, str]:
    """The address to send the browser to, and a secret that it must come back with."""
    if purpose.invitation_id:
        with workspace.db.read() as connection:
            people.free_name(connection, purpose.name)
    request, secret = provider.request(callback), signin.new_secret()
    handshake = _Handshake(purpose, request["state"], request["nonce"], request["code_verifier"])
    with workspace.db.write() as connection:
        attempts.add_handshake(
            connection,
            signin.digest(secret),
            msgspec.to_builtins(handshake),
            now() + HANDSHAKE_LIFETIME,
        )
    return request["url"], secret


def finish(
    workspace: Workspace,
    provider: Provider,
    callback: str,
    *,
    secret: str,
    state: str,
    code: str,
    visitor: User | None,
) -> tuple[str, str]:
    """Returns a session's secret, and the page to go to."""
    with workspace.db.write() as connection:
        kept = attempts.take_handshake(connection, signin.digest(secret))
    handshake = msgspec.convert(kept, _Handshake) if kept else None
    if handshake is None or handshake.state != state:
        raise ForbiddenError("This sign-in took too long, or began in another browser. Try again.")
    if not code:
        raise ForbiddenError(f"Signing in with {provider.name} was cancelled or refused there.")
    purpose = handshake.purpose
    if purpose.linking and not (visitor and visitor.id == purpose.linking):
        raise ForbiddenError("You were signed out meanwhile. Sign in, and link the account again.")
    identity = provider.identify(callback, code, handshake.nonce, handshake.code_verifier)
    with workspace.db.write() as connection:
        users.lock(connection)
        user = _person(connection, provider, identity, purpose)
        users.set_identity(connection, user.id, identity.issuer, identity.subject)
        users.remove_credentials(connection, user.id, "link")
        return signin.new_session(connection, user), purpose.then


def _person(
    connection: Connection, provider: Provider, identity: Identity, purpose: Purpose
) -> User:
    known = users.identified_as(connection, identity.issuer, identity.subject)
    if purpose.linking:
        if known and known.id != purpose.linking:
            raise ConflictError(f"That account at {provider.name} belongs to someone else here.")
        return people.existing(connection, purpose.linking)
    if known and known.disabled:
        raise ForbiddenError("Your account here is disabled. Ask an admin.")
    if known and purpose.invitation_id:
        raise ConflictError("You already have an account. Sign in, then open the invitation again.")
    if known:
        return known
    if purpose.invitation_id:
        return invitations.admit(connection, purpose.invitation_id, purpose.name)
    if provider.admits_everyone:
        return users.add(connection, _unused_name(connection, identity.called), is_admin=False)
    raise ForbiddenError(
        f"No account here is linked to yours at {provider.name}. Ask an admin for an invitation. "
        "If you have a password, sign in with it, and link the two on your account page."
    )


def _unused_name(connection: Connection, called: str) -> str:
    visible = "".join(filter(str.isprintable, called))[: people.LONGEST_NAME - 8]
    stem = " ".join(visible.split()) or "newcomer"
    names = itertools.chain([stem], (f"{stem} {number}" for number in itertools.count(2)))
    return next(name for name in names if not users.ever_named(connection, name))


def unlink(workspace: Workspace, user: User) -> None:
    with workspace.db.write() as connection:
        users.lock(connection)
        if not people.existing(connection, user.id).has_password:
            raise ConflictError("Set a password first, or you could not sign in again.")
        users.remove_identity(connection, user.id)
