"""Waiting for a job, for callers that have nothing else to do."""

import time
from collections.abc import Callable

from retally.audits.access import Access
from retally.audits.jobs import find_job
from retally.errors import InputError
from retally.store.jobs import Job


def wait_for(access: Access, job: Job, report: Callable[[Job], None] = lambda _: None) -> Job:
    """The job as it ended, once any job that it asked for has ended too."""
    while job.finished_at is None:
        report(job)
        time.sleep(0.1)
        job = find_job(access, job.id)
    if job.state == "done" and (later := job.result.get("next_job")):
        raise_if_unsuccessful(wait_for(access, find_job(access, later), report))
    return job


def raise_if_unsuccessful(job: Job) -> None:
    if job.state == "done":
        return
    message = job.error or "The job was cancelled."
    if starter := job.result.get("starter_spec"):
        message += (
            f"\n\nSave this as retally.toml, correct it, and give it with --spec:\n\n{starter}"
        )
    raise InputError(message)
