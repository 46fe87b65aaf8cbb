"""Audits, who belongs to them, and the files that were uploaded to them."""

import uuid
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct
from sqlalchemy import (
    BigInteger,
    Boolean,
    Connection,
    Select,
    Table,
    Text,
    delete,
    insert,
    select,
    update,
)

from retally.store.columns import Verbatim, created_at, metadata, numbered_table, parent, required
from retally.store.database import upsert
from retally.store.users import fold, users

audits = numbered_table(
    "audits",
    required("name", Verbatim),
    # Names the folder of its uploads. An id would clash when two databases share a data folder.
    required("key", Text, default=lambda: uuid.uuid4().hex),
    required("synthetic", Boolean),
    required("deleted", Boolean, default=False),
    created_at(),
)

memberships = Table(
    "memberships",
    metadata,
    parent("audit_id", "audits", primary_key=True),
    parent("user_id", "users", primary_key=True, index=True),
    required("role", Text),
)

uploads = numbered_table(
    "uploads",
    parent("audit_id", "audits", index=True),
    required("name", Verbatim),
    required("sha256", Text),
    required("size", BigInteger),
    created_at(),
)

Role = Literal["viewer", "member", "owner"]


class Audit(Struct, frozen=True):
    id: int
    name: str
    key: str
    synthetic: bool
    deleted: bool
    created_at: datetime


class Member(Struct, frozen=True):
    id: int
    """The person's."""
    name: str
    role: Role
    disabled: bool


class Upload(Struct, frozen=True):
    id: int
    audit_id: int
    name: str
    sha256: str
    size: int
    created_at: datetime


def add(connection: Connection, name: str, owner_id: int, *, synthetic: bool = False) -> Audit:
    statement = insert(audits).values(name=name, synthetic=synthetic).returning(audits)
    audit = Audit(**connection.execute(statement).one()._asdict())
    set_role(connection, audit.id, owner_id, "owner")
    return audit


def get(connection: Connection, audit_id: int) -> Audit | None:
    row = connection.execute(select(audits).where(audits.c.id == audit_id)).first()
    return Audit(*row) if row else None


def lock(connection: Connection, audit_id: int) -> None:
    """Make other writers to this audit's ledger, jobs and counts wait for this transaction."""
    connection.execute(
        select(audits.c.id).where(audits.c.id == audit_id).with_for_update(key_share=True)
    )


def of_user(
    connection: Connection, user_id: int, audit_id: int | None = None
) -> list[tuple[Audit, Role]]:
    """The audits that someone belongs to, newest first, or just the one asked for."""
    query: Select[*tuple[Any, ...]] = (
        select(audits, memberships.c.role)
        .join(memberships)
        .where(memberships.c.user_id == user_id, ~audits.c.deleted)
        .order_by(audits.c.id.desc())
    )
    if audit_id is not None:
        query = query.where(audits.c.id == audit_id)
    return [(Audit(*row[:-1]), row.role) for row in connection.execute(query)]


def members(connection: Connection, audit_id: int) -> list[Member]:
    query = (
        select(users.c.id, users.c.name, memberships.c.role, users.c.disabled)
        .join(memberships)
        .where(memberships.c.audit_id == audit_id)
    )
    return sorted((Member(*row) for row in connection.execute(query)), key=lambda m: fold(m.name))


def set_role(connection: Connection, audit_id: int, user_id: int, role: Role) -> None:
    """Add someone to an audit, or change their role in it."""
    key = {"audit_id": audit_id, "user_id": user_id}
    statement = upsert(connection, memberships).values(**key, role=role)
    connection.execute(statement.on_conflict_do_update(index_elements=key, set_={"role": role}))


def remove_member(connection: Connection, audit_id: int, user_id: int) -> None:
    connection.execute(delete(memberships).filter_by(audit_id=audit_id, user_id=user_id))


def with_uploads(connection: Connection, limit: int) -> list[Audit]:
    """Newest first."""
    query = select(audits).where(~audits.c.deleted, audits.c.id.in_(select(uploads.c.audit_id)))
    return [
        Audit(*row) for row in connection.execute(query.order_by(audits.c.id.desc()).limit(limit))
    ]


def change(connection: Connection, audit_id: int, **values: object) -> None:
    connection.execute(update(audits).where(audits.c.id == audit_id).values(**values))


def remove(connection: Connection, audit_id: int) -> None:
    connection.execute(delete(audits).where(audits.c.id == audit_id))


def add_upload(connection: Connection, audit_id: int, name: str, sha256: str, size: int) -> Upload:
    """Record an upload. The same file under the same name is recorded once."""
    values = {"audit_id": audit_id, "name": name, "sha256": sha256, "size": size}
    row = connection.execute(select(uploads).filter_by(**values)).first()
    return Upload(
        *(row or connection.execute(insert(uploads).values(values).returning(uploads)).one())
    )


def uploads_of(connection: Connection, audit_id: int) -> list[Upload]:
    query = select(uploads).where(uploads.c.audit_id == audit_id).order_by(uploads.c.id)
    return [Upload(*row) for row in connection.execute(query)]
