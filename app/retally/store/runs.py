"""Runs. An import stages them out of sight, and its count publishes them all at once."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct
from sqlalchemy import Column, Connection, Integer, Text, bindparam, delete, insert, select, update

from retally.contracts import Contract
from retally.outputs import Run
from retally.store.columns import Id, Json, numbered_table, parent, required

runs = numbered_table(
    "runs",
    parent("audit_id", "audits", index=True),
    required("job_id", Id, index=True),
    required("part", Integer),
    required("state", Text),
    Column("run", Json(Run)),
    Column("contract", Json(Contract)),
    Column("n", Integer),
    Column("sha256", Text),
)

State = Literal["writing", "staged", "repeated", "published"]


class StoredRun(Struct, frozen=True):
    id: int
    audit_id: int
    job_id: int
    part: int
    state: State
    run: Run
    contract: Contract
    """The one that came with the run. A count settles on one for each task."""
    n: int
    sha256: str
    """Over model, task, variant and every output, in order. It is the same on any server."""


def begin(connection: Connection, audit_id: int, job_id: int, parts: Sequence[int]) -> list[int]:
    """Start a run in each of these parts. The ids are in the same order, and ascend."""
    same = {"audit_id": audit_id, "job_id": job_id, "state": "writing"}
    statement = insert(runs).returning(runs.c.id, sort_by_parameter_order=True)
    return list(connection.scalars(statement, [same | {"part": p} for p in parts])) if parts else []


def stage(connection: Connection, finished: Sequence[dict[str, Any]]) -> None:
    """Each of `finished` has a `run_id`, and the values of the columns that were still empty."""
    if finished:
        statement = update(runs).where(runs.c.id == bindparam("run_id")).values(state="staged")
        connection.execute(statement, finished)


def change(connection: Connection, run_id: int, **values: object) -> None:
    connection.execute(update(runs).where(runs.c.id == run_id), values)


def get(connection: Connection, run_id: int) -> StoredRun | None:
    query = select(runs).where(runs.c.id == run_id, runs.c.state == "published")
    row = connection.execute(query).first()
    return StoredRun(*row) if row else None


def published(connection: Connection, audit_id: int) -> list[StoredRun]:
    query = select(runs).where(runs.c.audit_id == audit_id, runs.c.state == "published")
    in_order = query.order_by(runs.c.job_id, runs.c.part, runs.c.id)
    return [StoredRun(*row) for row in connection.execute(in_order)]


def staged(connection: Connection, job_id: int, *more: State) -> list[StoredRun]:
    """In the order of the upload, whichever worker wrote them first."""
    query = select(runs).where(runs.c.job_id == job_id, runs.c.state.in_(("staged", *more)))
    return [StoredRun(*row) for row in connection.execute(query.order_by(runs.c.part, runs.c.id))]


def staged_parts(connection: Connection, job_id: int) -> set[int]:
    query = select(runs.c.part).where(runs.c.job_id == job_id, runs.c.state != "writing")
    return set(connection.scalars(query))


def publish(connection: Connection, job_id: int) -> None:
    mine = update(runs).where(runs.c.job_id == job_id, runs.c.state == "staged")
    connection.execute(mine.values(state="published"))


def unpublished_ids(connection: Connection, job_id: int) -> list[int]:
    query = select(runs.c.id).where(runs.c.job_id == job_id, runs.c.state != "published")
    return list(connection.scalars(query))


def all_ids(connection: Connection, audit_id: int) -> list[int]:
    return list(connection.scalars(select(runs.c.id).where(runs.c.audit_id == audit_id)))


def remove(connection: Connection, run_id: int) -> None:
    connection.execute(delete(runs).where(runs.c.id == run_id))
