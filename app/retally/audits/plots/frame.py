"""What every figure shares.

A colour is written `var(--token)`, and the browser fills it in for the theme in force. A mark's
`customdata` is the address that a click on it opens.
"""

from collections.abc import Callable
from html import escape
from typing import Any

from retally.analysis import Selection

Figure = dict[str, Any]
Trace = dict[str, Any]
Link = Callable[[Selection], str | None]
"""The address of a selection's outputs, or None where there is no page to open."""

ROW = 32
"""The height in pixels of one row of a figure with rows, as of a table's row beside it."""
AXIS = 28
_LABEL = 40


def colour(token: str) -> str:
    """The colour of a design token, such as `accent` or a status."""
    return f"var(--{token})"


def inert(text: str, length: int = _LABEL) -> str:
    """Users' text for a label or `hovertext`, where Plotly would otherwise read tags and links."""
    shown = text if len(text) <= length else text[: length - 1] + "…"
    return escape(shown, quote=False).replace("$", "&#36;")


def axis(title: str | None = None, **settings: Any) -> dict[str, Any]:
    return {
        "fixedrange": True,
        "automargin": True,
        "zeroline": False,
        "showline": False,
        "gridcolor": colour("line"),
        "linecolor": colour("line-strong"),
        "ticklabelstandoff": 6,
        **({"title": {"text": title, "standoff": 8, "font": {"size": 12}}} if title else {}),
        **settings,
    }


def figure(traces: list[Trace], height: int, **layout: Any) -> Figure:
    """Traces give their tooltips as `hovertext`."""
    return {
        "data": [{"hoverinfo": "text", **trace} for trace in traces],
        "layout": {
            "height": height,
            "margin": {"l": 8, "r": 16, "t": 8, "b": 8},
            "paper_bgcolor": "rgba(0,0,0,0)",
            "plot_bgcolor": "rgba(0,0,0,0)",
            "font": {
                "family": "Inter, system-ui, sans-serif",
                "size": 12,
                "color": colour("muted"),
            },
            "hovermode": "closest",
            "hoverlabel": {
                "bgcolor": colour("surface"),
                "bordercolor": colour("line-strong"),
                "font": {"family": "Inter, system-ui, sans-serif", "color": colour("text")},
                "align": "left",
            },
            "dragmode": False,
            "showlegend": False,
            "xaxis": axis(),
            "yaxis": axis(),
            **layout,
        },
    }


def row_figure(
    traces: list[Trace], labels: list[str], across: dict[str, Any], *, labelled: bool, **layout: Any
) -> Figure:
    """A figure whose marks stand at y = 0, 1, 2... from the top, under the axis `across`.

    Without labels, its rows line up with those of a table beside it.
    """
    rows = axis(
        range=[len(labels) - 0.5, -0.5],
        tickvals=list(range(len(labels))),
        ticktext=[inert(label) for label in labels],
        showticklabels=labelled,
        showgrid=False,
    )
    return figure(
        traces,
        AXIS + ROW * len(labels),
        margin={"l": 18, "r": 32, "t": AXIS, "b": 0},
        xaxis={**across, "side": "top", "automargin": False},
        yaxis=rows,
        **layout,
    )
