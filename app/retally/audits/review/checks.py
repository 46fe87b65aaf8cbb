"""Spot checks: people read a random sample of recovered outputs, to see how often Retally errs."""

import secrets
from datetime import datetime

import numpy as np
from msgspec import Struct

from retally.analysis.agreement import sampled_share
from retally.analysis.results import Interval
from retally.audits.access import Access
from retally.audits.counts import Count, find_count
from retally.audits.review import acts
from retally.audits.review.backlog import Indexes, backlog_of
from retally.audits.review.board import board_of
from retally.audits.review.layers import covered_by
from retally.errors import ConflictError, InputError, NotFoundError
from retally.store.review import Act

USUAL_SIZE = 60
"""If none of 60 is wrong, the interval ends below 6%."""
LARGEST_SIZE = 1000
_SEEDS = 10**9


class SpotCheck(Struct):
    number: int
    author: str
    created_at: datetime
    count: int
    seed: int
    recovered: int
    drawn: int
    judged: int
    wrong: int
    undecided: int
    """Unsure or disputed. The interval's low end takes them as right, its high end as wrong."""
    interval: Interval | None
    """95%, for the share of all the recovered outputs that Retally read wrongly."""


def start(access: Access, size: int = USUAL_SIZE, seed: int | None = None) -> Act:
    """Every draw stays on record, so nobody can quietly draw again for a better result."""
    if not 1 <= size <= LARGEST_SIZE:
        raise InputError(f"A spot check draws from 1 to {LARGEST_SIZE:,} outputs.")
    seed = secrets.randbelow(_SEEDS) if seed is None else seed
    if not 0 <= seed < _SEEDS:
        raise InputError(f"A seed is a whole number from 0 to {_SEEDS - 1:,}.")
    count = find_count(access)
    recovered = backlog_of(count).recovered
    if not len(recovered):
        raise ConflictError("The latest count recovered no output, so there is nothing to check.")
    # In random order, so that the part that was judged so far is a random sample too.
    drawn = np.random.default_rng(seed).permutation(recovered)[:size]
    places = backlog_of(count).layout.places(drawn)
    return acts.put(
        access, "check", places, value=str(seed), count_number=count.number, n=len(recovered)
    )


def sample_of(access: Access, number: int) -> tuple[Count, Indexes]:
    """The count whose readings a spot check is about, and the outputs that it drew."""
    for act in acts.standing(access, "check"):
        if act.number == number:
            return _sample(access, act)
    raise NotFoundError(f"This audit has no spot check {number}.")


def _sample(access: Access, act: Act) -> tuple[Count, Indexes]:
    count = find_count(access, act.count_number)
    key = "review sample", access.audit.id, act.number
    return count, access.workspace.remember(key, lambda: (covered_by(act, count), 8 * LARGEST_SIZE))


def spot_checks(access: Access) -> list[SpotCheck]:
    """Newest first."""
    return [_result(access, act) for act in reversed(acts.standing(access, "check"))]


def _result(access: Access, act: Act) -> SpotCheck:
    assert act.value is not None and act.n is not None
    count, sample = _sample(access, act)
    outcomes = board_of(access, count, act.number).at(sample).progress().outcomes
    judged, wrong = sum(outcomes.values()), outcomes.get("read_wrongly", 0)
    undecided = judged - wrong - outcomes.get("read_rightly", 0)
    interval = None
    if judged:
        low, _ = sampled_share(wrong, judged, act.n)
        _, high = sampled_share(wrong + undecided, judged, act.n)
        interval = low, high
    origin = act.number, act.author, act.created_at, count.number, int(act.value)
    return SpotCheck(*origin, act.n, len(sample), judged, wrong, undecided, interval)
