"""How far a verification has come."""

import time
from collections.abc import Callable

from retally.audits.jobs import Work

Progress = Callable[[str, int, int], None]
"""Takes the phase, the work done and its total."""

_REPORT_SECONDS = 0.3


def silently(phase: str, done: int, total: int) -> None:
    pass


class Meter:
    """Adds up the work of one phase."""

    def __init__(self, progress: Progress, phase: str, total: int) -> None:
        self._progress, self._phase, self._total = progress, phase, total
        self._done = 0

    def __call__(self, amount: int) -> None:
        self._done += amount
        self._progress(self._phase, self._done, self._total)


def progress_of(work: Work) -> Progress:
    """Shows in the job, which is also where a cancelled one stops."""
    due = 0.0

    def report(phase: str, done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            with work.workspace.db.write() as connection:
                work.change(connection, state="running", phase=phase, done=done, total=total)
            due = time.monotonic() + _REPORT_SECONDS

    return report
