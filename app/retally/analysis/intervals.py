"""Means and their 95% intervals. NaN stands for an output without a score, and is left out."""

from math import sqrt

import numpy as np

from retally.analysis.columns import Array
from retally.analysis.results import Interval

Z = 1.959963984540054


def mean(values: Array) -> float | None:
    known = values[~np.isnan(values)]
    return float(known.sum()) / len(known) if len(known) else None


def wilson(share: float, n: float, quantile: float = Z) -> Interval:
    pull = quantile**2 / n
    centre = (share + pull / 2) / (1 + pull)
    reach = sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(0.0, min(share, centre - reach)), min(1.0, max(share, centre + reach))


def t_quantile(degrees: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 0.975))


def interval(values: Array, items: Array | None, bounded: bool) -> Interval | None:
    """With `items`, the repeats of an item count as one cluster.

    Scores on 0 to 1 get Wilson's interval at the effective sample size, which stays honest at 0%
    and 100%, where the usual one has no width. Other scores get Student's.
    """
    known = ~np.isnan(values)
    values = values[known]
    n = len(values)
    if not n:
        return None
    centre = float(values.sum()) / n
    residuals: Array = values - centre
    if items is not None:
        items = items[known]
        residuals = np.bincount(items, residuals)[np.bincount(items) > 0]
    clusters = len(residuals)
    variance = float(np.square(residuals).sum()) / n**2
    bounded = bounded and values.min() >= 0 and values.max() <= 1
    coin_flips = clusters == n and abs(variance * n - centre * (1 - centre)) < 1e-12
    if bounded and (coin_flips or variance < 1e-18):
        return wilson(centre, clusters)
    if clusters < 2:
        return None
    variance *= clusters / (clusters - 1)
    quantile = t_quantile(clusters - 1)
    if bounded:
        return wilson(centre, centre * (1 - centre) / variance, quantile)
    return centre - quantile * sqrt(variance), centre + quantile * sqrt(variance)
