"""Rules that someone is still working on. A draft is private, and no part of the record."""

from typing import Any

from sqlalchemy import Connection, Table, delete, select

from retally.store.columns import Json, metadata, parent, required
from retally.store.database import upsert

drafts = Table(
    "drafts",
    metadata,
    parent("audit_id", "audits", primary_key=True),
    parent("user_id", "users", primary_key=True),
    required("rules", Json(dict[str, Any])),
)


def get(connection: Connection, audit_id: int, user_id: int) -> dict[str, Any] | None:
    query = select(drafts.c.rules).filter_by(audit_id=audit_id, user_id=user_id)
    rules: dict[str, Any] | None = connection.scalar(query)
    return rules


def put(connection: Connection, audit_id: int, user_id: int, rules: dict[str, Any]) -> None:
    statement = upsert(connection, drafts).values(audit_id=audit_id, user_id=user_id, rules=rules)
    connection.execute(
        statement.on_conflict_do_update(
            index_elements=["audit_id", "user_id"], set_={"rules": statement.excluded.rules}
        )
    )


def remove(connection: Connection, audit_id: int, user_id: int) -> None:
    connection.execute(delete(drafts).filter_by(audit_id=audit_id, user_id=user_id))
