"""One entry for each cause, however many cells it touches."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from retally.analysis.findings.kinds import KINDS
from retally.analysis.results import Cause, Cell, Finding, worst_first
from retally.analysis.wording import cell_name, listing, number


def causes_of(findings: Iterable[Finding], cells: Sequence[Cell]) -> list[Cause]:
    by_key: dict[str, list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=worst_first):
        by_key[finding.cause].append(finding)
    names = _Names(cells)
    return [_cause(key, shared, names) for key, shared in by_key.items()]


class _Names:
    """Names a cell by its scorer or run only where the rest does not tell it from another."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self._cells = {(cell.run_id, cell.scorer): cell for cell in cells}
        self._scorers = Counter(cell.run_id for cell in cells)
        self._runs = Counter((cell.model, cell.task, cell.variant, cell.scorer) for cell in cells)

    def cell(self, finding: Finding) -> Cell:
        return self._cells[finding.run_id, finding.scorer]

    def name(self, finding: Finding) -> str:
        cell = self.cell(finding)
        rerun = self._runs[cell.model, cell.task, cell.variant, cell.scorer] > 1
        scorer = cell.scorer if self._scorers[cell.run_id] > 1 else ""
        return cell_name(cell, scorer, f"run {cell.run}" if rerun else "")


def _cause(key: str, findings: list[Finding], names: _Names) -> Cause:
    worst = findings[0]
    first = f"{names.name(worst)}: {worst.message[:1].lower()}{worst.message[1:]}"
    kind = worst.kind
    cells = {(f.run_id, f.scorer): names.cell(f) for f in findings}
    if len({(f.run_id, f.scorer) for f in findings if f.kind == kind}) < len(cells):
        kind = key.partition(":")[0]
    message = first
    if len(cells) > 1:
        # Two scorers of one run see the same outputs.
        by_run: dict[int, int] = defaultdict(int)
        for finding in findings:
            if finding.kind == kind:
                by_run[finding.run_id] = max(by_run[finding.run_id], finding.n)
        summary = KINDS[kind].summary.format(
            outputs=number(sum(by_run.values()), "output"), cells=number(len(cells), "cell")
        )
        models = listing((cell.model for cell in cells.values()), noun="other model")
        tasks = listing((cell.task for cell in cells.values()), noun="other task")
        where = " on ".join(filter(None, [models, tasks]))
        lead_in = "Worst is" if worst.stake > findings[-1].stake else "One is"
        message = f"{summary}{f' ({where})' if where else ''}. {lead_in} {first}"
    return Cause(
        key=key,
        kind=kind,
        severity=worst.severity,
        message=message,
        next_step=worst.next_step,
        findings=findings,
    )
