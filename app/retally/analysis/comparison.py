"""Two cells side by side, item by item."""

from math import sqrt
from typing import Literal

import numpy as np
from msgspec import Struct

from retally.analysis.columns import Array, count
from retally.analysis.counted import CellView, CountedRun
from retally.analysis.intervals import t_quantile
from retally.analysis.marks import CLOSE
from retally.analysis.results import Interval
from retally.errors import InputError
from retally.outputs import Run

Basis = Literal["reported", "recounted"]

_SET_BY_A_RERUN = ("schema", "thinking", "cap", "temperature")


class DifferingItem(Struct, gc=False):
    a: float
    b: float
    """The item's mean score over its repeats."""
    position_a: int
    position_b: int
    """The item's first output in each run."""


class Difference(Struct, kw_only=True):
    """Scores are means over the items that both cells scored, each item counting once."""

    basis: Basis
    shared: int
    only_a: int
    only_b: int
    a: float | None = None
    b: float | None = None
    difference: float | None = None
    """`a` minus `b`."""
    interval: Interval | None = None
    p_value: float | None = None
    a_better: int = 0
    b_better: int = 0
    items: list[DifferingItem] = []
    """The items that differ, widest gap first, up to the limit asked for."""
    same_protocol: bool = True
    """If not, the difference is between protocols, and ranks nothing."""


class Pairing:
    """The items that two runs share."""

    def __init__(self, a: CellView, b: CellView) -> None:
        self._views = (a, b)
        _, *self._places = np.intersect1d(a.tally.items, b.tally.items, True, return_indices=True)

    def means(self, side: int, scores: Array) -> Array:
        """Each shared item's mean, or NaN where it has no score."""
        tally = self._views[side].tally
        known = ~np.isnan(scores)
        index, size = tally.item_index[known], len(tally.items)
        sums, sizes = np.bincount(index, scores[known], size), np.bincount(index, None, size)
        means = np.divide(sums, sizes, out=np.full(size, np.nan), where=sizes > 0)
        return np.take(means, self._places[side])

    def gaps(self, a: Array, b: Array) -> Array:
        gaps = self.means(0, a) - self.means(1, b)
        return np.compress(~np.isnan(gaps), gaps)

    def first_positions(self, side: int) -> Array:
        firsts = np.unique(self._views[side].tally.item_index, return_index=True)[1]
        return np.take(firsts, self._places[side])


def paired_test(gaps: Array) -> tuple[Interval | None, float | None]:
    """The 95% interval of the mean gap, and its two-sided p-value.

    Where items are simply won or lost, these are the Bonett-Price interval and McNemar's exact
    test. Otherwise they are Student's.
    """
    from scipy.special import bdtr, stdtr

    n = len(gaps)
    if n < 2:
        return None, None
    wins, losses = count(gaps > CLOSE), count(gaps < -CLOSE)
    by_sign = min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5))) if gaps.any() else 1
    if count(np.abs(gaps) == 1) == wins + losses:
        won, lost = (wins + 1) / (n + 2), (losses + 1) / (n + 2)
        reach = 1.96 * sqrt((won + lost - (won - lost) ** 2) / (n + 2))
        return (max(-1.0, won - lost - reach), min(1.0, won - lost + reach)), float(by_sign)
    centre, error = float(gaps.mean()), float(gaps.std(ddof=1)) / sqrt(n)
    if error < 1e-12:
        return None, float(by_sign)
    reach = t_quantile(n - 1) * error
    return (centre - reach, centre + reach), 2 * float(stdtr(n - 1, -abs(centre) / error))


def _protocol_of(run: Run) -> tuple[str | None, ...]:
    names = () if run.protocol == "original" else _SET_BY_A_RERUN
    return run.protocol, *map(run.settings.get, names)


def compare(
    a: CountedRun,
    scorer_a: str,
    b: CountedRun,
    scorer_b: str,
    basis: Basis | None = None,
    limit: int = 1000,
) -> Difference:
    """By default, recounted scores are compared where both cells have them and are two runs."""
    first, second = CellView(a, scorer_a), CellView(b, scorer_b)
    if basis is None:
        recounted = first.has_recount and second.has_recount and a.run_id != b.run_id
        basis = "recounted" if recounted else "reported"
    if first.scale != second.scale:
        raise InputError(
            f"One cell is scored out of {first.scale:g} and the other out of {second.scale:g}. "
            "Choose two cells with the same unit."
        )
    pairing = Pairing(first, second)
    left, right = (
        pairing.means(side, view.reported if basis == "reported" else view.tally.score)
        for side, view in enumerate((first, second))
    )
    both = np.flatnonzero(~np.isnan(left - right))
    found = Difference(
        basis=basis,
        shared=len(both),
        only_a=len(a.tally.items) - len(both),
        only_b=len(b.tally.items) - len(both),
        same_protocol=_protocol_of(a.run) == _protocol_of(b.run),
    )
    if not len(both):
        return found
    gaps, scale = (left - right)[both], first.scale
    found.a, found.b = float(left[both].mean()) * scale, float(right[both].mean()) * scale
    found.difference = found.a - found.b
    interval, found.p_value = paired_test(gaps)
    found.interval = interval and (interval[0] * scale, interval[1] * scale)
    found.a_better, found.b_better = count(gaps > CLOSE), count(gaps < -CLOSE)
    differing = min(limit, found.a_better + found.b_better)
    widest = both[np.argsort(-np.abs(gaps), kind="stable")[:differing]]
    columns = (left * scale, right * scale, pairing.first_positions(0), pairing.first_positions(1))
    rows = zip(*(column[widest].tolist() for column in columns), strict=True)
    found.items = [DifferingItem(*row) for row in rows]
    return found
