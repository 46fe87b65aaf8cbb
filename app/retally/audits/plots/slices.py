"""What became of the outputs in each slice."""

from collections.abc import Sequence

from retally.analysis import STATUSES, Selection, SliceRow
from retally.audits.figures import percent
from retally.audits.plots.frame import Figure, Link, Trace, axis, colour, inert, row_figure


def slice_figure(
    rows: Sequence[SliceRow], field: str, link: Link, *, labelled: bool = True
) -> Figure:
    """A bar for each row, split by status."""

    def bars(status: str) -> Trace:
        held = [
            (at, row, row.statuses[status]) for at, row in enumerate(rows) if status in row.statuses
        ]
        return {
            "type": "bar",
            "orientation": "h",
            "name": status,
            "y": [at for at, _, _ in held],
            "x": [n / row.n for _, row, n in held],
            "width": 0.45,
            "marker": {"color": colour(status), "line": {"color": colour("surface"), "width": 1}},
            "hovertext": [
                f"{inert(row.value)}<br>{status.replace('_', ' ')}: {n:,} of {row.n:,} "
                f"({inert(percent(n / row.n))})"
                for _, row, n in held
            ],
            "customdata": [
                link(Selection(status=(status,), slice=(f"{field}={row.value}",)))
                for _, row, _ in held
            ],
        }

    return row_figure(
        [bars(status) for status in STATUSES if any(status in row.statuses for row in rows)],
        [row.value for row in rows],
        axis(range=[0, 1.002], tickformat=".0%", dtick=0.5),
        labelled=labelled,
        barmode="stack",
    )
