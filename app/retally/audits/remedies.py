"""What Retally itself can do about a finding."""

from typing import Literal, NamedTuple

from retally.analysis import Cell, Finding
from retally.audits.counts import Count

_RERUN = ("truncation", "stop-sequence", "degenerate-output", "provider-errors")


class Remedy(NamedTuple):
    label: str
    where: Literal["rules", "rerun", "pair"]
    other: Cell | None = None
    """For a comparison, the second cell, where the finding names one."""


def remedy_of(count: Count, finding: Finding) -> Remedy | None:
    """A floor that a cause explains has that cause's remedy."""
    if finding.other_run_id is not None:
        cells = count.cells_by_run[finding.other_run_id]
        rival = next((cell for cell in cells if cell.scorer == finding.scorer), cells[0])
        return Remedy("Compare the two", "pair", rival)
    if (scorer := finding.selection.versus) is not None:
        return Remedy("Compare the scorers", "pair", count.cell(finding.run_id, scorer))
    if finding.cause in _RERUN:
        return Remedy("Re-run", "rerun")
    if finding.cause.startswith("missed-answers") and _has_suggestion(count, finding):
        return Remedy("See suggested rules", "rules")
    if finding.cause == "suspect-reference":
        return Remedy("Correct a reference", "rules")
    if finding.cause == "missing-items" and len(count.cells_by_run) > 1:
        return Remedy("Compare on shared items", "pair")
    return None


def _has_suggestion(count: Count, finding: Finding) -> bool:
    if finding.cause == "missed-answers:rule":
        return True
    examples = (run for each in count.diagnosis.suggestions for run, _ in each.examples)
    return count.cell(finding.run_id).task in {count.cell(run).task for run in examples}
