"""The outputs' lengths against the cap, and what a lower cap would have cost."""

from collections.abc import Sequence
from typing import Any

from retally.analysis import CapPoint, LengthBar, LengthPlot
from retally.audits.figures import plural, score
from retally.audits.plots.frame import Figure, Link, Trace, axis, colour, figure

TOKENS = {
    "answered": "answered",
    "cut off": "truncated",
    "other": "empty",
    "reasoning": "ambiguous",
    "visible": "no_answer",
}
"""The design token that colours each series."""
_HEIGHT = 210
_FAR = 3
"""A cap this many times the longest output would squeeze the bars into a corner."""


def cap_on_axis(plot: LengthPlot) -> int | None:
    longest = max(bar.high for bar in plot.whole)
    shown = plot.unit == "tokens" and plot.cap is not None and plot.cap <= _FAR * longest
    return plot.cap if shown else None


def length_figure(plot: LengthPlot, link: Link, *, parts: bool = False) -> Figure:
    """Whole outputs by outcome or, with `parts`, reasoning and visible text side by side."""
    bars = plot.parts if parts else plot.whole
    names = list(dict.fromkeys(bar.series for bar in bars))
    step = max(bar.high - bar.low + 1 for bar in bars)

    def trace(place: int, held: list[LengthBar]) -> Trace:
        width = step / len(names) if parts else step
        return {
            "type": "bar",
            "name": held[0].series,
            "x": [bar.high for bar in held],
            "y": [bar.n for bar in held],
            "width": width * 0.88,
            "offset": place * width * parts - step + width * 0.06,
            "marker": {"color": colour(TOKENS[held[0].series])},
            "hovertext": [
                f"{_range(bar)} {plot.unit}<br>{bar.series}: {plural(bar.n, 'output')}"
                for bar in held
            ],
            "customdata": [link(bar.selection) for bar in held],
        }

    cap = cap_on_axis(plot)
    end = max(cap or 0, *(bar.high for bar in plot.whole))
    few = max(bar.n for bar in bars) < 4
    return figure(
        [trace(at, [bar for bar in bars if bar.series == name]) for at, name in enumerate(names)],
        _HEIGHT,
        barmode="overlay" if parts else "stack",
        margin={"l": 8, "r": 16, "t": 22, "b": 8},
        xaxis=axis(
            f"Length in {plot.unit}",
            range=[-step, end + step / 2],
            tickformat=",d",
            showgrid=False,
            showline=True,
        ),
        yaxis=axis("Outputs", tickformat=",d", **({"dtick": 1} if few else {"nticks": 5})),
        **(_cap_line(cap, plot.cap_inferred) if cap else {}),
    )


def _range(bar: LengthBar) -> str:
    return f"{bar.high:,}" if bar.low == bar.high else f"{bar.low:,} to {bar.high:,}"


def _cap_line(cap: int, inferred: bool) -> dict[str, Any]:
    line = {"color": colour("text"), "width": 1, "dash": "dot"}
    return {
        "shapes": [
            {"type": "line", "x0": cap, "x1": cap, "y0": 0, "y1": 1, "yref": "paper", "line": line}
        ],
        "annotations": [
            {
                "text": f"{'inferred ' * inferred}cap {cap:,}",
                "x": cap,
                "y": 1,
                "yref": "paper",
                "xanchor": "right",
                "yanchor": "bottom",
                "showarrow": False,
                "font": {"color": colour("text")},
            }
        ],
    }


def caps_figure(points: Sequence[CapPoint], unit: str, maximum: float | None, link: Link) -> Figure:
    """It ends at the longest output: of a higher cap, nothing is known."""
    trace = {
        "type": "scatter",
        "mode": "lines+markers",
        "x": [point.cap for point in points],
        "y": [point.score for point in points],
        "line": {"color": colour("accent"), "width": 1.5},
        "marker": {"color": colour("accent"), "size": 6},
        "cliponaxis": False,
        "hovertext": [
            f"Cap of {point.cap:,} {unit}: {score(point.score)}<br>"
            f"{plural(point.n, 'output')} longer"
            for point in points
        ],
        "customdata": [link(point.selection) if point.n else None for point in points],
    }
    scale = {"range": [0, maximum * 1.02]} if maximum else {"rangemode": "tozero"}
    return figure(
        [trace],
        _HEIGHT,
        margin={"l": 8, "r": 16, "t": 22, "b": 8},
        xaxis=axis(
            f"Cap in {unit}",
            range=[0, points[-1].cap * 1.02],
            tickformat=",d",
            showgrid=False,
            showline=True,
        ),
        yaxis=axis("Score", nticks=6, **scale),
    )
