"""Takes a job from start to end. Where and how durably its steps run is left to a subclass."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from retally.audits.jobs import KINDS, Step, StoppedError, name_of, patiently
from retally.audits.removal import remove_runs
from retally.audits.workspace import Workspace
from retally.store import jobs, runs
from retally.store.columns import now

_MANY_SHARES = 10


class Conductor(ABC):
    """Both ways to perform give back what `jobs.perform` gave."""

    @abstractmethod
    def perform_here(self, step: str, arguments: Sequence[Any]) -> list[Any]: ...

    @abstractmethod
    def perform_elsewhere(self, step: str, shares: Sequence[Any]) -> list[list[Any]]: ...

    @abstractmethod
    def dismiss_children(self) -> None: ...

    def conduct(self, kind: str) -> None:
        with suppress(StoppedError):
            pkgutil.resolve_name(KINDS[kind].flow)(self)

    def one(self, step: Step, *arguments: Any) -> Any:
        return _result(self.perform_here(name_of(step), arguments))

    def many(self, step: Step, shares: Sequence[Any], *, heavy: bool) -> list[Any]:
        if not heavy:
            return [self.one(step, share) for share in shares]
        outcomes = self.perform_elsewhere(name_of(step), shares)
        if len(shares) >= _MANY_SHARES:
            # The next step of a job so large needs their memory, and starting anew costs it little.
            self.dismiss_children()
        return [_result(outcome) for outcome in outcomes]


def _result(outcome: list[Any]) -> Any:
    if not outcome:
        raise StoppedError
    return outcome[0]


def wrap_up(workspace: Workspace, job_id: int) -> None:
    """Delete whatever the job wrote and did not publish, and let the audit's next job start."""

    def tidy() -> None:
        with workspace.db.read() as connection:
            leftovers = runs.unpublished_ids(connection, job_id)
        remove_runs(workspace, leftovers)
        with workspace.db.write() as connection:
            jobs.change_if_active(connection, job_id, state="done")
            jobs.change(connection, job_id, finished_at=now())

    patiently(tidy, even_if_full=not workspace.location.temporary)
    workspace.job_added.set()
