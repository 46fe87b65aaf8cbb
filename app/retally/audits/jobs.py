"""Background jobs: asking for one, following it, and what each of its steps is given.

A job is a flow: a function that does nothing but call steps, in an order that depends only on
their results. A step may run twice, even on two workers at once, and takes and returns plain JSON.
"""

import logging
import pkgutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from retally.audits.access import Access
from retally.audits.outages import is_disk_full, may_pass, outage_message
from retally.audits.workspace import Workspace
from retally.errors import NotFoundError, RetallyError
from retally.store import audits, jobs, ledger
from retally.store.jobs import Job

logger = logging.getLogger(__name__)

T = TypeVar("T")

_PATIENCE_SECONDS = 300


class JobKind(NamedTuple):
    flow: str
    exclusive: bool
    """An audit's exclusive jobs run one after another, in the order of asking."""


KINDS = {
    "import": JobKind("retally.audits.importing:flow", exclusive=True),
    "count": JobKind("retally.audits.counting:flow", exclusive=True),
    "restore": JobKind("retally.audits.transfer.restoring:flow", exclusive=True),
    "verify": JobKind("retally.audits.verifying.job:flow", exclusive=False),
    "index": JobKind("retally.audits.search:flow", exclusive=False),
    "ask": JobKind("retally.audits.reruns.asking:flow", exclusive=False),
    "rerun": JobKind("retally.audits.reruns.storing:flow", exclusive=True),
    "delete": JobKind("retally.audits.removal:flow", exclusive=True),
}
SHOWN_KINDS = ("import", "count", "restore", "rerun")


class StoppedError(Exception):
    """The job was cancelled, or one of its steps failed."""


@dataclass(frozen=True)
class Work:
    """What a step is given."""

    workspace: Workspace
    job: Job

    def begin(self, phase: str, total: int = 0) -> None:
        with self.workspace.db.write() as connection:
            self.change(connection, state="running", phase=phase, done=0, total=total)

    def advance(self, connection: Connection, amount: int) -> None:
        """Report progress. Call it in every transaction: this is where a cancelled job stops."""
        if not jobs.advance_if_active(connection, self.job.id, amount):
            raise StoppedError

    def note(self, connection: Connection, **results: object) -> None:
        """Add to the job's result."""
        self.advance(connection, 0)
        job = jobs.get(connection, self.job.id)
        assert job is not None
        self.change(connection, result={**job.result, **results})

    def change(self, connection: Connection, **values: object) -> None:
        if not jobs.change_if_active(connection, self.job.id, **values):
            raise StoppedError


Step = Callable[..., Any]


class Steps(Protocol):
    """Runs a flow's steps. Both methods raise StoppedError once the job is no longer active."""

    def one(self, step: Step, *arguments: Any) -> Any: ...

    def many(self, step: Step, shares: Sequence[Any], *, heavy: bool) -> list[Any]:
        """Run `step` on each share. Heavy shares go to other processes and workers."""


def submit(connection: Connection, access: Access, kind: str, **params: object) -> Job:
    """Ask for a job, in the transaction of whatever calls for it."""
    audits.lock(connection, access.audit.id)
    access.workspace.job_added.set()
    return jobs.add(
        connection,
        audit_id=access.audit.id,
        kind=kind,
        author=access.user.name,
        ledger_number=ledger.head(connection, access.audit.id)[0],
        params=params,
    )


def find_job(access: Access, job_id: int) -> Job:
    with access.workspace.db.read() as connection:
        job = jobs.get(connection, job_id)
    if job is None or job.audit_id != access.audit.id:
        raise NotFoundError(f"This audit has no job {job_id}.")
    return job


def jobs_of(access: Access, limit: int | None = None) -> list[Job]:
    with access.workspace.db.read() as connection:
        return jobs.of_audit(connection, access.audit.id, SHOWN_KINDS, limit)


def cancel(access: Access, job_id: int) -> Job:
    """Cancelling a job that has ended changes nothing."""
    job = find_job(access, job_id)
    with access.workspace.db.write() as connection:
        jobs.change_if_active(connection, job.id, state="cancelled")
    return find_job(access, job_id)


def name_of(step: Step) -> str:
    return f"{step.__module__}:{step.__name__}"


def perform(workspace: Workspace, job_id: int, step: str, arguments: Sequence[Any]) -> list[Any]:
    """Run one step. Returns its result in a list, or an empty list if the job has stopped."""

    def attempt() -> list[Any]:
        with workspace.db.read() as connection:
            job = jobs.get(connection, job_id)
        if job is None or not job.active:
            return []
        return [pkgutil.resolve_name(step)(Work(workspace, job), *arguments)]

    try:
        return patiently(attempt)
    except StoppedError:
        pass
    except Exception as error:
        fail(workspace, job_id, _explain(error))
    return []


def fail(workspace: Workspace, job_id: int, message: str) -> None:
    def record() -> None:
        with workspace.db.write() as connection:
            jobs.change_if_active(connection, job_id, state="failed", error=message)

    # A throwaway workspace has no record to keep, and someone waits for its command.
    patiently(record, even_if_full=not workspace.location.temporary)


def patiently(action: Callable[[], T], *, even_if_full: bool = False) -> T:
    """Try again for some minutes while the database is away or busy."""
    give_up = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return action()
        except OperationalError as error:
            hopeless = not may_pass(error) or (is_disk_full(error) and not even_if_full)
            if hopeless or time.monotonic() > give_up:
                raise
            trouble = "disk is full" if is_disk_full(error) else "database is not answering"
            logger.warning("The %s (%s). Trying again.", trouble, error.orig)
            time.sleep(1)


def _explain(error: Exception) -> str:
    if isinstance(error, RetallyError):
        return str(error)
    if message := outage_message(error):
        logger.warning("A job failed: %s", getattr(error, "orig", error))
        return message
    logger.error("A job failed", exc_info=error)
    return (
        f"Retally failed unexpectedly ({type(error).__name__}). Nothing was lost. "
        "The server's log has the details; please report them."
    )
