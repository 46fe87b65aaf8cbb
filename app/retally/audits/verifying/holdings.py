"""What an audit holds, as it is stored. Nothing here has been decoded or checked yet."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from retally.store import audits, counts, ledger, runs
from retally.store.snapshots import stored_rows

Rows = Callable[[], Iterable[Any]]
"""Gives a table's rows in order, each with its columns as attributes."""


@dataclass(frozen=True)
class Holdings:
    """Outputs, images and readings are read through the connection."""

    connection: Connection
    audit_id: int
    folder: Path
    uploads: Rows
    runs: Rows
    ledger: Rows
    counts: Rows


def holdings_of(connection: Connection, audit_id: int, folder: Path) -> Holdings:
    def rows(table: Any, *conditions: Any) -> Rows:
        return lambda: stored_rows(connection, table, table.c.audit_id == audit_id, *conditions)

    return Holdings(
        connection,
        audit_id,
        folder,
        uploads=rows(audits.uploads),
        runs=rows(runs.runs, runs.runs.c.state == "published"),
        ledger=rows(ledger.ledger),
        counts=rows(counts.counts),
    )
