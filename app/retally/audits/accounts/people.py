"""Accounts: their names, who is an admin, and who is disabled."""

from sqlalchemy import Connection

from retally.audits.workspace import Workspace
from retally.errors import ConflictError, InputError, NotFoundError
from retally.store import invitations, review, users
from retally.store.users import Account, User

LONGEST_NAME = 64
LONGEST_LABEL = 100


def everyone(workspace: Workspace) -> list[Account]:
    """By name, with the disabled last."""
    with workspace.db.read() as connection:
        return users.everyone(connection)


def find(workspace: Workspace, user_id: int) -> Account:
    with workspace.db.read() as connection:
        return existing(connection, user_id)


def existing(connection: Connection, user_id: int) -> Account:
    account = users.get(connection, user_id)
    if account is None:
        raise NotFoundError(f"This server has no person {user_id}.")
    return account


def enabled(account: Account) -> Account:
    if account.disabled:
        raise ConflictError(f"{account.name} is disabled. An admin can enable the account.")
    return account


def now_named(connection: Connection, name: str) -> Account | None:
    account = users.ever_named(connection, name)
    return account if account and users.fold(account.name) == users.fold(name) else None


def named(workspace: Workspace, name: str) -> Account:
    with workspace.db.read() as connection:
        account = now_named(connection, name)
    if account is None:
        raise NotFoundError(f"Nobody here is called {name!r}. `retally user list` shows who is.")
    return account


def free_name(connection: Connection, name: str, user: User | None = None) -> str:
    """The name as it is stored, if `user` may take it. Accounts must be locked."""
    name = " ".join(name.split())
    if not 0 < len(name) <= LONGEST_NAME or not name.isprintable():
        raise InputError(f"Choose a name of 1 to {LONGEST_NAME} visible characters.")
    if name.endswith(review.FROM_EXPORT):
        raise InputError("That ending marks the people of an opened export. Choose another name.")
    holder = users.ever_named(connection, name)
    if holder and not (user and user.id == holder.id):
        raise ConflictError(f"Someone here is called {name}, or once was. Choose another name.")
    return name


def checked_label(label: str) -> str:
    """What someone calls a token or an invitation."""
    if len(label.strip()) > LONGEST_LABEL:
        raise InputError(f"Keep the description to {LONGEST_LABEL} characters.")
    return label.strip()


def rename(workspace: Workspace, user: User, name: str) -> None:
    """Ledgers keep the former name, since their entries never change. Reviews follow."""
    with workspace.db.write() as connection:
        users.lock(connection)
        former, name = existing(connection, user.id).name, free_name(connection, name, user)
        users.rename(connection, user.id, name)
        review.rename_person(connection, former, name)


def change(
    workspace: Workspace,
    user_id: int,
    *,
    is_admin: bool | None = None,
    disabled: bool | None = None,
) -> Account:
    """What is None stays as it is. Disabling ends a person's sessions, tokens and links."""
    given = {"is_admin": is_admin, "disabled": disabled}
    with workspace.db.write() as connection:
        users.lock(connection)
        name = existing(connection, user_id).name
        if values := {key: value for key, value in given.items() if value is not None}:
            users.change(connection, user_id, **values)
        if users.first_admin(connection) is None:
            raise ConflictError(f"{name} is the last admin. Make someone else an admin first.")
        if disabled:
            users.remove_credentials(connection, user_id, "link", "reset", "session", "token")
        if disabled or is_admin is False:
            invitations.remove(connection, inviter_id=user_id)
        return existing(connection, user_id)
