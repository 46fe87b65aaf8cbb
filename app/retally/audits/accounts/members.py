"""Who belongs to an audit, and in which role."""

from retally.audits.access import Access
from retally.audits.accounts import people
from retally.audits.workspace import Workspace
from retally.errors import ConflictError, NotFoundError
from retally.store import audits, invitations
from retally.store.audits import Member, Role
from retally.store.users import Account


def members_of(access: Access) -> list[Member]:
    with access.workspace.db.read() as connection:
        return audits.members(connection, access.audit.id)


def active_owners(members: list[Member]) -> list[Member]:
    return [member for member in members if member.role == "owner" and not member.disabled]


def others(access: Access) -> list[Account]:
    """The people who could be added."""
    inside = {member.id for member in members_of(access)}
    return [p for p in people.everyone(access.workspace) if not p.disabled and p.id not in inside]


def leave(access: Access) -> None:
    set_role(access.workspace, access.audit.id, access.user.id, None)


def set_role(workspace: Workspace, audit_id: int, user_id: int, role: Role | None) -> None:
    """Add someone, change their role, or with None remove them. An owner always remains."""
    with workspace.db.write() as connection:
        audits.lock(connection, audit_id)
        audit, person = audits.get(connection, audit_id), people.existing(connection, user_id)
        if audit is None or audit.deleted:
            raise NotFoundError(f"There is no audit {audit_id}.")
        roles = {member.id: member.role for member in audits.members(connection, audit_id)}
        if role is None:
            if user_id not in roles:
                raise NotFoundError(f"{person.name} does not belong to this audit.")
            audits.remove_member(connection, audit_id, user_id)
        else:
            if user_id not in roles:
                people.enabled(person)
            audits.set_role(connection, audit_id, user_id, role)
        if roles.get(user_id) == "owner" and role != "owner":
            if not active_owners(audits.members(connection, audit_id)):
                raise ConflictError(
                    f"{person.name} is this audit's last owner. Make someone else an owner first."
                )
            invitations.remove(connection, into_audit=audit_id, inviter_id=user_id)
