"""The example audit, made from a seeded generator."""

import json
import tempfile
from pathlib import Path

from retally import example
from retally.audits.access import Access
from retally.audits.catalogue import create_audit
from retally.audits.importing import start_import
from retally.audits.jobs import Work
from retally.audits.reruns.questions import pack_positions
from retally.audits.reruns.standing import queue
from retally.audits.uploads import delivery
from retally.audits.workspace import Workspace
from retally.store import audits, outputs, reruns, runs
from retally.store.jobs import Job
from retally.store.reruns import Reply, Settings
from retally.store.users import User

_CAPPED = example.RERUN_MODEL, example.RERUN_TASK, example.RERUN_VARIANT
_SETTINGS = Settings(
    model=example.RERUN_MODEL,
    scope="all",
    constrained=True,
    thinking="off",
    cap=256,
    temperature=None,
)


def create_example(workspace: Workspace, user: User) -> tuple[Access, Job]:
    with tempfile.TemporaryDirectory() as scratch, delivery(workspace) as files:
        folder = Path(scratch) / "synthetic-study"
        folder.mkdir()
        example.write_example(folder)
        files.add_paths([folder])
        with workspace.db.together():
            access = create_audit(workspace, user, "Example study", synthetic=True)
            return access, start_import(access, files, sequel=add_rerun)


def add_rerun(work: Work) -> None:
    """Store generated replies to the cut-off cell. From there on it is a re-run like any other."""
    job, replies = work.job, example.rerun_replies()
    with work.workspace.db.write() as connection:
        audits.lock(connection, job.audit_id)
        work.advance(connection, 0)
        staged = runs.staged(connection, job.id)
        old = next(s for s in staged if (s.run.model, s.run.task, s.run.variant) == _CAPPED)
        if reruns.where(connection, run_id=old.id):
            return
        rerun = reruns.add(
            connection,
            audit_id=job.audit_id,
            run_id=old.id,
            endpoint_name="a seeded generator",
            author=job.author,
            settings=_SETTINGS,
            contract=old.contract,
            chosen=pack_positions(range(old.n), old.n),
            requests=old.n,
        )
        asked = enumerate(outputs.between(connection, old.id, 0, old.n))
        bodies = (Reply(at, False, json.dumps(replies[each.item]).encode()) for at, each in asked)
        reruns.add_replies(connection, rerun.id, bodies)
        work.note(connection, next_job=queue(work.workspace, connection, rerun, "rerun").id)
