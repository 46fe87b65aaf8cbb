from math import comb

import numpy as np
import pytest

from retally.analysis.agreement import alpha, sampled_share


def votes_of(*observers):
    units = list(zip(*observers, strict=True))
    return np.array([[unit.count(label) for unit in units] for label in "12345"])


def test_alpha_gives_the_published_figure():
    # Krippendorff (2011), Computing Krippendorff's Alpha-Reliability: 4 observers, 12 units.
    votes = votes_of("123321412...", "1233224125.3", ".3332342251.", "12332441251.")
    assert alpha(votes) == pytest.approx(0.743, abs=0.0005)


def test_alpha_is_undefined_without_pairs_or_without_variety():
    assert alpha(votes_of("12..", "..12")) is None
    assert alpha(votes_of("111", "111")) is None
    assert alpha(votes_of("121", "121")) == 1


@pytest.mark.parametrize(("population", "drawn"), [(39, 10), (55, 50), (300, 20)])
def test_the_interval_covers_every_true_share_at_least_95_times_in_100(population, drawn):
    intervals = [sampled_share(hits, drawn, population) for hits in range(drawn + 1)]
    for wrong in range(population + 1):
        covering = sum(
            comb(wrong, hits) * comb(population - wrong, drawn - hits)
            for hits, (low, high) in enumerate(intervals)
            if low <= wrong / population <= high
        )
        assert covering / comb(population, drawn) >= 0.95


def test_the_interval_is_no_wider_than_it_must_be():
    assert sampled_share(3, 40, 40) == (3 / 40, 3 / 40)
    assert sampled_share(0, 60, 10**6) == (0, pytest.approx(1 - 0.025 ** (1 / 60), abs=1e-5))
