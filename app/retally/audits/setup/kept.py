"""The files that a set-up works on, and importing them once it is done."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass

from retally.audits import importing
from retally.audits.access import Access
from retally.audits.catalogue import LONGEST_NAME, create_audit
from retally.audits.jobs import find_job
from retally.audits.uploads import find_upload, folder_of, uploads_of
from retally.errors import ConflictError, NotFoundError
from retally.formats import Source, Spec
from retally.store import audits
from retally.store.audits import Upload
from retally.store.jobs import Job

# An empty text would mean "no spec", and so the one in the archive.
_EMPTY_SPEC = "# Everything is taken from the files.\n"


@dataclass(frozen=True)
class Kept:
    """An ended import's uploads, with any that were added to set it up."""

    access: Access
    job: Job
    own: list[Upload]
    added: list[Upload]

    @property
    def uploads(self) -> list[Upload]:
        """A file that is sent again under its name replaces the earlier one."""
        names = {upload.name for upload in self.added}
        return [upload for upload in self.own if upload.name not in names] + self.added

    @property
    def sources(self) -> list[Source]:
        folder = folder_of(self.access.workspace, self.access.audit)
        return [Source(upload.name, folder / upload.sha256) for upload in self.uploads]

    @property
    def makes_new_audit(self) -> bool:
        """Outputs never change, so files that were imported are not mapped again in place."""
        return self.job.state == "done"

    @property
    def new_name(self) -> str:
        return f"{self.access.audit.name[: LONGEST_NAME - 10]} (set up)"


def spec_of(job: Job) -> str | None:
    """The one that an import was given, or found among its files."""
    return job.params.get("spec") or job.result.get("spec")


def uploads_in(job: Job, uploads: Sequence[Upload]) -> list[Upload]:
    """By name and hash, which unlike ids stay the same when an audit moves to another server."""
    by_key = {(upload.name, upload.sha256): upload for upload in uploads}
    keys = [(given["name"], given["sha256"]) for given in job.params.get("uploads", ())]
    return [by_key[key] for key in keys if key in by_key]


def kept_files(access: Access, job_id: int, added: Sequence[int] = ()) -> Kept:
    job = find_job(access, job_id)
    own = uploads_in(job, uploads_of(access))
    if job.kind != "import" or not own:
        raise NotFoundError(f"Job {job_id} imported no files, so it has nothing to set up.")
    if job.active:
        raise ConflictError("This import is still running. Wait for its end, or cancel it.")
    latest = {upload.name: upload for upload, _ in (find_upload(access, one) for one in added)}
    return Kept(access, job, own, list(latest.values()))


def start(kept: Kept, spec: str, name: str | None = None) -> Job:
    """Import under this spec. The job tells which audit that is in."""
    Spec.from_toml(spec, "The spec")
    access, uploads = kept.access, kept.uploads
    if kept.makes_new_audit:
        name = kept.new_name if name is None else name
        access = create_audit(access.workspace, access.user, name, synthetic=access.audit.synthetic)
        uploads = _copy(kept, access)
    given = [{"id": one.id, "name": one.name, "sha256": one.sha256} for one in uploads]
    return importing.import_kept(access, given, spec if spec.strip() else _EMPTY_SPEC)


def _copy(kept: Kept, to: Access) -> list[Upload]:
    folder = folder_of(to.workspace, to.audit)
    folder.mkdir(parents=True, exist_ok=True)
    for path in {source.path for source in kept.sources}:
        try:
            os.link(path, folder / path.name)
        except OSError:
            shutil.copyfile(path, folder / path.name)
    with to.workspace.db.write() as connection:
        return [
            audits.add_upload(connection, to.audit.id, one.name, one.sha256, one.size)
            for one in kept.uploads
        ]
