"""An exported file with no server and nothing kept: opened in a workspace that is thrown away."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from retally.audits import signin
from retally.audits.access import Access
from retally.audits.catalogue import open_export
from retally.audits.jobs import find_job
from retally.audits.local import run_job, scratch_workspace
from retally.audits.outcome import raise_if_unsuccessful
from retally.audits.transfer.archive import is_export
from retally.audits.verifying import Check, Verification, verify
from retally.audits.verifying.progress import Progress, silently
from retally.audits.workspace import Workspace
from retally.errors import InputError, LimitError
from retally.store.jobs import Job


@contextmanager
def opened(path: Path) -> Iterator[Access]:
    with scratch_workspace() as workspace:
        access, job = _restore(workspace, path)
        raise_if_unsuccessful(job)
        yield access


def verify_file(
    path: Path, expect: str | None = None, progress: Progress = silently
) -> Verification:
    """A file that is too damaged to open has failed. One that is no export at all is refused."""
    with scratch_workspace() as workspace:
        if not is_export(path, workspace.limits):
            raise InputError(
                f"{path} is not an exported audit. Make one with `retally export`, or leave out "
                "the file to verify stored audits."
            )
        progress("Opening the file", 0, 0)
        try:
            access, job = _restore(workspace, path)
        except LimitError:
            raise
        except InputError as error:
            return _unopened(str(error))
        if "verification" in job.result:
            found = msgspec.convert(job.result["verification"], Verification)
            # The file was refused before its outputs were read again.
            found.checks[-1].pass_over("No output was read again, since the file cannot be opened.")
            return found
        if job.result.get("damaged") and job.error:
            return _unopened(job.error)
        raise_if_unsuccessful(job)
        return verify(workspace, access.audit, expect, progress)


def _restore(workspace: Workspace, path: Path) -> tuple[Access, Job]:
    access, job = open_export(workspace, signin.owner(workspace), path.name, path, in_place=True)
    run_job(workspace, job)
    return access, find_job(access, job.id)


def _unopened(fault: str) -> Verification:
    check = Check("File")
    check.fault(fault)
    return Verification(outcome="failed", ledger_number=0, ledger_head=None, checks=[check])
