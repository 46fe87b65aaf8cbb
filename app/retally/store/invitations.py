"""Links that let one person make an account. Only a link's hash is stored."""

from datetime import datetime

from msgspec import Struct
from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    ForeignKey,
    LargeBinary,
    Text,
    delete,
    insert,
    select,
)

from retally.store.audits import Role
from retally.store.columns import Id, Moment, Verbatim, now, numbered_table, required

invitations = numbered_table(
    "invitations",
    required("sha256", LargeBinary, unique=True),
    required("note", Verbatim),
    Column("inviter_id", Id, ForeignKey("users.id", ondelete="CASCADE")),
    required("as_admin", Boolean),
    # Not `audit_id`, which would make an invitation part of the audit and of its export.
    Column("into_audit", Id, ForeignKey("audits.id", ondelete="CASCADE")),
    Column("role", Text),
    required("expires_at", Moment),
)


class Invitation(Struct, frozen=True):
    id: int
    note: str
    inviter_id: int | None
    """None if it was made on the command line."""
    as_admin: bool
    into_audit: int | None
    role: Role | None
    expires_at: datetime


def add(connection: Connection, **values: object) -> None:
    connection.execute(delete(invitations).where(invitations.c.expires_at < now()))
    connection.execute(insert(invitations).values(**values))


def pending(connection: Connection, **which: object) -> list[Invitation]:
    """Newest first."""
    query = (
        select(*(invitations.c[name] for name in Invitation.__struct_fields__))
        .filter_by(**which)
        .where(invitations.c.expires_at > now())
        .order_by(invitations.c.id.desc())
    )
    return [Invitation(*row) for row in connection.execute(query)]


def remove(connection: Connection, **which: object) -> bool:
    return bool(connection.execute(delete(invitations).filter_by(**which)).rowcount)
