"""Writes runs and their outputs in batches, out of sight until a count publishes them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from sqlalchemy import Connection

from retally.audits.jobs import Work
from retally.errors import LimitError
from retally.formats.parts import Draft
from retally.outputs import Output
from retally.store import outputs, runs
from retally.store.outputs import Packed, RunHash
from retally.store.positions import MAX_POSITIONS


@dataclass(eq=False)
class _Pending:
    draft: Draft
    part: int
    hash: RunHash = field(default_factory=RunHash)
    id: int = 0


class Stager:
    """A part's runs become `staged` together. If another attempt got there first, they never do."""

    def __init__(self, work: Work) -> None:
        self._work = work
        self._progress = 0
        self._ended: list[_Pending] = []
        self._rows: list[tuple[_Pending, int, Packed]] = []
        self._pictures: dict[str, bytes] = {}
        self._bytes = 0

    def add_part(self, part: int, size: int, rows: Iterable[tuple[Draft, Output]]) -> None:
        """Take in a part's outputs, moving the job's progress on by `size` in all."""
        its_runs: dict[Draft, _Pending] = {}
        for draft, output in rows:
            run = its_runs.get(draft) or its_runs.setdefault(draft, _Pending(draft, part))
            position = run.hash.n
            if position >= MAX_POSITIONS:
                raise LimitError(f"{output.origin}: a run holds at most {position:,} outputs.")
            packed = outputs.pack(output, self._work.job.audit_id, run.hash, self._pictures)
            self._rows.append((run, position, packed))
            self._bytes += len(packed.text) + len(packed.record)
            for image in output.images:
                self._bytes += len(image.data or b"")
            if len(self._rows) >= outputs.BATCH_OUTPUTS or self._bytes >= outputs.BATCH_BYTES:
                step = min(self._bytes, size)
                self._progress, size = self._progress + step, size - step
                self.flush()
        self._progress += size
        self._ended += its_runs.values()

    def flush(self) -> None:
        job = self._work.job
        with self._work.workspace.db.write() as connection:
            new = list(dict.fromkeys(run for run, _, _ in self._rows if not run.id))
            ids = runs.begin(connection, job.audit_id, job.id, [run.part for run in new])
            for run, run_id in zip(new, ids, strict=True):
                run.id = run_id
            outputs.add(connection, [(run.id, at, packed) for run, at, packed in self._rows])
            outputs.add_images(connection, job.audit_id, self._pictures)
            # This also locks the job's row, so two attempts cannot both stage a part.
            self._work.advance(connection, self._progress)
            if self._ended:
                self._stage(connection)
        self._rows, self._ended, self._pictures = [], [], {}
        self._bytes = self._progress = 0

    def _stage(self, connection: Connection) -> None:
        taken = runs.staged_parts(connection, self._work.job.id)
        finished = [
            {
                "run_id": run.id,
                "run": run.draft.run,
                "contract": run.draft.contract,
                "n": run.hash.n,
                "sha256": run.hash.of(run.draft.run),
            }
            for run in self._ended
            if run.part not in taken
        ]
        runs.stage(connection, finished)
