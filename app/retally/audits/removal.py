"""Deleting an audit, or the runs that a job left unpublished."""

import shutil
from collections.abc import Iterable

from sqlalchemy import Table

from retally.audits.access import Access
from retally.audits.jobs import Steps, Work, submit
from retally.audits.uploads import folder_of
from retally.audits.workspace import Workspace
from retally.store import audits, jobs, outputs, positions, runs, search, tallies


def delete_audit(access: Access) -> None:
    """The audit is gone for everyone at once. A job then frees its rows and files."""
    with access.workspace.db.write() as connection:
        audits.change(connection, access.audit.id, deleted=True)
        jobs.cancel_all(connection, access.audit.id)
        submit(connection, access, "delete")


def flow(steps: Steps) -> None:
    steps.one(purge)


def purge(work: Work) -> None:
    workspace = work.workspace
    with workspace.db.read() as connection:
        audit = audits.get(connection, work.job.audit_id)
        run_ids = runs.all_ids(connection, work.job.audit_id)
    assert audit is not None
    with workspace.db.write() as connection:
        search.index_of(connection, audit.id).drop()
    remove_runs(workspace, run_ids)
    shutil.rmtree(folder_of(workspace, audit), ignore_errors=True)
    with workspace.db.write() as connection:
        audits.remove(connection, audit.id)


def remove_runs(workspace: Workspace, run_ids: Iterable[int]) -> None:
    for run_id in run_ids:
        with workspace.db.read() as connection:
            tally_ids = tallies.ids_of_run(connection, run_id)
        for tally_id in tally_ids:
            _remove_rows(workspace, tallies.readings, tally_id)
        _remove_rows(workspace, outputs.outputs, run_id)
        with workspace.db.write() as connection:
            runs.remove(connection, run_id)


def _remove_rows(workspace: Workspace, table: Table, owner_id: int) -> None:
    more = True
    while more:
        with workspace.db.write() as connection:
            more = positions.remove_some(connection, table, owner_id)
