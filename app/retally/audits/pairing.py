"""Any two cells, item by item."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from retally.analysis import Cell, Difference, DifferingItem, compare
from retally.analysis.comparison import Basis
from retally.analysis.findings.ranks import ALPHA
from retally.audits.browsing import CellView, Read, fetch, outline
from retally.audits.counts import Count
from retally.audits.figures import plural, score, span

Side = Literal["a", "b"]

_ITEM_BYTES = 120
_RIVALS = 200


class PairedItem(NamedTuple):
    a: float
    b: float
    """The item's mean score over its repeats."""
    read_a: Read
    read_b: Read
    """The item's first output in each run."""
    reference: str


@dataclass(frozen=True)
class Pair:
    a: CellView
    b: CellView
    difference: Difference

    def differing(self, better: Side | None = None) -> list[DifferingItem]:
        """Widest gap first."""
        items = self.difference.items
        return [item for item in items if (item.a > item.b) == (better == "a")] if better else items

    def read(self, items: Sequence[DifferingItem]) -> list[PairedItem]:
        reads_a = fetch(self.a.count, self.a.cell, [item.position_a for item in items])
        reads_b = fetch(self.b.count, self.b.cell, [item.position_b for item in items])
        rows = zip(items, reads_a, reads_b, strict=True)
        reference_of = self.a.counted.contract.reference_of
        return [
            PairedItem(item.a, item.b, a, b, "" if key is None else outline(key))
            for item, a, b in rows
            for key in [reference_of(a.output)]
        ]

    @property
    def has_repeats(self) -> bool:
        return self.a.counted.tally.has_repeats or self.b.counted.tally.has_repeats

    @property
    def significant(self) -> bool:
        return self.difference.p_value is not None and self.difference.p_value < ALPHA

    @property
    def verdict(self) -> str:
        found = self.difference
        if found.difference is None:
            return f"The two cells have no item with a {found.basis} score in common."
        on = f"On {plural(found.shared, 'shared item')}"
        if not found.a_better + found.b_better:
            return f"{on}, A and B score the same on every one."
        gap = score(abs(found.difference))
        if gap == score(0):
            return f"{on}, A and B are level, though not on the same items."
        leader, other = "AB" if found.difference > 0 else "BA"
        lead = f"{on}, {leader} leads {other} by {gap}"
        if found.p_value is None:
            return f"{lead}. One item is too few for a test."
        p = "p < 0.001" if found.p_value < 0.001 else f"p = {found.p_value:.3f}"
        chance = "more than chance would explain" if self.significant else "which may be chance"
        if found.interval:
            low, high = found.interval
            p = f"95%: {span((low, high) if leader == 'A' else (-high, -low))}; {p}"
        return f"{lead}, {chance} ({p})."


def pair_of(a: CellView, b: CellView, basis: Basis | None = None) -> Pair:
    def load() -> tuple[Difference, int]:
        found = compare(a.counted, a.cell.scorer, b.counted, b.cell.scorer, basis, a.cell.n)
        found.items.sort(key=lambda item: (-abs(item.a - item.b), item.position_a))
        return found, (len(found.items) + 1) * _ITEM_BYTES

    other = b.count.tallies[b.cell.run_id], b.cell.scorer
    return Pair(a, b, a.remember(("pair", other, basis), load))


def gaps_of(a: CellView, b: CellView) -> list[Difference]:
    """The difference in each score that both have. Two scorers of one run share their recount."""
    bases: list[Basis] = ["reported", "recounted"]
    if a.cell.run_id == b.cell.run_id:
        bases.pop()
    gaps = (pair_of(a, b, basis).difference for basis in bases)
    return [gap for gap in gaps if gap.difference is not None]


def rivals_of(count: Count, cell: Cell, matching: str = "") -> tuple[list[Cell], int]:
    """The first of the other cells whose names hold every word, likest first, and their number."""
    words = matching.casefold().split()

    def is_wanted(other: Cell) -> bool:
        names = f"{other.model} {other.task} {other.variant} {other.scorer} {other.run}".casefold()
        return other is not cell and all(word in names for word in words)

    def unlikeness(other: Cell) -> tuple[bool, int]:
        differs = (
            other.variant != cell.variant,
            other.scorer != cell.scorer,
            other.model != cell.model,
        )
        return other.task != cell.task, sum(differs)

    rivals = sorted(filter(is_wanted, count.cells), key=unlikeness)
    return rivals[:_RIVALS], len(rivals)
