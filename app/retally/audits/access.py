"""Who may do what to an audit."""

from dataclasses import dataclass
from typing import get_args

from retally.audits.workspace import Workspace
from retally.errors import ForbiddenError, NotFoundError
from retally.store import audits
from retally.store.audits import Audit, Role
from retally.store.users import User

ROLES: tuple[Role, ...] = get_args(Role)


@dataclass(frozen=True)
class Access:
    """One person's way into one audit. Functions that take it trust that it was checked."""

    workspace: Workspace
    user: User
    audit: Audit
    role: Role

    def is_at_least(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


def open_audit(workspace: Workspace, user: User, audit_id: int, needed: Role) -> Access:
    """Load an audit and check membership in one step. To an outsider it looks missing."""
    with workspace.db.read() as connection:
        found = audits.of_user(connection, user.id, audit_id)
    if not found:
        raise NotFoundError(f"There is no audit {audit_id}.")
    access = Access(workspace, user, *found[0])
    if not access.is_at_least(needed):
        raise ForbiddenError(
            f"This needs the role {needed}, and yours in this audit is {access.role}. "
            "Ask one of its owners."
        )
    return access
