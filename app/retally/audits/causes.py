"""A count's causes, as the findings card and the findings page arrange them."""

from collections import Counter
from typing import NamedTuple

from retally.analysis import SEVERITIES, Cause, Cell, Finding
from retally.audits.counts import Count
from retally.audits.review.findings import standings
from retally.errors import NotFoundError


class Docket(NamedTuple):
    open: list[Cause]
    settled: list[Cause]
    """Dismissed or resolved by someone. Both lists are worst first."""

    @property
    def severities(self) -> dict[str, int]:
        sizes = Counter(cause.severity for cause in self.open)
        return {level: sizes[level] for level in SEVERITIES if sizes[level]}

    @property
    def pressing(self) -> list[Cause]:
        return [cause for cause in self.open if cause.severity != "low"]


def docket_of(count: Count) -> Docket:
    settled = {key for key, standing in standings(count).items() if standing.recedes}
    causes = count.diagnosis.causes
    return Docket(
        [c for c in causes if c.key not in settled], [c for c in causes if c.key in settled]
    )


def cause_of(count: Count, key: str) -> Cause:
    for cause in count.diagnosis.causes:
        if cause.key == key:
            return cause
    raise NotFoundError(f"Count {count.number} has no finding {key!r}.")


def cells_of(count: Count, cause: Cause) -> list[tuple[Cell, list[Finding]]]:
    """Each cell that the cause touches, worst first, with its findings there."""

    def load() -> tuple[list[tuple[Cell, list[Finding]]], int]:
        grouped: dict[tuple[int, str], list[Finding]] = {}
        for finding in cause.findings:
            grouped.setdefault((finding.run_id, finding.scorer), []).append(finding)
        return [(count.cell(*key), own) for key, own in grouped.items()], 200 * len(grouped)

    return count.workspace.remember(("cause", count.audit_id, count.number, cause.key), load)


def repeated_names(count: Count) -> set[int]:
    """The runs that only their own name tells from another."""

    def load() -> tuple[set[int], int]:
        names = {run: (c.model, c.task, c.variant) for run, (c, *_) in count.cells_by_run.items()}
        sizes = Counter(names.values())
        return {run for run, name in names.items() if sizes[name] > 1}, 100 * len(names)

    return count.workspace.remember(("repeated", count.audit_id, count.number), load)
