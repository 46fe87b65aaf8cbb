"""Verifying in the background, for the page and the API: a large audit takes minutes."""

import msgspec

from retally.audits.access import Access
from retally.audits.counting import SHARE_OUTPUTS
from retally.audits.jobs import Steps, Work, submit
from retally.audits.verifying.chain import expected_hash
from retally.audits.verifying.examination import verify
from retally.audits.verifying.progress import progress_of
from retally.audits.verifying.results import Verification
from retally.errors import ConflictError
from retally.store import audits, counts, jobs, ledger, tallies
from retally.store.jobs import Job


def start_verifying(access: Access, expect: str | None = None) -> Job:
    expect = expected_hash(expect)
    with access.workspace.db.write() as connection:
        audits.lock(connection, access.audit.id)
        if any(job.active for job in jobs.of_audit(connection, access.audit.id, ("verify",), 1)):
            raise ConflictError("This audit is being verified already. Wait for that to end.")
        return submit(connection, access, "verify", expect=expect)


def latest_verification(access: Access) -> tuple[Job | None, Verification | None]:
    """The job, and what it found if it is done."""
    with access.workspace.db.read() as connection:
        job = next(iter(jobs.of_audit(connection, access.audit.id, ("verify",), 1)), None)
    if job is None or job.state != "done":
        return job, None
    return job, msgspec.convert(job.result, Verification)


def has_changed_since(access: Access, job: Job, found: Verification) -> bool:
    with access.workspace.db.read() as connection:
        number, _ = ledger.head(connection, access.audit.id)
        latest = counts.heads(connection, access.audit.id, 1)
    return number != found.ledger_number or any(c.created_at > job.created_at for c in latest)


def flow(steps: Steps) -> None:
    steps.many(recheck, [None], heavy=steps.one(is_large))


def is_large(work: Work) -> bool:
    with work.workspace.db.read() as connection:
        known = tallies.of_audit(connection, work.job.audit_id)
    return sum(n for _, n in known.values()) > SHARE_OUTPUTS


def recheck(work: Work, _: None) -> None:
    with work.workspace.db.read() as connection:
        audit = audits.get(connection, work.job.audit_id)
    assert audit is not None
    found = verify(work.workspace, audit, work.job.params["expect"], progress_of(work))
    with work.workspace.db.write() as connection:
        work.change(connection, state="done", result=msgspec.to_builtins(found))
