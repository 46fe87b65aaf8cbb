"""A re-run's score on one axis with the old run's, for the cell and for each slice."""

from collections.abc import Callable, Sequence

from retally.analysis import Cell, Selection, score_marks
from retally.audits.figures import score
from retally.audits.plots.frame import Figure, axis, row_figure
from retally.audits.plots.scores import LOOKS, Estimate, traces_of
from retally.audits.reruns.results import Result, SliceResult

Link = Callable[[Cell, Selection], str | None]

_RERUN = "good", "diamond"


def estimates_of(results: Sequence[Result], link: Link) -> list[Estimate]:
    """The old cell's scores, then each re-run's. A recount shows where it says something new."""
    old = results[0].before.cell
    found = [
        Estimate(
            mark.label, mark.value, mark.interval, link(old, mark.selection), *LOOKS[mark.label]
        )
        for mark in score_marks(old)
        if mark.label != "recounted" or score(old.recounted) != score(old.reported)
    ]
    for result in results:
        if result.score is not None:
            label = "mixed re-run" if result.is_mixed else "re-run"
            label += f" {result.standing.rerun.id}" if len(results) > 1 else ""
            href = link(result.after.cell, Selection())
            found.append(Estimate(label, result.score, result.interval, href, *_RERUN))
    return found


def slices_figure(result: Result, field: str, rows: Sequence[SliceResult], link: Link) -> Figure:
    old, new, traces = result.before.cell, result.after.cell, []
    for at, row in enumerate(rows):
        within = Selection(slice=(f"{field}={row.value}",))
        marks = [
            Estimate("bounds", None, row.bounds, link(old, within), *LOOKS["bounds"]),
            Estimate("reported", row.reported, None, link(old, within), *LOOKS["reported"]),
            Estimate("re-run", row.rerun, None, link(new, within), *_RERUN),
        ]
        for mark in marks:
            if mark.value is not None or mark.interval:
                traces += traces_of(at, mark)
    top = old.maximum or max((row.reported or 1 for row in rows), default=1)
    across = axis(range=[-0.015 * top, 1.015 * top])
    return row_figure(
        traces, [row.value for row in rows], across, labelled=False, barmode="overlay"
    )
