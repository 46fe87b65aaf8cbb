"""What became of each upload to an audit."""

from collections import defaultdict
from dataclasses import dataclass

from retally.audits.access import Access
from retally.audits.counts import Count, latest_count
from retally.audits.jobs import find_job, jobs_of
from retally.audits.removal import delete_audit
from retally.audits.setup.kept import spec_of, uploads_in
from retally.audits.uploads import uploads_of
from retally.errors import ConflictError
from retally.store import jobs, runs
from retally.store.audits import Upload
from retally.store.jobs import Job
from retally.store.runs import StoredRun

_LISTED = 50

FORMAT_NAMES = {
    "lm-eval": "lm-evaluation-harness",
    "inspect": "Inspect",
    "helm": "HELM",
    "opencompass": "OpenCompass",
    "vlmevalkit": "VLMEvalKit",
    "openai-batch": "OpenAI batch",
    "anthropic-batch": "Anthropic batch",
    "gemini-batch": "Gemini batch",
    "bedrock-batch": "Bedrock batch",
    "provider-reply": "Provider replies",
    "retally": "Retally's own input",
    "json": "JSON",
    "jsonl": "JSON Lines",
    "csv": "CSV",
    "tsv": "TSV",
    "xlsx": "Excel workbook",
    "parquet": "Parquet",
}


@dataclass(frozen=True)
class Receipt:
    job: Job
    uploads: list[Upload]
    retried: bool
    """A later import has taken up all its files."""
    runs: list[StoredRun]
    """The first few of those that it added."""
    unscored: list[str]
    inferred: list[str]
    """The tasks that a set-up could improve."""

    @property
    def spec(self) -> str | None:
        return spec_of(self.job)

    @property
    def outputs(self) -> int:
        return sum(self.job.result.get("outputs", {}).values())

    @property
    def passed_over(self) -> dict[str, list[str]]:
        """Paths by reason, the commonest first."""
        paths = defaultdict(list)
        for entry in self.job.result.get("passed_over", ()):
            paths[entry["reason"]].append(entry["path"])
        return dict(sorted(paths.items(), key=lambda entry: -len(entry[1])))


def receipts_of(access: Access) -> tuple[list[Receipt], list[Upload]]:
    """One for each import, newest first, and the kept files that no import has read."""
    uploads = uploads_of(access)
    count = latest_count(access.workspace, access.audit.id)
    added = _runs_by_job(count) if count else {}
    contracts = count.basis.contracts if count else {}
    receipts: list[Receipt] = []
    later: list[set[str]] = []
    for job in jobs_of(access):
        if job.kind == "import":
            own = uploads_in(job, uploads)
            # A spec that came as a file is often what was wrong, and is then not sent again.
            data = {u.sha256 for u in own if not u.name.lower().endswith(".toml")}
            its_runs, tasks = added.get(job.id, ([], []))
            scored = [task for task in tasks if contracts[task].metric]
            receipts.append(
                Receipt(
                    job,
                    own,
                    retried=job.state != "done" and any(data <= other for other in later),
                    runs=its_runs,
                    unscored=[task for task in tasks if not contracts[task].metric],
                    inferred=[task for task in scored if contracts[task].inferred],
                )
            )
            later.append(data)
    read = {upload.id for receipt in receipts for upload in receipt.uploads}
    return receipts, [upload for upload in uploads if upload.id not in read]


_Added = dict[int, tuple[list[StoredRun], list[str]]]


def _runs_by_job(count: Count) -> _Added:
    """Each job's first runs, and all its tasks."""

    def load() -> tuple[_Added, int]:
        by_job = defaultdict(list)
        with count.workspace.db.read() as connection:
            for stored in runs.published(connection, count.audit_id):
                if stored.id in count.tallies:
                    by_job[stored.job_id].append(stored)
        added = {
            job_id: (some[:_LISTED], sorted({stored.run.task for stored in some}))
            for job_id, some in by_job.items()
        }
        return added, sum(len(str(value)) for value in added.values())

    return count.workspace.remember(("runs by job", count.audit_id, count.number), load)


def dismiss(access: Access, job_id: int) -> Job:
    """Stop pointing to an ended job above the matrix. It stays on record."""
    job = find_job(access, job_id)
    if job.active:
        raise ConflictError("This job is still running. Wait for its end, or cancel it.")
    with access.workspace.db.write() as connection:
        jobs.change(connection, job.id, result=job.result | {"dismissed": True})
    return find_job(access, job_id)


def discard(access: Access) -> None:
    """Delete an audit that never got a count, which takes no typed confirmation."""
    if latest_count(access.workspace, access.audit.id):
        raise ConflictError("This audit has results by now. Delete it on its Settings page.")
    delete_audit(access)
