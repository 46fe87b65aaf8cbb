"""People, and the secrets by which they sign in. Only a secret's hash is stored."""

from datetime import datetime
from typing import Literal

from msgspec import Struct
from sqlalchemy import Boolean, Column, Connection, LargeBinary, Text, delete, insert, or_, select

from retally.store.columns import (
    Moment,
    Verbatim,
    created_at,
    now,
    numbered_table,
    parent,
    required,
)

users = numbered_table(
    "users",
    required("name", Verbatim, unique=True),
    required("is_admin", Boolean),
    created_at(),
)

credentials = numbered_table(
    "credentials",
    parent("user_id", "users", index=True),
    required("kind", Text),
    required("sha256", LargeBinary, unique=True),
    Column("expires_at", Moment),
    created_at(),
)

CredentialKind = Literal["link", "session", "token"]


class User(Struct, frozen=True):
    id: int
    name: str
    is_admin: bool


_USER = select(users.c.id, users.c.name, users.c.is_admin)


def add(connection: Connection, name: str, *, is_admin: bool) -> User:
    statement = insert(users).values(name=name, is_admin=is_admin).returning(users.c.id)
    return User(connection.execute(statement).scalar_one(), name, is_admin)


def first_admin(connection: Connection) -> User | None:
    row = connection.execute(_USER.where(users.c.is_admin).order_by(users.c.id).limit(1)).first()
    return User(*row) if row else None


def add_credential(
    connection: Connection,
    user_id: int,
    kind: CredentialKind,
    sha256: bytes,
    expires_at: datetime | None,
) -> None:
    connection.execute(delete(credentials).where(credentials.c.expires_at < now()))
    connection.execute(
        insert(credentials).values(user_id=user_id, kind=kind, sha256=sha256, expires_at=expires_at)
    )


def holder(connection: Connection, kind: CredentialKind, sha256: bytes) -> User | None:
    row = connection.execute(
        _USER.join(credentials).where(
            credentials.c.kind == kind,
            credentials.c.sha256 == sha256,
            or_(credentials.c.expires_at.is_(None), credentials.c.expires_at > now()),
        )
    ).first()
    return User(*row) if row else None


def remove_credential(connection: Connection, sha256: bytes) -> bool:
    return bool(
        connection.execute(delete(credentials).where(credentials.c.sha256 == sha256)).rowcount
    )
