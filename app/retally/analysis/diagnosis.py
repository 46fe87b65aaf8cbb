"""From counted runs to the causes of doubt, worst first."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from retally.analysis.counted import CellView, CountedRun
from retally.analysis.findings import losses, parsing
from retally.analysis.findings.case import Case, Lookup
from retally.analysis.findings.causes import causes_of
from retally.analysis.findings.extremes import extremes
from retally.analysis.findings.items import missing_items, suspect_references
from retally.analysis.findings.ranks import rank_flips
from retally.analysis.results import Cell, Diagnosis
from retally.analysis.suggestions import suggestions_of

T = TypeVar("T")


def diagnose(runs: Sequence[CountedRun], cells: Sequence[Cell], lookup: Lookup) -> Diagnosis:
    """`lookup(run_id, position)` fetches one output, for the few examples that sentences quote."""
    counted = {run.run_id: run for run in runs}
    cases = [Case(CellView(counted[c.run_id], c.scorer), c, lookup) for c in cells if c.n]
    for case in cases:
        examine(case)
    by_run = _grouped(cases, lambda case: case.cell.run_id)
    for own in by_run:
        parsing.scorer_disagreement(own)
    _among_neighbours([own for own in by_run if own[0].cell.protocol == "original"])
    extremes(cases)
    findings = [finding for case in cases for finding in case.findings]
    return Diagnosis(causes_of(findings, cells), suggestions_of(runs))


def examine(case: Case) -> None:
    """Raises the findings that need no other cell."""
    losses.degenerate_output(case)
    losses.stop_sequence(case)
    if case.view.unanswered.any():
        losses.truncation(case)
        losses.provider_errors(case)
        losses.uneven_loss(case)
    parsing.missed_answers(case)
    parsing.misread_answers(case)
    parsing.unearned_credit(case)


def _among_neighbours(by_run: list[list[Case]]) -> None:
    def place(own: list[Case]) -> tuple[str, str]:
        return own[0].cell.task, own[0].cell.variant

    # A variant may be a split with items of its own, unless it has no other run to go by.
    sizes = Counter(map(place, by_run))
    for group in _grouped(
        by_run, lambda own: place(own) if sizes[place(own)] > 1 else place(own)[0]
    ):
        missing_items(group)
    for group in _grouped(by_run, place):
        suspect_references(group)
        for rivals in _grouped((case for own in group for case in own), lambda c: c.cell.scorer):
            rank_flips(rivals)


def _grouped(values: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: dict[Hashable, list[T]] = defaultdict(list)
    for value in values:
        groups[key(value)].append(value)
    return list(groups.values())
