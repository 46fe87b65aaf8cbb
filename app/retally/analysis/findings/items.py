"""Findings about which items a cell holds, and about their references."""

from collections import defaultdict
from collections.abc import Sequence
from math import ceil

import numpy as np

from retally.analysis.columns import Array, count
from retally.analysis.findings.case import Case, at_most, severity_of
from retally.analysis.selection import Selection
from retally.analysis.wording import number, part, score, verb

_SAME_SET = 0.9
"""A run belongs to its neighbours' set of items if this share of its own are in it."""
_FEWEST_MODELS = 4
_OPEN_ANSWERS = 4
"""How many tempting wrong answers a question without options is taken to have."""
_MIX = 0x1E37_79B9_7F4A_7C15


def missing_items(cells_of_runs: Sequence[Sequence[Case]]) -> None:
    """Among the original runs that should hold the same items."""
    sets = [cases[0].tally.items for cases in cells_of_runs]
    items, holders = np.unique(np.concatenate(sets), return_counts=True)
    usual = holders * 2 >= len(sets)
    k_usual = count(usual)
    for cases, own in zip(cells_of_runs, sets, strict=True):
        places = np.searchsorted(items, own)
        shared = count(holders[places] > 1)
        held = count(usual[places])
        lacking = k_usual - held if shared >= _SAME_SET * len(own) else 0
        for case in cases:
            _incomplete(case, lacking, k_usual)


def _incomplete(case: Case, lacking: int, usual: int) -> None:
    """One finding a cell: the one with most at stake."""
    run, cell = case.view.counted.run, case.cell
    found: list[tuple[float, str, Selection, bool]] = []
    if lacking:
        claim = f"the run lacks {lacking:,} of the {usual:,} items that other runs of the task hold"
        found.append((lacking / usual, claim, Selection(), False))
    if run.planned and run.planned > case.n:
        claim = f"the files hold {case.n:,} of the {run.planned:,} outputs that the harness planned"
        summary = case.view.scorer.summary
        if (
            summary is not None
            and cell.reported is not None
            and score(summary) != score(cell.reported)
        ):
            claim += (
                f", so they give {score(cell.reported)} where its summary says {score(summary)}"
            )
        found.append((1 - case.n / run.planned, claim, Selection(), False))
    if k := count(case.marked("duplicate")):
        claim = (
            f"{case.part(k)} share their item and repeat with another, so some items count twice"
        )
        found.append((k / 2 / case.n, claim, Selection(mark=("duplicate",)), False))
    if k := count(case.marked("left-out") & case.view.unanswered):
        claim = (
            f"the reported mean leaves out {case.part(k)} that {verb(k, 'has', 'have')} no answer"
        )
        scored = case.n - count(case.marked("left-out"))
        whole = (cell.reported or 0) * scored / (scored + k)
        claim += f"; with {verb(k, 'it', 'them')} at 0 it is {score(whole)}"
        found.append((k / case.n, claim, Selection(mark=("left-out", "unanswered")), True))
    if k := count(case.marked("unscored")):
        claim = f"the recount leaves out {case.part(k)} for want of a usable reference"
        found.append((k / case.n, claim, Selection(mark=("unscored",)), False))
    if found:
        stake, claim, selection, biased = max(found, key=lambda each: each[0])
        # Items that are merely absent widen the error; failures left out bias the score.
        severity = at_most(severity_of(stake, case.n), "high" if biased else "medium")
        case.report("missing-items", claim, selection, stake, severity)


def suspect_references(cells_of_runs: Sequence[Sequence[Case]]) -> None:
    """Among the original runs of one task and variant."""
    by_model: dict[str, list[Case]] = defaultdict(list)
    for cases in cells_of_runs:
        if cases[0].view.has_recount:
            by_model[cases[0].cell.model].append(cases[0])
    if len(by_model) < _FEWEST_MODELS:
        return
    needed = max(_FEWEST_MODELS, ceil(len(by_model) * 2 / 3))
    votes = [np.unique(np.concatenate([_votes(case) for case in own])) for own in by_model.values()]
    ballots, backers = np.unique(np.concatenate(votes), return_counts=True)
    agreed = ballots[backers >= needed]
    # Weak models share mistakes on hard items. The best one getting it right vouches for the key.
    best = max((own[0] for own in by_model.values()), key=lambda case: case.cell.recounted or 0)
    vouched = best.tally.item[best.marked("right")]
    for own in by_model.values() if len(agreed) else ():
        doubted = np.isin(own[0].tally.item[own[0].tally.answer > 0], vouched)
        agreed = agreed[~np.isin(agreed, _votes(own[0])[doubted])]
    if not len(agreed):
        return
    expected = _expected_agreements(list(by_model.values()), votes, needed)
    from scipy.special import pdtrc

    if len(agreed) < 2 * expected or pdtrc(len(agreed) - 1, expected) > 0.01:
        return
    by_chance = f"about {expected:,.0f}" if expected >= 1 else "less than one"
    who = f"{'' if needed == len(by_model) else 'at least '}{part(needed, len(by_model), 'model')}"
    claim = (
        f"on {number(len(agreed), 'item')}, {who} give the same answer against the reference, "
        f"where independent errors would give {by_chance}"
    )
    for cases in cells_of_runs:
        tally = cases[0].tally
        wrong = np.flatnonzero(tally.answer)
        votes_cast = _votes(cases[0])
        places = np.searchsorted(agreed, votes_cast).clip(max=len(agreed) - 1)
        positions = wrong[agreed[places] == votes_cast]
        for case in cases if len(positions) else ():
            k = len(positions)
            case.report(
                "suspect-reference",
                f"{claim}; {case.part(k)} here {verb(k, 'gives', 'give')} such an answer",
                Selection(positions=tuple(positions.tolist())),
                k / case.n,
                at_most(severity_of(k / case.n, case.n), "medium"),
            )


def _votes(case: Case) -> Array:
    """One number for each wrong answer to an item."""
    wrong = np.flatnonzero(case.tally.answer)
    return np.bitwise_xor(case.tally.item[wrong], case.tally.answer[wrong].astype(np.int64) * _MIX)


def _expected_agreements(by_model: list[list[Case]], votes: list[Array], needed: int) -> float:
    """On how many items so many models would share a wrong answer if they erred independently."""
    from scipy.special import bdtrc

    sizes = [max(len(case.tally.items) for case in own) for own in by_model]
    rate = sum(map(len, votes)) / sum(sizes)
    options = by_model[0][0].tally.options
    offered = np.bincount(np.where(options > 1, options - 1, _OPEN_ANSWERS))
    ways = np.flatnonzero(offered)
    chances = ways * bdtrc(needed - 1, len(by_model), np.minimum(rate / ways, 1))
    return max(sizes) * float(np.average(chances, weights=offered[ways]))
