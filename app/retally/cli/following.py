"""Following a job in the terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from retally.audits import jobs
from retally.audits.access import Access
from retally.audits.outcome import raise_if_unsuccessful, wait_for
from retally.store.jobs import Job


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Gives a function that takes the phase, the work done and its total. Silent in a pipe."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda phase, done, total: bar.update(
            task, description=phase, completed=done, total=total or 1
        )


def follow(access: Access, job: Job) -> Job:
    """Wait for a job to succeed. Ctrl-C cancels it."""
    try:
        with progress_bar() as show:
            job = wait_for(access, job, lambda job: show(job.phase, job.done, job.total))
    except KeyboardInterrupt:
        jobs.cancel(access, job.id)
        raise
    raise_if_unsuccessful(job)
    return job
