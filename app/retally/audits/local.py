"""An audit with no server and nothing kept: the same job, in a workspace that is thrown away."""

import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from retally.audits import crew, signin
from retally.audits.access import Access
from retally.audits.catalogue import create_audit
from retally.audits.flows import Conductor, wrap_up
from retally.audits.importing import list_names
from retally.audits.jobs import find_job, perform, submit
from retally.audits.outcome import raise_if_unsuccessful
from retally.audits.textfiles import read_text
from retally.audits.workspace import Location, Workspace
from retally.reading import RuleSet
from retally.store.jobs import Job


class _Here(Conductor):
    def __init__(self, workspace: Workspace, job: Job, children: crew.Crew) -> None:
        self._workspace, self._job, self._children = workspace, job, children

    def perform_here(self, step: str, arguments: Sequence[Any]) -> list[Any]:
        return perform(self._workspace, self._job.id, step, arguments)

    def perform_elsewhere(self, step: str, shares: Sequence[Any]) -> list[list[Any]]:
        if len(shares) == 1:
            return [self.perform_here(step, shares)]
        threads = ThreadPoolExecutor(crew.SIZE)
        try:
            return list(
                threads.map(lambda s: self._children.perform(self._job.id, step, s), shares)
            )
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def dismiss_children(self) -> None:
        self._children.dismiss()


def run_job(workspace: Workspace, job: Job) -> None:
    """Run a job to its end in this thread. Nothing resumes it after a crash."""
    children = crew.Crew(workspace)
    try:
        _Here(workspace, job, children).conduct(job.kind)
    finally:
        children.close()
    wrap_up(workspace, job.id)


@contextmanager
def scratch_workspace() -> Iterator[Workspace]:
    with (
        tempfile.TemporaryDirectory(prefix="retally-") as folder,
        Workspace(Location(Path(folder), temporary=True)) as workspace,
    ):
        yield workspace


@contextmanager
def audit_paths(
    paths: Sequence[Path], spec: Path | None = None, rules: Path | None = None
) -> Iterator[tuple[Access, Job]]:
    """Audit files where they lie. Gives the audit, with its one count, and the finished job."""
    rule_set = RuleSet.from_toml(read_text(rules), str(rules)) if rules else None
    names = list_names([path.resolve().name for path in paths])
    with scratch_workspace() as workspace:
        access = create_audit(workspace, signin.owner(workspace), names[:200] or "Untitled")
        with workspace.db.write() as connection:
            job = submit(
                connection,
                access,
                "import",
                paths=[str(path) for path in paths],
                spec=read_text(spec) if spec else None,
                spec_name=str(spec),
                unregistered_rules=rule_set.to_dict() if rule_set else None,
                occasion=f"Imported {names}",
                entry={"kind": "import", "uploads": []},
            )
        run_job(workspace, job)
        job = find_job(access, job.id)
        raise_if_unsuccessful(job)
        yield access, job
