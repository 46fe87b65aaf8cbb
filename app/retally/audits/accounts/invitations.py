"""Invitation links. Each lets one person make an account, and may lead straight into an audit.

Only admins invite. Anyone can own an audit, so an owner who could would be able to let in anyone.
"""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Connection

from retally.audits import signin
from retally.audits.access import Access
from retally.audits.accounts import passwords, people
from retally.audits.workspace import Workspace
from retally.errors import ConflictError, ForbiddenError, NotFoundError
from retally.store import audits, invitations, users
from retally.store.audits import Audit, Role
from retally.store.columns import now
from retally.store.invitations import Invitation
from retally.store.users import User

LIFETIME = timedelta(days=7)


@dataclass(frozen=True)
class Offer:
    invitation: Invitation
    inviter: User | None
    audit: Audit | None


def invite(workspace: Workspace, inviter: User | None, note: str, *, as_admin: bool = False) -> str:
    """Returns the link's secret. The command line has no `inviter`."""
    return _add(workspace, inviter, note, as_admin=as_admin)


def invite_into(access: Access, note: str, role: Role) -> str:
    into = {"into_audit": access.audit.id, "role": role}
    return _add(access.workspace, access.user, note, as_admin=False, **into)


def _add(workspace: Workspace, inviter: User | None, note: str, **terms: object) -> str:
    secret = signin.new_secret()
    with workspace.db.write() as connection:
        users.lock(connection)
        account = people.existing(connection, inviter.id) if inviter else None
        if account and not account.is_admin:
            raise ForbiddenError("Only an admin may bring a new person to this server.")
        if account and not account.can_sign_in:
            raise ConflictError(
                "Set a password on your account page first. Once others are here, Retally stops "
                "printing a sign-in link."
            )
        invitations.add(
            connection,
            sha256=signin.digest(secret),
            note=people.checked_label(note),
            inviter_id=inviter and inviter.id,
            expires_at=now() + LIFETIME,
            **terms,
        )
    return secret


def pending(workspace: Workspace, **which: int) -> list[Invitation]:
    with workspace.db.read() as connection:
        return invitations.pending(connection, **which)


def withdraw(workspace: Workspace, **which: int) -> None:
    with workspace.db.write() as connection:
        if not invitations.remove(connection, **which):
            raise NotFoundError("There is no such invitation. It may just have been used.")


def offer_of(workspace: Workspace, secret: str) -> Offer:
    """Looking does not use the link up: chat and mail programs open links to preview them."""
    with workspace.db.read() as connection:
        return _offer(connection, sha256=signin.digest(secret))


def join(workspace: Workspace, offer: Offer, name: str, password: str) -> str:
    """Make the invited person's account, and return a session's secret."""
    hashed = passwords.new_hash(password, name)
    with workspace.db.write() as connection:
        users.lock(connection)
        user = admit(connection, offer.invitation.id, name)
        users.change(connection, user.id, password_hash=hashed)
        return signin.new_session(connection, user)


def admit(connection: Connection, invitation_id: int, name: str) -> User:
    """Use an invitation up on a new account. Accounts must be locked."""
    invitation = _offer(connection, id=invitation_id).invitation
    user = users.add(connection, people.free_name(connection, name), is_admin=invitation.as_admin)
    _use(connection, invitation, user)
    return user


def accept(workspace: Workspace, offer: Offer, user: User) -> None:
    """Follow an invitation into its audit with an account that already exists."""
    with workspace.db.write() as connection:
        users.lock(connection)
        invitation = _offer(connection, id=offer.invitation.id).invitation
        if not _adds_to(connection, invitation, user):
            raise ConflictError("You already have all that this invitation gives. Pass it on.")
        _use(connection, invitation, user)


def is_of_use_to(workspace: Workspace, offer: Offer, user: User) -> bool:
    with workspace.db.read() as connection:
        return _adds_to(connection, offer.invitation, user)


def _adds_to(connection: Connection, invitation: Invitation, user: User) -> bool:
    audit_id = invitation.into_audit
    return audit_id is not None and not audits.of_user(connection, user.id, audit_id)


def _use(connection: Connection, invitation: Invitation, user: User) -> None:
    if not invitations.remove(connection, id=invitation.id):
        raise _gone()
    if invitation.into_audit and invitation.role:
        audits.set_role(connection, invitation.into_audit, user.id, invitation.role)


def _offer(connection: Connection, **which: object) -> Offer:
    for found in invitations.pending(connection, **which):
        audit = audits.get(connection, found.into_audit) if found.into_audit else None
        inviter = users.get(connection, found.inviter_id) if found.inviter_id else None
        if not (audit and audit.deleted):
            return Offer(found, inviter, audit)
    raise _gone()


def _gone() -> NotFoundError:
    return NotFoundError(
        "This invitation has been used or withdrawn, or is too old. Ask for another."
    )
