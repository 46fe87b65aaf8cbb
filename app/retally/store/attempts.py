"""Sign-ins that have not succeeded: wrong passwords, and visits to a provider still under way."""

from datetime import datetime
from typing import Any

from sqlalchemy import Column, Connection, LargeBinary, Table, delete, insert, select

from retally.store.columns import Json, Moment, metadata, now, required

# Names and addresses are hashed: people do type their password where the name belongs.
attempts = Table(
    "attempts",
    metadata,
    required("name", LargeBinary, index=True),
    required("address", LargeBinary, index=True),
    required("at", Moment, index=True),
)

handshakes = Table(
    "handshakes",
    metadata,
    Column("sha256", LargeBinary, primary_key=True),
    required("content", Json(dict[str, Any])),
    required("expires_at", Moment, index=True),
)


def add(connection: Connection, name: bytes, address: bytes, forget_before: datetime) -> None:
    connection.execute(delete(attempts).where(attempts.c.at < forget_before))
    connection.execute(insert(attempts).values(name=name, address=address, at=now()))


def nth_latest(connection: Connection, n: int, **which: bytes) -> datetime | None:
    query = select(attempts.c.at).filter_by(**which).order_by(attempts.c.at.desc())
    moment: datetime | None = connection.scalar(query.offset(n - 1).limit(1))
    return moment


def forget(connection: Connection, **which: bytes) -> None:
    connection.execute(delete(attempts).filter_by(**which))


def add_handshake(
    connection: Connection, sha256: bytes, content: dict[str, Any], expires_at: datetime
) -> None:
    connection.execute(delete(handshakes).where(handshakes.c.expires_at < now()))
    connection.execute(
        insert(handshakes).values(sha256=sha256, content=content, expires_at=expires_at)
    )


def take_handshake(connection: Connection, sha256: bytes) -> dict[str, Any] | None:
    statement = delete(handshakes).filter_by(sha256=sha256).where(handshakes.c.expires_at > now())
    content: dict[str, Any] | None = connection.scalar(statement.returning(handshakes.c.content))
    return content
