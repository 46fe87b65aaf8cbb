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
    own_kind = key.partition(":")[0]
    # The entry speaks of the cause, also where one of its effects has more at stake.
    causal = [f for f in findings if f.kind in (own_kind, "hidden-reasoning")]
    worst = causal[0]
    everywhere = sum(f.kind == worst.kind for f in causal) == sum(
        f.kind == own_kind for f in causal
    )
    kind = worst.kind if everywhere else own_kind
    message = f"{names.name(worst)}: {worst.message[:1].lower()}{worst.message[1:]}"
    alike = [finding for finding in findings if finding.kind == kind]
    summary = f"{_summary(kind, alike, names)}." if len(alike) > 1 else ""
    if summary:
        lead_in = "Worst is" if alike[0].stake > alike[-1].stake else "One is"
        message = f"{summary} {lead_in} {message}"
    return Cause(
        key=key,
        kind=kind,
        severity=findings[0].severity,
        message=message,
        summary=summary,
        next_step=worst.next_step,
        findings=findings,
    )


def _summary(kind: str, findings: list[Finding], names: _Names) -> str:
    # Two scorers of one run see the same outputs.
    by_run: dict[int, int] = defaultdict(int)
    for finding in findings:
        by_run[finding.run_id] = max(by_run[finding.run_id], finding.n)
    summary = KINDS[kind].summary.format(
        outputs=number(sum(by_run.values()), "output"), cells=number(len(findings), "cell")
    )
    cells = [names.cell(finding) for finding in findings]
    models, tasks = dict.fromkeys(c.model for c in cells), dict.fromkeys(c.task for c in cells)
    # What all the cells share is named once, with the example.
    where = [
        listing(each, noun=f"other {noun}")
        for noun, each in (("model", models), ("task", tasks))
        if len(each) > 1
    ]
    return f"{summary} ({' on '.join(where)})" if where else summary
