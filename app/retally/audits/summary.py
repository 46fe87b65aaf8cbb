"""A count as JSON: what `retally audit --json` prints and the API returns."""

from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from retally.analysis import Cell, Finding, Suggestion
from retally.audits.counts import Count
from retally.contracts import Contract

_NAMES = ("model", "task", "variant", "scorer", "run")


class NamedCell(Cell, kw_only=True):
    """The totals of one run under one scorer. A name that the files do not give is null."""

    model: str | None  # type: ignore[assignment]
    task: str | None  # type: ignore[assignment]
    variant: str | None  # type: ignore[assignment]
    scorer: str | None  # type: ignore[assignment]


class NamedFinding(Finding, kw_only=True):
    """One reason to doubt a cell. In a finding about two cells, the names that differ are null."""

    model: str | None
    task: str | None
    variant: str | None
    scorer: str | None  # type: ignore[assignment]
    run: str | None


class Task(Struct):
    task: str | None
    contract: Contract
    contract_changed: bool


class Summary(Struct, kw_only=True):
    outputs: int
    cells: list[NamedCell]
    findings: list[NamedFinding]
    suggestions: list[Suggestion]
    tasks: list[Task]
    count: int
    reader_version: str
    rules: dict[str, Any]
    rules_registered: bool


def summarise(count: Count) -> Summary:
    basis = count.basis
    return Summary(
        outputs=count.outputs,
        cells=[NamedCell(**asdict(cell) | _names(cell)) for cell in count.cells],
        findings=[_finding(count, finding) for finding in count.findings],
        suggestions=count.diagnosis.suggestions,
        tasks=[
            Task(task or None, basis.contract_for(task), task in basis.changed_tasks)
            for task in basis.contracts
        ],
        count=count.number,
        reader_version=basis.reader_version,
        rules=basis.rules,
        rules_registered=basis.registered,
    )


def _names(cell: Cell) -> dict[str, Any]:
    return {name: getattr(cell, name) or None for name in _NAMES}


def _finding(count: Count, finding: Finding) -> NamedFinding:
    names = _names(count.cell(finding.run_id, finding.scorer))
    if finding.other_run_id is not None:
        other = _names(count.cell(finding.other_run_id))
        names = {key: name if name == other[key] else None for key, name in names.items()}
    return NamedFinding(**asdict(finding) | names)
