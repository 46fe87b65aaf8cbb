"""One cell under examination, and how a finding about it is weighed."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from retally.analysis.columns import Array, Mask, count
from retally.analysis.counted import CellView
from retally.analysis.findings.kinds import KINDS
from retally.analysis.intervals import wilson
from retally.analysis.marks import marked, mask_of
from retally.analysis.results import SEVERITIES, Cell, Finding, Severity
from retally.analysis.selection import Selection
from retally.analysis.wording import part, sentence
from retally.outputs import Output
from retally.reading import Reading

Lookup = Callable[[int, int], tuple[Output, Reading | None]]

HIGH_STAKE = 0.10
MEDIUM_STAKE = 0.02
INFERRED_WEIGHT = 0.75
_SURE_STAKE = 0.05
"""A high finding's stake passes this even at the low end of its 95% interval."""


def severity_of(stake: float, n: int, weight: float = 1.0) -> Severity:
    """From the share of the score at stake, the size of the cell, and the evidence's weight."""
    weighed = min(stake * weight, 1.0)
    lone = stake * n < 1.5 and n > 1
    if weighed >= HIGH_STAKE and not lone and wilson(weighed, n)[0] >= _SURE_STAKE:
        return "high"
    return "medium" if weighed >= (HIGH_STAKE if lone else MEDIUM_STAKE) else "low"


def at_most(severity: Severity, ceiling: Severity) -> Severity:
    return max(severity, ceiling, key=SEVERITIES.index)


class Case:
    def __init__(self, view: CellView, cell: Cell, lookup: Lookup | None = None) -> None:
        self.view = view
        self.tally = view.tally
        self.cell = cell
        self.n = view.n
        self.findings: list[Finding] = []
        self._lookup = lookup

    @cached_property
    def share(self) -> float | None:
        """The score that the cell shows, as a share of its maximum."""
        shown = self.cell.recounted if self.cell.reported is None else self.cell.reported
        return None if shown is None else shown / self.view.scale

    @property
    def shown(self) -> Array:
        """The scores behind `share`."""
        return self.view.reported if self.view.has_reported else self.tally.score

    def marked(self, mark: str) -> Mask:
        return marked(self.view, mark)

    def part(self, k: int) -> str:
        return part(k, self.n)

    def example(self, mask: Mask) -> Output | None:
        if self._lookup is None:
            return None
        return self._lookup(self.cell.run_id, int(mask.argmax()))[0]

    def forgone(self, mask: Mask) -> float:
        """The share of the cell's maximum that these outputs did not earn."""
        earned = float(np.nansum(self.shown[mask].clip(0, 1))) if self.view.has_maximum else 0.0
        return (count(mask) - earned) / self.n

    def moved(self, mask: Mask) -> float:
        """How far these outputs' scores move under the recount, gains and losses alike."""
        if not self.view.is_comparable:
            return count(mask) / self.n
        gaps = self.tally.score[mask] - np.nan_to_num(self.view.reported[mask])
        return float(np.nansum(np.abs(gaps))) / self.n

    def report(
        self,
        kind: str,
        message: str,
        selection: Selection,
        stake: float,
        severity: Severity | None = None,
        *,
        cause: str | None = None,
        next_step: str | None = None,
        other_run_id: int | None = None,
    ) -> None:
        self.findings.append(
            Finding(
                kind=kind,
                severity=severity or severity_of(stake, self.n),
                message=sentence(message),
                next_step=next_step or KINDS[kind].next_step,
                stake=min(stake, 1.0),
                run_id=self.cell.run_id,
                scorer=self.cell.scorer,
                selection=selection,
                n=count(mask_of(self.view, selection)),
                cause=cause or kind,
                other_run_id=other_run_id,
            )
        )
