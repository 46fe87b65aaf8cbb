"""Runs jobs durably, on DBOS. Any number of processes may do so on one database.

Each process beats a heartbeat, and takes over the work of any that has fallen silent.
"""

import logging
import os
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, SetWorkflowID

from retally.audits import crew, flows
from retally.audits.jobs import KINDS, fail, perform
from retally.audits.workspace import Workspace
from retally.errors import InputError
from retally.store import jobs
from retally.store.database import sqlite_url
from retally.store.jobs import Job

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
_JOBS_AT_ONCE = 4

# DBOS is one per process, and so is what its workflows run on.
_workspace: Workspace
_crew: crew.Crew


@DBOS.step(name="perform")
def _perform_here(job_id: int, step: str, arguments: list[Any]) -> list[Any]:
    return perform(_workspace, job_id, step, arguments)


@DBOS.step(name="perform_in_child")
def _perform_in_child(job_id: int, step: str, share: Any) -> list[Any]:
    return _crew.perform(job_id, step, share)


@DBOS.workflow(name="share")
def _share(job_id: int, step: str, share: Any) -> list[Any]:
    return _perform_in_child(job_id, step, share)


class _Durable(flows.Conductor):
    def __init__(self, job_id: int) -> None:
        self._job_id = job_id

    def perform_here(self, step: str, arguments: Sequence[Any]) -> list[Any]:
        return _perform_here(self._job_id, step, list(arguments))

    def perform_elsewhere(self, step: str, shares: Sequence[Any]) -> list[list[Any]]:
        handles = [DBOS.enqueue_workflow("shares", _share, self._job_id, step, s) for s in shares]
        return [handle.get_result(polling_interval_sec=0.1) for handle in handles]


@DBOS.workflow(name="job")
def _job(job_id: int, kind: str) -> None:
    _Durable(job_id).conduct(kind)
    flows.wrap_up(_workspace, job_id)


@contextmanager
def running(workspace: Workspace) -> Iterator[None]:
    """Run the workspace's jobs in this process until the block ends."""
    global _workspace, _crew
    _workspace, _crew = workspace, crew.Crew(workspace)
    name, patience = uuid.uuid4().hex, _takeover_time()
    _beat(name)
    DBOS(config=_config(workspace, name))
    DBOS.launch()
    DBOS.register_queue(
        "jobs", worker_concurrency=_JOBS_AT_ONCE, polling_interval_sec=_POLL_SECONDS
    )
    DBOS.register_queue("shares", worker_concurrency=crew.SIZE, polling_interval_sec=_POLL_SECONDS)
    stop = threading.Event()
    watcher = threading.Thread(target=_watch, args=(name, patience, stop), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stop.set()
        workspace.job_added.set()
        watcher.join()
        DBOS.destroy()
        _crew.close()
        _beat(name, leaving=True)


def _takeover_time() -> timedelta:
    text = os.environ.get("RETALLY_TAKEOVER_SECONDS") or "15"
    if not text.isdecimal() or not int(text):
        raise InputError(f"RETALLY_TAKEOVER_SECONDS is {text!r}. Set it to a whole number above 0.")
    return timedelta(seconds=int(text))


def _config(workspace: Workspace, name: str) -> DBOSConfig:
    url = workspace.db.url
    if workspace.db.is_sqlite:
        # A file of its own, so that a long write of ours never holds up the queue.
        address = sqlite_url(workspace.db.path.with_suffix(".jobs.db"))
    else:
        address = url.set(drivername="postgresql").render_as_string(hide_password=False)
    return {
        "name": "retally",
        "system_database_url": address,
        "sys_db_pool_size": 8,
        # Unpinned, any edit to a workflow would strand the jobs that an upgrade interrupted.
        "application_version": "1",
        "executor_id": name,
        "serializer": DBOSPortableJSONSerializer(),
        "log_level": "ERROR",
    }


def _beat(name: str, *, leaving: bool = False) -> None:
    with _workspace.db.write() as connection:
        jobs.beat(connection, name, leaving=leaving)


def _watch(name: str, patience: timedelta, stop: threading.Event) -> None:
    started: set[str] = set()
    next_beat = 0.0
    while not stop.is_set():
        try:
            if time.monotonic() >= next_beat:
                next_beat = time.monotonic() + patience.total_seconds() / 5
                _beat(name)
                _take_over(patience)
                started.clear()
            for job in _due():
                if job.key not in started:
                    _start(job)
                    started.add(job.key)
        except Exception as error:
            logger.warning("Cannot look for jobs just now: %s", error)
        if _workspace.job_added.wait(_POLL_SECONDS):
            _workspace.job_added.clear()
            # The transaction that adds the job may still be committing.
            stop.wait(0.02)


def _take_over(patience: timedelta) -> None:
    with _workspace.db.read() as connection:
        silent = jobs.silent_workers(connection, patience)
    if silent:
        DBOS.recover_workflows(silent)
        with _workspace.db.write() as connection:
            jobs.forget_workers(connection, silent)


def _due() -> Iterator[Job]:
    with _workspace.db.read() as connection:
        unfinished = jobs.unfinished(connection)
    busy: set[int] = set()
    for job in unfinished:
        if not KINDS[job.kind].exclusive:
            yield job
        elif job.audit_id not in busy:
            busy.add(job.audit_id)
            yield job


def _start(job: Job) -> None:
    status = DBOS.get_workflow_status(job.key)
    if status is None:
        with SetWorkflowID(job.key):
            DBOS.enqueue_workflow("jobs", _job, job.id, job.kind)
        DBOS.wake_queue("jobs")
    elif status.status not in ("PENDING", "ENQUEUED", "DELAYED"):
        # The workflow is over. If the job is not, an upgrade changed its steps in mid-run.
        fail(_workspace, job.id, "The job was interrupted and could not be resumed. Try it again.")
        flows.wrap_up(_workspace, job.id)
