"""Cells at 0, at chance or at full marks, and whether anything says that they should not be."""

from collections import defaultdict
from collections.abc import Sequence

from retally.analysis.findings.case import Case
from retally.analysis.intervals import wilson
from retally.analysis.marks import CLOSE
from retally.analysis.results import Finding, Interval, Severity, worst_first
from retally.analysis.selection import Selection
from retally.analysis.wording import cell_name, number, score, verb

FAR = 0.25
"""The gap between two cells' 95% intervals that makes them far apart."""
_FEW = 10
_FEWEST_FOR_CHANCE = 30
_NEAR_CHANCE = 0.2
_EXPLAINS = 0.25
"""The least stake at which another finding accounts for a floor or a ceiling."""
_EXPLANATIONS = {
    "floor": {
        "missed-answers": "the harness missed the answer",
        "misread-answers": "the harness misread answers",
        "truncation": "replies were cut off",
        "hidden-reasoning": "reasoning used up the cap",
        "stop-sequence": "a stop string appears to have cut replies",
        "degenerate-output": "replies loop or are junk",
        "provider-errors": "requests failed or came back empty",
    },
    "ceiling": {
        "unearned-credit": "outputs without an answer got credit",
        "misread-answers": "the harness misread answers",
    },
}


class _Neighbours:
    """The cells that a score can be set against, indexed once for all cells."""

    def __init__(self, cases: Sequence[Case]) -> None:
        self._by_task: dict[tuple[str, str], list[Case]] = defaultdict(list)
        self._own_best: dict[tuple[str, str, str], Case] = {}
        ranked = [c for c in cases if c.cell.protocol == "original" and c.share is not None]
        for case in sorted(ranked, key=lambda case: case.share or 0):
            if case.view.has_maximum:
                self._by_task[case.cell.task, case.cell.scorer].append(case)
                self._own_best[case.cell.model, case.cell.task, case.cell.scorer] = case
        self._holds_its_own: dict[str, set[str]] = defaultdict(set)
        for case in ranked:
            middle = self.middle(case)
            if not middle or middle.cell.model == case.cell.model or case.n < _FEW:
                continue
            if (case.share or 0) >= (middle.share or 0) >= FAR:
                self._holds_its_own[case.cell.model].add(case.cell.task)

    def middle(self, case: Case) -> Case | None:
        """The median of the task's other cells."""
        cases = self._by_task.get((case.cell.task, case.cell.scorer), [])
        if len(cases) < 2:
            return None
        at = (len(cases) - 1) // 2
        return cases[at + 1] if (case.share or 0) <= (cases[at].share or 0) else cases[at]

    def own_best(self, case: Case) -> Case | None:
        return self._own_best.get((case.cell.model, case.cell.task, case.cell.scorer))

    def strong_elsewhere(self, case: Case) -> bool:
        return len(self._holds_its_own.get(case.cell.model, set()) - {case.cell.task}) >= 2


def extremes(cases: Sequence[Case]) -> None:
    """Runs last, since it looks for an explanation among a cell's other findings."""
    neighbours = _Neighbours(cases)
    for case in cases:
        if case.share is None or not case.n:
            continue
        shown = score(case.share * case.view.scale)
        outputs = number(case.n, "output")
        if abs(case.share) <= CLOSE and not (case.shown > 0).any():
            _report(case, "floor", f"the score is 0 over {outputs}", neighbours)
        elif case.view.has_maximum and abs(case.share - 1) <= CLOSE:
            scored = int((case.shown > 0).sum()) or case.n
            claim = f"{case.part(scored)} {verb(scored, 'has', 'have')} full marks"
            _report(case, "ceiling", claim, neighbours)
        elif chance := _chance_level(case):
            below = _interval(case)[1] * case.view.scale < chance
            standing = "is worse" if below else "is no better"
            claim = f"{shown} over {outputs} {standing} than guessing ({score(chance)})"
            _report(case, "floor", claim, neighbours)


def _chance_level(case: Case) -> float | None:
    """What guessing would score, if the cell does no better."""
    options = case.tally.options
    if case.n < _FEWEST_FOR_CHANCE or not case.view.has_maximum or options.min() < 2:
        return None
    chance = float((1 / options).mean())
    low, high = _interval(case)
    return chance * case.view.scale if low <= chance and high <= chance + _NEAR_CHANCE else None


def _interval(case: Case) -> Interval:
    return wilson(min(max(case.share or 0, 0), 1), max(len(case.tally.items), 1))


def _far(lower: Case | None, higher: Case | None) -> bool:
    return bool(lower and higher and _interval(higher)[0] - _interval(lower)[1] >= FAR)


def _explanation(case: Case, kind: str) -> Finding | None:
    fitting = (f for f in case.findings if f.kind in _EXPLANATIONS[kind] and f.stake >= _EXPLAINS)
    return min(fitting, key=worst_first, default=None)


def _report(case: Case, kind: str, claim: str, neighbours: _Neighbours) -> None:
    whole = (
        Selection(mark=("credited",))
        if kind == "ceiling" and case.view.has_reported
        else Selection()
    )
    if cause := _explanation(case, kind):
        why = _EXPLANATIONS[kind][cause.kind]
        extent = "all" if cause.n == case.n else f"{cause.n:,}"
        message = f"{claim}, and {why}" + (f" in {extent} of them" if case.n > 1 else "")
        case.report(
            kind,
            message,
            whole,
            cause.stake,
            cause.severity,
            cause=cause.cause,
            next_step=cause.next_step,
        )
        return
    severity, stake, context = _against_neighbours(case, kind, neighbours)
    apart = None if severity == "low" else f"{kind}:apart"
    case.report(kind, claim + context, whole, stake, severity, cause=apart)


def _against_neighbours(
    case: Case, kind: str, neighbours: _Neighbours
) -> tuple[Severity, float, str]:
    """A weak model is far from the others too. So a high finding needs the model's own record."""
    if case.cell.protocol == "original" and case.view.has_maximum:
        own, middle = neighbours.own_best(case), neighbours.middle(case)
        if kind == "floor" and own and _far(case, own):
            where = (
                f"under {own.cell.variant}"
                if own.cell.variant not in ("", case.cell.variant)
                else "in another run"
            )
            return "high", _gap(case, own), f", yet the same model scores {_shown(own)} {where}"
        if middle and (_far(case, middle) if kind == "floor" else _far(middle, case)):
            context = f", while {cell_name(middle.cell)} scores {_shown(middle)}"
            if kind == "floor" and neighbours.strong_elsewhere(case):
                return (
                    "high",
                    _gap(case, middle),
                    f"{context} and this model keeps up on other tasks",
                )
            return "medium", _gap(case, middle), context
    if case.n < _FEW:
        return "low", 0.0, ", too few to mean much"
    return "low", 0.0, ""


def _gap(case: Case, other: Case) -> float:
    return abs((case.share or 0) - (other.share or 0))


def _shown(case: Case) -> str:
    return score((case.share or 0) * case.view.scale)
