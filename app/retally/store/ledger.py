"""An audit's ledger: entries chained by their hashes, which the database will not update."""

from datetime import datetime
from hashlib import sha256
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, Integer, LargeBinary, Table, Text, insert, select

from retally import codec
from retally.store import audits
from retally.store.columns import metadata, now, parent, required

ledger = Table(
    "ledger",
    metadata,
    parent("audit_id", "audits", primary_key=True),
    required("number", Integer, primary_key=True),
    required("body", LargeBinary),
    required("sha256", Text),
)


class Entry(Struct, frozen=True, kw_only=True):
    """It names runs by their hashes and never by id, so that it holds on any server."""

    number: int
    previous: str | None
    """The hash of the entry before."""
    time: datetime
    kind: str
    author: str
    reason: str
    reader_version: str
    contracts_sha256: str
    outputs_sha256: str
    detail: dict[str, Any]


def head(connection: Connection, audit_id: int) -> tuple[int, str | None]:
    """The number and hash of the last entry."""
    query = select(ledger.c.number, ledger.c.sha256).where(ledger.c.audit_id == audit_id)
    row = connection.execute(query.order_by(ledger.c.number.desc()).limit(1)).first()
    return (row.number, row.sha256) if row else (0, None)


def append(connection: Connection, audit_id: int, **fields: Any) -> Entry:
    audits.lock(connection, audit_id)
    number, previous = head(connection, audit_id)
    entry = Entry(number=number + 1, previous=previous, time=now(), **fields)
    body = codec.encode(entry)
    connection.execute(
        insert(ledger).values(
            audit_id=audit_id, number=entry.number, body=body, sha256=sha256(body).hexdigest()
        )
    )
    return entry


def entries(connection: Connection, audit_id: int) -> list[tuple[Entry, str]]:
    """Oldest first, each with its hash."""
    query = select(ledger.c.body, ledger.c.sha256).where(ledger.c.audit_id == audit_id)
    rows = connection.execute(query.order_by(ledger.c.number))
    return [(codec.decode(body, Entry), digest) for body, digest in rows]


def get(connection: Connection, audit_id: int, number: int) -> Entry | None:
    body = connection.scalar(select(ledger.c.body).filter_by(audit_id=audit_id, number=number))
    return None if body is None else codec.decode(body, Entry)
