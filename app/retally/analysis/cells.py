"""The four scores of a cell, and its totals."""

from collections.abc import Sequence

import numpy as np

from retally.analysis import signs
from retally.analysis.columns import Array, count
from retally.analysis.counted import CellView, CountedRun
from retally.analysis.intervals import interval, mean
from retally.analysis.marks import CLOSE
from retally.analysis.results import Cell, Interval

DISPROOF_SHARE = 0.10


def cells_of(counted: CountedRun) -> list[Cell]:
    return [cell_of(CellView(counted, scorer.name)) for scorer in counted.run.cell_scorers]


def cell_of(view: CellView) -> Cell:
    tally, run = view.tally, view.counted.run
    answered = np.where(view.answered, view.scores, np.nan)
    compared = view.verdict(signs.CHANGE_BITS).any()
    reported = mean(tally.reported(view.scorer.name))
    return Cell(
        run_id=view.counted.run_id,
        model=run.model,
        task=run.task,
        variant=run.variant,
        run=run.name,
        scorer=view.scorer.name,
        protocol=run.protocol,
        n=view.n,
        maximum=view.scorer.maximum,
        reported=view.scorer.summary if reported is None else reported,
        recounted=scaled_mean(view, tally.score),
        answered_only=scaled_mean(view, answered),
        bounds=_bounds(view),
        reported_interval=_interval(view, view.reported, view.scorer.maximum is not None),
        recounted_interval=_interval(view, tally.score, True),
        answered_only_interval=_interval(view, answered, view.has_maximum),
        statuses=dict(tally.status_counts),
        unread=count(view.verdict(signs.UNREAD)) if view.verdict(signs.PARSE_KNOWN).any() else None,
        recovered=count(view.change(signs.RECOVERED)) if compared else None,
        lost=count(view.change(signs.LOST)) if compared else None,
        changed=count(view.change(signs.CHANGED)) if compared else None,
        unscored=count(np.isnan(tally.score)) if view.has_recount else 0,
        reported_extras={name: mean(v) for name, v in tally.extras(view.scorer.name).items()},
        recounted_extras={name: mean(values) for name, values in tally.extras().items()},
    )


def scaled_mean(view: CellView, shares: Array) -> float | None:
    share = mean(shares)
    return None if share is None else share * view.scale


def _bounds(view: CellView) -> Interval | None:
    low = scaled_mean(view, view.scores)
    if low is None or not view.missing.any():
        return None if low is None else (low, low)
    high = scaled_mean(view, view.best_case) if view.has_maximum else None
    return None if high is None else (low, high)


def _interval(view: CellView, shares: Array, bounded: bool) -> Interval | None:
    found = interval(shares, view.tally.item_index if view.tally.has_repeats else None, bounded)
    return found and (found[0] * view.scale, found[1] * view.scale)


def kind_disproved(runs: Sequence[CountedRun]) -> bool:
    """Whether the kind marks wrong over 10% of the answered outputs that the harness credited.

    With several scorers, one that agrees is proof enough: the others may measure something else.
    """
    credited: dict[str, int] = {}
    contradicted: dict[str, int] = {}
    for counted in runs:
        for scorer in counted.run.cell_scorers:
            view = CellView(counted, scorer.name)
            full = view.answered & (view.reported >= 1 - CLOSE) & ~np.isnan(view.tally.score)
            full &= ~view.verdict(signs.GUESSED)
            wrong = count(full & (view.tally.score <= 0))
            credited[scorer.name] = credited.get(scorer.name, 0) + count(full)
            contradicted[scorer.name] = contradicted.get(scorer.name, 0) + wrong
    verdicts = [contradicted[name] > DISPROOF_SHARE * n for name, n in credited.items() if n]
    return bool(verdicts) and all(verdicts)
