"""What a cell's page shows above its outputs, and which of its plots have something to say."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from retally.analysis import (
    MARKS,
    CapPoint,
    Cell,
    Finding,
    Group,
    LengthPlot,
    Selection,
    SliceRow,
    length_plot,
    lower_caps,
)
from retally.audits.browsing import CellView, Read, fetch
from retally.audits.plots.lengths import cap_on_axis
from retally.audits.search.words import Excerpt
from retally.errors import NotFoundError

GROUPS_SHOWN = 30
_FEWEST_TO_PLOT = 5
_OVERVIEW_BYTES = 50_000


@dataclass(frozen=True)
class Overview:
    fields: list[str]
    """The slice fields that divide the cell, the most telling first."""
    lengths: LengthPlot | None
    caps: list[CapPoint]
    marks: dict[str, int]
    """The size of each mark that picks some outputs and not all."""
    unanswered: int
    token_caps: list[int]
    """Those that the outputs were made under."""


def overview_of(view: CellView) -> Overview:
    def load() -> tuple[Overview, int]:
        cell, slices = view.cell, view.breakdown().slices
        fields = [field for field, rows in slices.items() if 1 < len(rows) < cell.n]
        fields.sort(key=lambda field: -_unevenness(slices[field]))
        sizes = {mark: len(view.positions(Selection(mark=(mark,)))) for mark in MARKS}
        marks = {mark: n for mark, n in sizes.items() if 0 < n < cell.n}
        plot = length_plot(view.counted) if cell.n >= _FEWEST_TO_PLOT else None
        lengths = plot if plot and plot.whole and _says_something(plot) else None
        caps = lower_caps(view.counted, cell.scorer) if lengths and _near_a_cap(lengths) else []
        varies = len({point.score for point in caps}) > 2
        named = np.unique(view.counted.tally.cap)
        overview = Overview(
            fields=fields,
            lengths=lengths,
            caps=caps if varies else [],
            marks=marks,
            unanswered=sizes["unanswered"],
            token_caps=named[named > 0].tolist(),
        )
        return overview, _OVERVIEW_BYTES

    return view.remember("overview", load)


def _near_a_cap(plot: LengthPlot) -> bool:
    """A cap is in tokens, and one that the files do not name may be anywhere."""
    return plot.unit == "tokens" and bool(cap_on_axis(plot) or not plot.cap)


def _says_something(plot: LengthPlot) -> bool:
    outcomes = {bar.series for bar in plot.whole}
    if "cut off" in outcomes:
        return True
    spread = len({bar.high for bar in plot.whole}) > 2
    return spread and (_near_a_cap(plot) or len(outcomes) > 1 or bool(plot.parts))


def share_unanswered(row: SliceRow) -> float:
    return (sum(row.statuses.values()) - row.statuses.get("answered", 0)) / row.n


def _unevenness(rows: Sequence[SliceRow]) -> float:
    """The spread of losses between slices, for each degree of freedom."""
    mean = sum(share_unanswered(row) * row.n for row in rows) / sum(row.n for row in rows)
    return sum(row.n * (share_unanswered(row) - mean) ** 2 for row in rows) / (len(rows) - 1)


def slices_of(view: CellView, field: str) -> list[SliceRow]:
    """The least answered first."""
    rows = view.breakdown().slices.get(field)
    if rows is None:
        raise NotFoundError(f"This run has no slice field {field!r}.")
    return sorted(rows, key=lambda row: -share_unanswered(row))


def examples_of(view: CellView, groups: Sequence[Group]) -> dict[int, Read]:
    """By position."""
    positions = sorted({position for group in groups for position in group.examples})
    return {read.position: read for read in fetch(view.count, view.cell, positions)}


def problem_excerpt(read: Read, group: Group) -> Excerpt | None:
    """The place in an example that shows the group's cause, where the cause has one."""
    for problem in read.reading.problems if read.reading else ():
        if problem.span and problem.message == group.label:
            return Excerpt.around(read.output.text, *problem.span)
    return None


def first_of(view: CellView, finding: Finding) -> int | None:
    return int(view.positions(finding.selection)[0]) if finding.n else None


def measures_of(cell: Cell) -> list[tuple[str, float | None, float | None]]:
    """The metric's further measures, each as reported and as recounted."""
    names = dict.fromkeys([*cell.recounted_extras, *cell.reported_extras])
    pairs = [(n, cell.reported_extras.get(n), cell.recounted_extras.get(n)) for n in names]
    return [pair for pair in pairs if pair[1:] != (None, None)]
