"""The example audit, made from a seeded generator."""

import tempfile
from pathlib import Path

from retally.audits.access import Access
from retally.audits.catalogue import create_audit
from retally.audits.importing import start_import
from retally.audits.uploads import delivery
from retally.audits.workspace import Workspace
from retally.example import write_example
from retally.store.jobs import Job
from retally.store.users import User


def create_example(workspace: Workspace, user: User) -> tuple[Access, Job]:
    with tempfile.TemporaryDirectory() as scratch, delivery(workspace) as files:
        folder = Path(scratch) / "synthetic-study"
        folder.mkdir()
        write_example(folder)
        files.add_paths([folder])
        access = create_audit(workspace, user, "Example study", synthetic=True)
        return access, start_import(access, files)
