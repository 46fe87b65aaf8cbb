"""A cell: its verdict, scores, failure groups and slices, and the list of its outputs."""

from functools import partial
from itertools import product
from typing import Any

from fastapi import APIRouter, Request, Response

from retally.analysis import Selection
from retally.audits import endings, overview
from retally.audits.plots import lengths
from retally.audits.plots.frame import Link
from retally.audits.plots.scores import marks_of, score_figure
from retally.audits.plots.slices import slice_figure
from retally.audits.search import IndexNotReadyError
from retally.errors import NotFoundError, UnavailableError
from retally.scoring import describe_metric
from retally.web.access import Viewer
from retally.web.cells import Chosen, choose
from retally.web.rendering import is_partial, page
from retally.web.values import CountNumber, Offset, PathId, query_value

router = APIRouter(prefix="/audits/{audit_id}/runs/{run_id}")

_FIRST_SLICES = 8


@router.get("")
def cell_page(
    request: Request,
    access: Viewer,
    run_id: PathId,
    count: CountNumber = None,
    start: Offset = 0,
    every: bool = False,
) -> Response:
    chosen = choose(request, access, run_id, count)
    context = _common(chosen) | _list(chosen, start)
    if is_partial(request):
        return page(request, "cell/outputs.html", **context)
    view, contract = chosen.view, chosen.view.counted.contract
    groups = view.breakdown().groups[: overview.GROUPS_SHOWN]
    context |= _slices(chosen, query_value(request, "by"), every) | _plots(chosen)
    context |= {"groups": groups, "measures": overview.measures_of(view.cell)}
    return page(
        request,
        "cell/page.html",
        **context,
        columns=_columns(context),
        run=view.counted.run,
        contract=contract,
        metric=contract.metric and describe_metric(contract.metric),
        examples=overview.examples_of(view, groups),
        leftovers=len(endings.worth_grouping(view)),
        problem_excerpt=overview.problem_excerpt,
        first_of=partial(overview.first_of, view),
    )


@router.get("/slices")
def slices(
    request: Request, access: Viewer, run_id: PathId, count: CountNumber = None, every: bool = False
) -> Response:
    chosen = choose(request, access, run_id, count)
    context = _common(chosen) | _slices(chosen, query_value(request, "by"), every)
    if not context["slices"]:
        raise NotFoundError("No slice field divides this run.")
    return page(request, "cell/slices.html", **context)


@router.get("/endings")
def ending_groups(
    request: Request, access: Viewer, run_id: PathId, count: CountNumber = None
) -> Response:
    chosen = choose(request, access, run_id, count)
    try:
        groups, unavailable = endings.ending_groups(chosen.view), None
    except UnavailableError as error:
        groups, unavailable = [], str(error)
    groups = groups[: overview.GROUPS_SHOWN]
    return page(
        request,
        "cell/endings.html",
        **_common(chosen),
        groups=groups,
        examples=overview.examples_of(chosen.view, groups),
        leftovers=len(endings.worth_grouping(chosen.view)),
        unavailable=unavailable,
    )


def _common(chosen: Chosen) -> dict[str, Any]:
    view = chosen.view
    return {
        "links": chosen.links,
        "count": view.count,
        "cell": view.cell,
        "breakdown": view.breakdown(),
        "overview": overview.overview_of(view),
    }


def _list(chosen: Chosen, start: int) -> dict[str, Any]:
    try:
        listing, tabs, not_ready = chosen.view.page(chosen.positions, start), chosen.tabs(), None
    except IndexNotReadyError as error:
        listing, tabs, not_ready = None, [], error
    return {"chosen": chosen, "listing": listing, "tabs": tabs, "not_ready": not_ready}


def _link(chosen: Chosen) -> Link:
    def link(selection: Selection) -> str:
        return chosen.links.plain.choosing(selection).outputs(chosen.view.cell)

    return link


def _slices(chosen: Chosen, field: str | None, every: bool) -> dict[str, Any]:
    view = chosen.view
    if field is None:
        field = next(iter(overview.overview_of(view).fields), None)
    if field is None:
        return {"slices": []}
    rows = overview.slices_of(view, field)
    shown = rows if every or len(rows) <= _FIRST_SLICES + 2 else rows[:_FIRST_SLICES]
    # Where every output is answered, the bars would all be the same.
    varied = view.cell.statuses.keys() - {"answered"}
    return {
        "field": field,
        "slices": shown,
        "slice_total": len(rows),
        "slice_figure": varied and slice_figure(shown, field, _link(chosen), labelled=False),
    }


def _plots(chosen: Chosen) -> dict[str, Any]:
    cell, link, shown = chosen.view.cell, _link(chosen), overview.overview_of(chosen.view)
    plot = shown.lengths
    return {
        "score_marks": marks_of(cell),
        "score_figure": score_figure(cell, link, labelled=False),
        "length_figure": plot and lengths.length_figure(plot, link),
        "parts_figure": plot and plot.parts and lengths.length_figure(plot, link, parts=True),
        "cap_on_axis": plot and lengths.cap_on_axis(plot),
        "series_tokens": lengths.TOKENS,
        "caps_figure": shown.caps and lengths.caps_figure(shown.caps, "tokens", cell.maximum, link),
    }


def _columns(context: dict[str, Any]) -> list[list[str]]:
    """Deals the cards to two columns of like height. A height is a rough count of rows."""
    groups, slices = len(context["groups"]), len(context["slices"])
    caution = context["breakdown"].caution is not None
    heights = {
        "scores": 4 + len(context["score_marks"]) + len(context["measures"]) + 2 * caution,
        "causes": groups and 2 + 2.4 * min(groups, 5),
        "slices": slices and 3 + min(slices, _FIRST_SLICES + 2),
        **{name: 9 * bool(context[f"{name}_figure"]) for name in ("length", "parts", "caps")},
    }
    cards = [name for name, height in heights.items() if height]
    # The first two cards head the columns.
    deals = [
        [
            [card for card, its in zip(cards, (0, 1, *rest), strict=False) if its == side]
            for side in (0, 1)
        ]
        for rest in product((0, 1), repeat=max(len(cards) - 2, 0))
    ]
    best = min(
        deals, key=lambda deal: max(sum(map(heights.__getitem__, column)) for column in deal)
    )
    return [column for column in best if column]
