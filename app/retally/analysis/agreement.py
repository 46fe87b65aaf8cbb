"""How far people agree, and what a random sample says about the whole."""

from bisect import bisect_left

import numpy as np

from retally.analysis.columns import Array
from retally.analysis.results import Interval

_TAIL = 0.025


def alpha(votes: Array) -> float | None:
    """Krippendorff's alpha for nominal labels. `votes[label, unit]` is how many people gave it.

    Units with a single vote do not count. None where alpha is undefined: no unit has two votes,
    or only one label was ever given.
    """
    votes = votes[:, votes.sum(axis=0) >= 2].astype(np.float64)
    by_unit, by_label = votes.sum(axis=0), votes.sum(axis=1)
    total = by_unit.sum()
    unlike_by_chance = total**2 - np.square(by_label).sum()
    if not unlike_by_chance:
        return None
    unlike = ((np.square(by_unit) - np.square(votes).sum(axis=0)) / (by_unit - 1)).sum()
    return float(1 - (total - 1) * unlike / unlike_by_chance)


def sampled_share(hits: int, drawn: int, population: int) -> Interval:
    """The exact 95% interval for a share, from a sample drawn without replacement."""
    from scipy.stats import hypergeom

    possible = range(hits, population - (drawn - hits) + 1)
    low = bisect_left(
        possible, True, key=lambda k: bool(hypergeom.sf(hits - 1, population, k, drawn) > _TAIL)
    )
    beyond = bisect_left(
        possible, True, key=lambda k: bool(hypergeom.cdf(hits, population, k, drawn) <= _TAIL)
    )
    return possible[low] / population, possible[beyond - 1] / population
