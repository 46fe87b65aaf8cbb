"""Files that an audit has imported before, under whatever name."""

from retally.audits.jobs import Work
from retally.formats import Survey
from retally.store import jobs

_COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zstd")


def repeated_parts(work: Work, found: Survey) -> list[int]:
    """The parts made only of uploads whose very bytes were imported under the same spec.

    Their runs' hashes would not show it where the file's name gives the model its name.
    """
    spec = found.spec and found.spec.to_toml()
    with work.workspace.db.read() as connection:
        earlier = jobs.of_audit(connection, work.job.audit_id, ("import",))
    known = {
        upload["sha256"]
        for job in earlier
        if job.state == "done" and job.result.get("spec") == spec
        for upload in job.params.get("uploads", ())
    }
    names = {u["name"] for u in work.job.params.get("uploads", ()) if u["sha256"] in known}
    # A compressed file goes by its name without the last suffix, and an archive is a folder.
    names |= {name.rpartition(".")[0] for name in names if name.endswith(_COMPRESSED)}
    return [
        index
        for index, part in enumerate(found.parts)
        if all(path.partition("/")[0] in names for path in part.files)
    ]
