"""Everything that a report shows."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from importlib.metadata import version
from typing import NamedTuple

from retally.analysis import Cause, Cell
from retally.audits import matrix
from retally.audits.access import Access
from retally.audits.counts import Count, find_count, history
from retally.audits.reports.exhibits import Exhibit, exhibits_of
from retally.audits.reports.history import Told, history_of
from retally.audits.reports.marks import DOUBTED, Mark, legend, marks_of
from retally.audits.reports.methods import methods_of
from retally.audits.reports.sheets import Layout, Sheet, sheet_of
from retally.audits.review import findings, summary
from retally.audits.terms import contracts_sha256, outputs_sha256
from retally.audits.uploads import uploads_of
from retally.contracts import Contract
from retally.scoring import describe_metric
from retally.store import ledger, runs
from retally.store.audits import Audit, Upload
from retally.store.columns import now
from retally.store.counts import CountHead


class Doubt(NamedTuple):
    cause: Cause
    cells: list[Cell]
    marks: list[Mark]
    standing: findings.Standing | None


class Task(NamedTuple):
    name: str
    contract: Contract
    scoring: str
    changed: bool


@dataclass(frozen=True)
class Report:
    audit: Audit
    count: Count
    head: CountHead
    latest: int
    """The number of the audit's latest count."""
    kept: bool
    """False for files that were audited in passing: no ledger of theirs outlives the report."""
    history: list[Told]
    uploads: list[Upload]
    review: summary.Summary | None
    made_at: datetime
    version: str

    @property
    def ledger_head(self) -> str | None:
        return self.history[-1].sha256 if self.kept else None

    @cached_property
    def methods(self) -> str:
        synthetic = self.audit.synthetic
        return methods_of(self.count, self.history, synthetic=synthetic, head=self.ledger_head)

    @cached_property
    def sheets(self) -> list[Sheet]:
        return [sheet_of(self.count, Layout("reported")), sheet_of(self.count, Layout("recounted"))]

    @cached_property
    def cells(self) -> list[Cell]:
        """In the order of the matrix."""
        grid = matrix.lay_out(self.count.cells)
        places = ((row, column) for row in grid.rows for column in grid.columns)
        return [cell for place in places for cell in grid.places.get(place, ())]

    def marks(self, cell: Cell, number: matrix.Number = "recounted") -> list[Mark]:
        """Those that say how a score was made. The findings have a section of their own."""
        return [mark for mark in marks_of(self.count, cell, number) if mark is not DOUBTED]

    @cached_property
    def legend(self) -> dict[Mark, str]:
        used = {mark for cell in self.count.cells for mark in self.marks(cell)}
        return legend(self.count, [told.entry for told in self.history], used)

    @cached_property
    def doubts(self) -> list[Doubt]:
        standings, doubts = findings.standings(self.count), []
        for cause in self.count.diagnosis.causes:
            places = dict.fromkeys((finding.run_id, finding.scorer) for finding in cause.findings)
            cells = [self.count.cell(*place) for place in places]
            marks = dict.fromkeys(mark for cell in cells for mark in self.marks(cell))
            doubts.append(Doubt(cause, cells, list(marks), standings.get(cause.key)))
        return doubts

    @property
    def exhibits(self) -> list[Exhibit]:
        return exhibits_of(self.count)

    @cached_property
    def tasks(self) -> list[Task]:
        basis = self.count.basis
        return [
            Task(name, contract, _scoring(contract), name in basis.changed_tasks)
            for name in sorted(basis.contracts)
            for contract in [basis.contract_for(name)]
        ]

    @property
    def contracts_sha256(self) -> str:
        return contracts_sha256(self.count.basis.contracts)

    @property
    def outputs_sha256(self) -> str:
        count = self.count

        def load() -> tuple[str, int]:
            with count.workspace.db.read() as connection:
                published = runs.published(connection, count.audit_id)
            return outputs_sha256(run for run in published if run.id in count.tallies), 200

        return count.workspace.remember(("outputs hash", count.audit_id, count.number), load)


def report_of(access: Access, number: int | None = None, *, kept: bool = True) -> Report:
    count = find_count(access, number)
    heads = history(access)
    with access.workspace.db.read() as connection:
        entries = ledger.entries(connection, access.audit.id)
    return Report(
        audit=access.audit,
        count=count,
        head=next(head for head in heads if head.number == count.number),
        latest=heads[0].number,
        kept=kept,
        history=history_of(count, entries),
        uploads=uploads_of(access),
        review=summary.summarise(access, count),
        made_at=now(),
        version=version("retally"),
    )


def _scoring(contract: Contract) -> str:
    if contract.metric:
        return describe_metric(contract.metric)
    return f"Not recounted. {contract.unscored_because or ''}".rstrip()
