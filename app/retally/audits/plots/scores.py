"""Scores with their intervals, on one axis."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from retally.analysis import Cell, Difference, ScoreMark, score_marks
from retally.audits.figures import score, span
from retally.audits.plots.frame import Figure, Link, Trace, axis, colour, inert, row_figure

LOOKS = {
    "reported": ("muted", "square"),
    "recounted": ("accent", "circle"),
    "answered only": ("muted", "circle-open"),
    "bounds": ("truncated", "line-ns-open"),
}


class Estimate(NamedTuple):
    label: str
    value: float | None
    """None draws the interval as a solid range."""
    interval: tuple[float, float] | None
    href: str | None = None
    token: str = "accent"
    symbol: str = "circle"


def marks_of(cell: Cell) -> list[ScoreMark]:
    """Where there is no text, no output can be missing, and bounds say nothing."""
    return [mark for mark in score_marks(cell) if cell.statuses or mark.value is not None]


def score_figure(cell: Cell, link: Link, *, labelled: bool = True) -> Figure:
    """The cell's four scores, less those that are unknown."""
    estimates = [
        Estimate(mark.label, mark.value, mark.interval, link(mark.selection), *LOOKS[mark.label])
        for mark in marks_of(cell)
    ]
    return estimates_figure(estimates, cell.maximum, labelled=labelled)


def estimates_figure(
    estimates: Sequence[Estimate], maximum: float | None, *, labelled: bool = True
) -> Figure:
    """One row each. The axis runs from 0 to the maximum, and further where a mark does."""
    ends = [end for each in estimates for end in (each.value or 0, *(each.interval or ()))]
    low, high = min([0, *ends]), max([maximum or 0, *ends]) or 1
    room = (high - low) * 0.015
    return row_figure(
        [trace for row, each in enumerate(estimates) for trace in traces_of(row, each)],
        [each.label for each in estimates],
        axis(range=[low - room, high + room]),
        labelled=labelled,
    )


def gaps_figure(gaps: Sequence[Difference], link: Callable[[Difference], str]) -> Figure:
    """Paired differences with their intervals, on an axis that has 0 in the middle."""
    ends = [end for gap in gaps for end in (gap.difference or 0, *(gap.interval or ()))]
    reach = max(map(abs, ends)) * 1.15 or 1
    estimates = [
        Estimate(gap.basis, gap.difference, gap.interval, link(gap), *LOOKS[gap.basis])
        for gap in gaps
    ]
    return row_figure(
        [trace for row, each in enumerate(estimates) for trace in traces_of(row, each)],
        [each.label for each in estimates],
        axis(range=[-reach, reach], zeroline=True, zerolinecolor=colour("muted"), nticks=7),
        labelled=False,
    )


def traces_of(row: int, estimate: Estimate) -> list[Trace]:
    label, value, interval, href, token, symbol = estimate
    is_flat = value is None and interval is not None and interval[0] == interval[1]
    ink = colour("muted" if is_flat else token)
    if value is None:
        words = f"{inert(label)}: {span(interval)}"
    else:
        words = f"{inert(label)}: {score(value)}" + (
            f"<br>95%: {span(interval)}" if interval else ""
        )
    shared = {"hovertext": words, "cliponaxis": False}
    marker = {"color": ink, "symbol": symbol, "size": 11, "line": {"width": 2, "color": ink}}
    if value is None:
        assert interval is not None
        low, high = interval
        band = {"base": [low], "x": [high - low], "width": 0.3, "marker": {"color": ink}}
        ends = {"x": [low, high], "y": [row, row], "marker": {**marker, "size": 16}}
        return [
            {"type": "bar", "orientation": "h", "y": [row], "customdata": [href], **band, **shared},
            {"type": "scatter", "mode": "markers", "customdata": [href, href], **ends, **shared},
        ]
    point: Trace = {"x": [value], "y": [row], "customdata": [href], "marker": marker}
    if interval:
        point["error_x"] = {
            "array": [interval[1] - value],
            "arrayminus": [value - interval[0]],
            "color": ink,
            "thickness": 1.5,
            "width": 4,
        }
    return [{"type": "scatter", "mode": "markers", **point, **shared}]
