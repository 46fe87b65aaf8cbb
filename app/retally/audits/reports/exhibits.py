"""The cells that matter most, each with the plots that show why."""

from itertools import zip_longest
from typing import NamedTuple

from retally.analysis import STATUSES, Cell, ScoreMark, Selection, length_plot, score_marks
from retally.analysis.breakdown import slice_rows
from retally.analysis.clustering import clustering_of
from retally.analysis.counted import CellView
from retally.audits.counts import Count
from retally.audits.matrix import change_of
from retally.audits.plots.frame import Figure
from retally.audits.plots.lengths import TOKENS, length_figure
from retally.audits.plots.scores import score_figure
from retally.audits.plots.slices import slice_figure

MOST = 6
_SLICES = 10
_ROUGH_BYTES = 30_000


class Plot(NamedTuple):
    title: str
    figure: Figure
    series: dict[str, str]
    """The design token that colours each."""


class Exhibit(NamedTuple):
    cell: Cell
    marks: list[ScoreMark]
    scores: Figure
    plots: list[Plot]


def exhibits_of(count: Count) -> list[Exhibit]:
    def load() -> tuple[list[Exhibit], int]:
        return [_exhibit(count, cell) for cell in _chosen(count)], MOST * _ROUGH_BYTES

    return count.workspace.remember(("exhibits", count.audit_id, count.number), load)


def _chosen(count: Count) -> list[Cell]:
    """The worst cell of each serious cause, then the next worst, then the largest changes."""
    serious = [
        [count.cell(f.run_id, f.scorer) for f in cause.findings[:MOST] if f.severity != "low"]
        for cause in count.diagnosis.causes
    ]
    cells = [cell for rank in zip_longest(*serious) for cell in rank if cell]
    moved = sorted(count.cells, key=lambda cell: -abs(change_of(cell) or 0) / (cell.maximum or 1))
    cells += [cell for cell in moved[:MOST] if change_of(cell)]
    cells = cells or [cell for cell in moved if score_marks(cell)][:1]
    return list({(cell.run_id, cell.scorer): cell for cell in cells}.values())[:MOST]


def _nowhere(_: Selection) -> None:
    return None


def _exhibit(count: Count, cell: Cell) -> Exhibit:
    plots = []
    uneven = any(finding.kind == "uneven-loss" for finding in count.findings_of(cell))
    if uneven or "truncated" in cell.statuses:
        view = CellView(count.counted(cell.run_id), cell.scorer)
        if "truncated" in cell.statuses and (lengths := length_plot(view.counted)):
            series = {bar.series: TOKENS[bar.series] for bar in lengths.whole}
            plots.append(Plot("Length of the outputs", length_figure(lengths, _nowhere), series))
        if uneven and (found := clustering_of(view.tally, view.unanswered)):
            plots.append(_slices(view, found.field))
    return Exhibit(cell, score_marks(cell), score_figure(cell, _nowhere, labelled=False), plots)


def _slices(view: CellView, field: str) -> Plot:
    rows = slice_rows(view, view.tally.slices[field])
    shown = sorted(rows, key=lambda row: row.statuses.get("answered", 0) / row.n)[:_SLICES]
    part = f": the {len(shown)} least answered of {len(rows)}" if len(rows) > len(shown) else ""
    present = [status for status in STATUSES if any(status in row.statuses for row in shown)]
    series = {status.replace("_", " "): status for status in present}
    return Plot(f"Outputs by {field}{part}", slice_figure(shown, field, _nowhere), series)
