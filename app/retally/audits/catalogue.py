"""Creating, listing and renaming audits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from retally.audits.access import Access, open_audit
from retally.audits.importing import start_import
from retally.audits.jobs import SHOWN_KINDS
from retally.audits.reruns.batches import awaiting
from retally.audits.transfer.archive import Archive, is_export, refuse_exports
from retally.audits.transfer.restoring import start_restoring
from retally.audits.uploads import Delivery, delivery
from retally.audits.workspace import Workspace
from retally.errors import InputError
from retally.store import audits, counts, jobs
from retally.store.audits import Audit, Role
from retally.store.counts import CountHead
from retally.store.jobs import Job
from retally.store.snapshots import stored_rows
from retally.store.users import User

LONGEST_NAME = 200


@dataclass(frozen=True)
class Listed:
    audit: Audit
    role: Role
    count: CountHead | None
    job: Job | None
    """The latest of each."""


def create_audit(workspace: Workspace, user: User, name: str, *, synthetic: bool = False) -> Access:
    with workspace.db.write() as connection:
        audit = audits.add(connection, _checked(name), user.id, synthetic=synthetic)
    return Access(workspace, user, audit, "owner")


def create_from(
    workspace: Workspace, user: User, files: Delivery, name: str | None, spec: str | None
) -> tuple[Access, Job]:
    """A new audit of these files, named after them unless a name is given.

    The results of a re-run's batch file go to the audit that waits for them instead.
    """
    received = files.finish()
    if len(received) == 1 and is_export(received[0][1], workspace.limits):
        if spec:
            raise InputError("An exported audit brings its own contracts. Open it without a spec.")
        return open_export(workspace, user, *received[0], name=name)
    refuse_exports(received, workspace.limits)
    if waiting := awaiting(workspace, user, received):
        return waiting, start_import(waiting, files, spec)
    with workspace.db.together():
        access = create_audit(workspace, user, name or _name_after(files.names))
        return access, start_import(access, files, spec)


def open_export(
    workspace: Workspace,
    user: User,
    received_as: str,
    path: Path,
    *,
    name: str | None = None,
    in_place: bool = False,
) -> tuple[Access, Job]:
    """A new audit of an exported one. Only `user` belongs to it."""
    manifest = Archive(received_as, path, workspace.limits).manifest
    with workspace.db.together():
        access = create_audit(workspace, user, name or manifest.name, synthetic=manifest.synthetic)
        return access, start_restoring(access, received_as, path, in_place=in_place)


def import_paths(
    workspace: Workspace,
    user: User,
    paths: Sequence[Path],
    spec: str | None = None,
    *,
    name: str | None = None,
    audit_id: int | None = None,
) -> tuple[Access, Job]:
    """Copy files of this machine into an audit, a new one unless `audit_id` is given."""
    access = None if audit_id is None else open_audit(workspace, user, audit_id, "member")
    with delivery(workspace) as files:
        files.add_paths(paths)
        if access is None:
            return create_from(workspace, user, files, name, spec)
        return access, start_import(access, files, spec)


def rename_audit(access: Access, name: str) -> None:
    with access.workspace.db.write() as connection:
        audits.change(connection, access.audit.id, name=_checked(name))


def list_audits(workspace: Workspace, user: User, audit_id: int | None = None) -> list[Listed]:
    """Newest first."""
    with workspace.db.read() as connection:
        return [
            Listed(
                audit,
                role,
                next(iter(counts.heads(connection, audit.id, 1)), None),
                next(iter(jobs.of_audit(connection, audit.id, SHOWN_KINDS, 1)), None),
            )
            for audit, role in audits.of_user(connection, user.id, audit_id)
        ]


def all_audits(workspace: Workspace) -> list[Audit]:
    """Whoever they belong to: for the command line, which has the database itself."""
    with workspace.db.read() as connection:
        rows = list(stored_rows(connection, audits.audits, ~audits.audits.c.deleted))
    return [Audit(**row._asdict() | {"name": row.name.decode(errors="replace")}) for row in rows]


def file_name(audit: Audit, suffix: str) -> str:
    """For a download, and safe as a path on any system."""
    return ("-".join(re.findall(r"\w+", audit.name))[:50] or "audit") + suffix


def _checked(name: str) -> str:
    name = name.strip()
    if not 0 < len(name) <= LONGEST_NAME:
        raise InputError(f"Give the audit a name of 1 to {LONGEST_NAME} characters.")
    return name


def _name_after(names: list[str]) -> str:
    first = next((name for name in names if not name.lower().endswith(".toml")), names[0])
    stem = PurePosixPath(first).stem.removesuffix(".tar")
    return stem.strip()[:LONGEST_NAME] or "Untitled"
