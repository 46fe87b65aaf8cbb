"""Whether unanswered outputs cluster in some slices."""

from typing import NamedTuple

import numpy as np

from retally.analysis.columns import Array, Mask, Tags, count
from retally.analysis.tally import Tally

ALPHA = 0.05
_FEWEST = 4
_ROUNDS = (200, 1800)
_ENOUGH = 20
"""After this many permutations as extreme as the data, more would change nothing."""


class Clustering(NamedTuple):
    field: str
    p_value: float
    """Holm-corrected."""
    worst: str
    """The value with the most losses beyond its share."""


def clustering_of(tally: Tally, lost: Mask) -> Clustering | None:
    """The slice field in which losses cluster most clearly, if they do in any."""
    if not tally.slices or not _FEWEST <= count(lost) < len(tally):
        return None
    tests = [
        (*found, field)
        for field, column in tally.slices.items()
        if (found := _test(tally, column, lost))
    ]
    if not tests:
        return None
    # Holm's first step; no later field can pass unless this one does.
    p_value, _, worst, field = min(tests)
    corrected = p_value * len(tests)
    return Clustering(field, corrected, worst) if corrected < ALPHA else None


def _test(tally: Tally, column: Tags, lost: Mask) -> tuple[float, float, str] | None:
    sizes, losses = _table(tally, column, lost)
    used = np.flatnonzero((sizes > 0) & [bool(names) for names in column.sets])
    sizes, losses = sizes[used], losses[used]
    total, total_lost = int(sizes.sum()), int(losses.sum())
    if not 2 <= len(used) <= total / 2 or not 0 < total_lost < total:
        return None
    expected = sizes * (total_lost / total)

    def spread(table: Array) -> Array:
        return np.asarray((np.square(table - expected) / sizes).sum(axis=-1))

    observed = float(spread(losses))
    worst = column.sets[used[np.argmax((losses - expected) / np.sqrt(sizes))]][0]
    chi_square = observed * total**2 / (total_lost * (total - total_lost))
    if chi_square <= len(used) - 1:
        return 1.0, -chi_square, worst
    # Drawing the table's margins is the same as permuting the outputs, at any size of run.
    generator = np.random.default_rng(0)
    extreme = drawn = 0
    for size in (_ROUNDS[0], *[_ROUNDS[1]] * (1 + len(tally.slices) // 20)):
        tables = generator.multivariate_hypergeometric(sizes, total_lost, size)
        extreme += count(spread(tables) >= observed - 1e-9)
        drawn += size
        if extreme >= _ENOUGH:
            break
    return (extreme + 1) / (drawn + 1), -chi_square / (len(used) - 1), worst


def _table(tally: Tally, column: Tags, lost: Mask) -> tuple[Array, Array]:
    """Units and lost units by slice. An item's repeats are one unit, as they fail together."""
    width = len(column.sets)
    codes = column.codes
    if tally.has_repeats:
        keys, index = np.unique(tally.item_index.astype(np.int64) * width + codes, False, True)
        rates = np.bincount(index, lost) / np.bincount(index)
        codes, lost = keys % width, rates > rates.mean()
    return np.bincount(codes, minlength=width), np.bincount(codes[lost], minlength=width)
