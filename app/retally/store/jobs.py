"""The state of background jobs, and the heartbeats of the processes that run them."""

import uuid
from datetime import datetime, timedelta
from typing import Any, Literal

from msgspec import Struct
from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Double,
    Integer,
    Table,
    Text,
    delete,
    func,
    insert,
    literal_column,
    select,
    text,
    update,
)

from retally.store.columns import (
    Json,
    Moment,
    Verbatim,
    created_at,
    metadata,
    numbered_table,
    parent,
    required,
)
from retally.store.database import upsert

jobs = numbered_table(
    "jobs",
    parent("audit_id", "audits", index=True),
    required("key", Text, default=lambda: uuid.uuid4().hex),
    required("kind", Text),
    required("author", Verbatim),
    required("ledger_number", Integer),
    required("params", Json(dict[str, Any])),
    required("state", Text, default="queued"),
    required("phase", Text, default="Waiting to start"),
    required("done", BigInteger, default=0),
    required("total", BigInteger, default=0),
    Column("error", Verbatim),
    required("result", Json(dict[str, Any]), default=dict),
    created_at(),
    Column("finished_at", Moment, index=True),
)

heartbeats = Table(
    "heartbeats",
    metadata,
    Column("worker", Text, primary_key=True),
    required("at", Double),
    Column("machine", Text),
)

State = Literal["queued", "running", "done", "failed", "cancelled"]
ACTIVE = ("queued", "running")


class Job(Struct, frozen=True):
    id: int
    audit_id: int
    key: str
    kind: str
    author: str
    ledger_number: int
    """The ledger's last entry when the job was asked for. The job counts under that state."""
    params: dict[str, Any]
    state: State
    phase: str
    done: int
    total: int
    error: str | None
    result: dict[str, Any]
    created_at: datetime
    finished_at: datetime | None
    """Set once the job has tidied up, which is a moment after its state is final."""

    @property
    def active(self) -> bool:
        return self.state in ACTIVE


def add(connection: Connection, **values: object) -> Job:
    return Job(**connection.execute(insert(jobs).values(**values).returning(jobs)).one()._asdict())


def get(connection: Connection, job_id: int) -> Job | None:
    row = connection.execute(select(jobs).where(jobs.c.id == job_id)).first()
    return Job(*row) if row else None


def of_audit(
    connection: Connection, audit_id: int, kinds: tuple[str, ...], limit: int | None = None
) -> list[Job]:
    """Newest first."""
    query = select(jobs).where(jobs.c.audit_id == audit_id, jobs.c.kind.in_(kinds))
    # The jobs that come with an opened export are old, though their ids are new.
    query = query.order_by(jobs.c.created_at.desc(), jobs.c.id.desc())
    return [Job(*row) for row in connection.execute(query.limit(limit))]


def unfinished(connection: Connection) -> list[Job]:
    query = select(jobs).where(jobs.c.finished_at.is_(None)).order_by(jobs.c.id)
    return [Job(*row) for row in connection.execute(query)]


def change(connection: Connection, job_id: int, **values: object) -> None:
    connection.execute(update(jobs).where(jobs.c.id == job_id).values(**values))


def change_if_active(connection: Connection, job_id: int, **values: object) -> bool:
    statement = update(jobs).where(jobs.c.id == job_id, jobs.c.state.in_(ACTIVE)).values(**values)
    return bool(connection.execute(statement).rowcount)


def advance_if_active(connection: Connection, job_id: int, amount: int) -> bool:
    return change_if_active(connection, job_id, done=jobs.c.done + amount)


def cancel_all(connection: Connection, audit_id: int) -> None:
    active = update(jobs).where(jobs.c.audit_id == audit_id, jobs.c.state.in_(ACTIVE))
    connection.execute(active.values(state="cancelled"))


def beat(connection: Connection, worker: str, machine: str) -> None:
    at = _clock(connection)
    statement = upsert(connection, heartbeats).values(worker=worker, machine=machine, at=at)
    connection.execute(statement.on_conflict_do_update(index_elements=["worker"], set_={"at": at}))


def workers(connection: Connection, patience: timedelta, **which: str) -> dict[str, bool]:
    """Each worker, and whether it has been heard from lately."""
    lately = heartbeats.c.at >= _clock(connection) - patience.total_seconds()
    query = select(heartbeats.c.worker, lately).filter_by(**which)
    return {worker: bool(alive) for worker, alive in connection.execute(query)}


def hang_up_on(connection: Connection, workers: list[str]) -> None:
    """End the open transactions of workers that are frozen or cut off, and so free their locks."""
    if connection.dialect.name != "sqlite":
        statement = text(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = current_user "
            "AND application_name = ANY(:workers) AND xact_start IS NOT NULL"
        )
        connection.execute(statement, {"workers": workers})


def forget_workers(connection: Connection, workers: list[str]) -> None:
    connection.execute(delete(heartbeats).where(heartbeats.c.worker.in_(workers)))


def _clock(connection: Connection) -> Any:
    """The database's time in seconds: the clocks of the workers' machines need not agree."""
    if connection.dialect.name == "sqlite":
        return func.julianday("now", type_=Double) * 86400
    return literal_column("extract(epoch from clock_timestamp())", Double)
