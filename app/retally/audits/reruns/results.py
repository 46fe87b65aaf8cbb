"""A finished re-run beside the run that it repeats. Their outputs share positions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np
from msgspec import Struct

from retally.analysis import Cell, Selection
from retally.analysis import counted as columns
from retally.analysis.columns import Array
from retally.analysis.marks import CLOSE
from retally.analysis.results import Interval
from retally.audits.browsing import PAGE, CellView, Read, fetch, outline
from retally.audits.counts import Count
from retally.audits.figures import plural, score, span
from retally.audits.reruns.checks import Remark, remarks_on
from retally.audits.reruns.standing import Standing
from retally.audits.reruns.wording import other_model
from retally.errors import InputError, NotFoundError
from retally.store.reruns import Checks

Outcome = Literal["right", "partly right", "wrong", "answered", "no answer"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)


class SliceResult(Struct):
    value: str
    n: int
    unanswered: int
    """In the old run."""
    reported: float | None
    bounds: Interval | None
    rerun: float | None


class ItemResult(NamedTuple):
    before: Read
    after: Read
    reference: str


@dataclass(frozen=True)
class Result:
    """Scores are in the unit of the old cell."""

    standing: Standing
    before: CellView
    after: CellView

    @cached_property
    def _old(self) -> columns.CellView:
        return columns.CellView(self.before.counted, self.before.cell.scorer)

    @cached_property
    def _new(self) -> columns.CellView:
        return columns.CellView(self.after.counted, self.after.cell.scorer)

    @property
    def is_mixed(self) -> bool:
        return self.after.cell.protocol == "mixed"

    @property
    def same_unit(self) -> bool:
        return self._old.scale == self._new.scale

    @property
    def score(self) -> float | None:
        value = self.after.cell.recounted
        return None if value is None else value * self._old.scale / self._new.scale

    @property
    def interval(self) -> Interval | None:
        ends, ratio = self.after.cell.recounted_interval, self._old.scale / self._new.scale
        return ends and (ends[0] * ratio, ends[1] * ratio)

    @property
    def _checks(self) -> Checks:
        return self.standing.rerun.checks or Checks()

    @property
    def other_model(self) -> str | None:
        return other_model(self.standing.old.run, self.standing.rerun.settings, self._checks.models)

    @cached_property
    def remarks(self) -> list[Remark]:
        return remarks_on(self._checks, self.standing.rerun.settings, self.standing.old.run)

    @cached_property
    def _outcomes(self) -> tuple[Array, Array]:
        return _outcomes_of(self._old), _outcomes_of(self._new)

    @cached_property
    def flow(self) -> dict[Outcome, dict[Outcome, int]]:
        """How many outputs went from each outcome to each. Only the outcomes that occur."""
        size, (old, new) = len(OUTCOMES), self._outcomes
        table = np.bincount(old * size + new, minlength=size**2).reshape(size, size)
        return {
            OUTCOMES[row]: {
                OUTCOMES[at]: int(table[row, at]) for at in np.flatnonzero(table.any(0))
            }
            for row in np.flatnonzero(table.any(1))
        }

    @property
    def headline(self) -> str:
        cell = self.before.cell
        if self.score is None:
            answered = self.after.cell.statuses.get("answered", 0)
            return f"{answered:,} of {plural(cell.n, 'output')} now hold an answer."
        who = self.other_model or "the model"
        lead = f"Asked again, {who} scores {score(self.score)}"
        if self.is_mixed:
            lead = f"With new replies from {who}, the mixed score is {score(self.score)}"
        if cell.reported is None:
            return f"{lead}, where the recount was {score(cell.recounted)}."
        return f"{lead}, where the harness reported {score(cell.reported)}."

    @property
    def detail(self) -> str:
        sentences, lost = [], self.flow.get("no answer", {})
        if n := sum(lost.values()):
            right = "" if self.score is None else f", {lost.get('right', 0):,} of them right"
            answers = plural(n - lost.get("no answer", 0), "answer")
            sentences.append(f"For {plural(n, 'unanswered output')} it gave {answers}{right}.")
        bounds = self.before.cell.bounds
        if bounds and self.score is not None:
            inside = bounds[0] - CLOSE <= self.score <= bounds[1] + CLOSE
            where = "inside" if inside else "outside"
            why = "" if inside else ", as a score under another protocol may"
            sentences.append(f"The score lies {where} the bounds of {span(bounds)}{why}.")
        return " ".join(sentences)

    @property
    def fields(self) -> list[str]:
        return [name for name, tags in self._old.tally.slices.items() if len(tags.sets) > 1]

    def slices(self, field: str) -> list[SliceResult]:
        """The least answered first."""
        old = self._old
        if field not in old.tally.slices:
            raise InputError(f"This run has no slice field {field!r}. Choose one from its page.")
        tags = old.tally.slices[field]
        sizes, lost = tags.counts(), tags.counts(old.unanswered)

        def means(shares: Array) -> list[float | None]:
            known = ~np.isnan(shares)
            n = np.bincount(tags.codes[known], None, len(tags.sets)).tolist()
            sums = np.bincount(tags.codes[known], shares[known] * old.scale, len(n)).tolist()
            return [total / size if size else None for total, size in zip(sums, n, strict=True)]

        scores = map(means, (old.reported, old.scores, old.best_case, self._new.tally.score))
        rows = [
            SliceResult(
                names[0],
                sizes[names[0]],
                lost.get(names[0], 0),
                reported,
                (low, high) if old.has_maximum and low is not None and high is not None else None,
                rerun,
            )
            for names, reported, low, high, rerun in zip(tags.sets, *scores, strict=True)
            if names and sizes.get(names[0])
        ]
        return sorted(rows, key=lambda row: (-row.unanswered / row.n, row.value))

    def positions(self, was: Outcome | None, now: Outcome | None, among: Selection) -> Array:
        chosen = self.before.positions(among)
        for outcome, codes in zip((was, now), self._outcomes, strict=True):
            if outcome:
                chosen = chosen[codes[chosen] == OUTCOMES.index(outcome)]
        return chosen

    def items(self, positions: Array, start: int, size: int = PAGE) -> list[ItemResult]:
        count, shown = self.before.count, positions[start : start + size].tolist()
        reads = (fetch(count, view.cell, shown) for view in (self.before, self.after))
        reference_of = self.before.counted.contract.reference_of
        return [
            ItemResult(old, new, "" if (key := reference_of(old.output)) is None else outline(key))
            for old, new in zip(*reads, strict=True)
        ]


def _outcomes_of(view: columns.CellView) -> Array:
    scores = view.tally.score
    tests = [~view.answered, np.isnan(scores), scores >= 1 - CLOSE, scores > 0]
    names: list[Outcome] = ["no answer", "answered", "right", "partly right"]
    return np.select(tests, [OUTCOMES.index(name) for name in names], OUTCOMES.index("wrong"))


def is_counted(count: Count, standing: Standing) -> bool:
    return standing.new is not None and standing.new.id in count.tallies


def result_of(count: Count, standing: Standing, old_cell: Cell | None = None) -> Result:
    """Against the old run's first cell, unless another is given."""
    if standing.new is None or standing.new.n != standing.old.n:
        raise NotFoundError(f"Re-run {standing.rerun.id} has no result yet.")
    before = CellView(count, standing.old.id, old_cell.scorer if old_cell else None)
    return Result(standing, before, CellView(count, standing.new.id))
