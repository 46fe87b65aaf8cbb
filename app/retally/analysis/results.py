"""What the analysis hands to pages, reports and the command line."""

from typing import Any, Literal

from msgspec import Struct

from retally.analysis.selection import Selection

Severity = Literal["high", "medium", "low"]
SEVERITIES: tuple[Severity, ...] = ("high", "medium", "low")
Interval = tuple[float, float]


class Cell(Struct, kw_only=True):
    """The totals of one run under one scorer. Scores are in the unit that `maximum` tops."""

    run_id: int
    model: str
    task: str
    variant: str
    run: str
    scorer: str
    protocol: str
    n: int
    maximum: float | None
    reported: float | None
    recounted: float | None
    answered_only: float | None
    bounds: Interval | None
    reported_interval: Interval | None
    recounted_interval: Interval | None
    answered_only_interval: Interval | None
    statuses: dict[str, int]
    """Only the statuses that occur."""
    unread: int | None
    """Outputs in which the harness read no answer."""
    recovered: int | None
    lost: int | None
    changed: int | None
    unscored: int = 0
    """Outputs that the recount leaves out, for want of a reference or of text."""
    reported_extras: dict[str, float | None] = {}
    recounted_extras: dict[str, float | None] = {}


class Group(Struct):
    """Outputs that fail for one cause. An output with several causes is in several groups."""

    key: str
    """The same for the same cause in every run and count."""
    label: str
    status: str
    n: int
    examples: tuple[int, ...]
    """Positions in the run."""
    selection: Selection


class SliceRow(Struct):
    value: str
    n: int
    statuses: dict[str, int]
    reported: float | None
    recounted: float | None


class Breakdown(Struct, kw_only=True):
    """What a cell's page shows beyond its totals."""

    verdict: str
    """One or two plain sentences on whether the number is about the model or the harness."""
    caution: str | None
    """Why the answered-only score should not be quoted, where it should not."""
    groups: list[Group]
    slices: dict[str, list[SliceRow]]
    repairs: dict[str, int]


class Finding(Struct, kw_only=True):
    """One reason to doubt one cell."""

    kind: str
    severity: Severity
    message: str
    next_step: str
    stake: float
    """The share of the cell's score that is in doubt, on 0 to 1."""
    run_id: int
    scorer: str
    selection: Selection
    """Picks exactly the outputs that the message counts."""
    n: int = 0
    """How many outputs the selection picks."""
    cause: str = ""
    """The key of the cause that the finding sits with."""
    other_run_id: int | None = None
    """The second run of a finding that compares two."""


def worst_first(finding: Finding) -> tuple[int, float, bool]:
    """A sort key. A floor or ceiling follows what explains it."""
    flag = finding.kind in ("floor", "ceiling")
    return SEVERITIES.index(finding.severity), -finding.stake, flag


class Cause(Struct, kw_only=True):
    """The findings that share one explanation: one entry on screen."""

    key: str
    """The same for the same cause in every count."""
    kind: str
    severity: Severity
    message: str
    next_step: str
    summary: str = ""
    """For several cells, the message's first sentence, without its example. Else empty."""
    findings: list[Finding]
    """Worst first. A floor or ceiling that this cause explains is among them."""


class Suggestion(Struct, kw_only=True):
    """A format-only rule that would make failed outputs readable."""

    rule: dict[str, Any]
    """As it would stand in a rules file."""
    message: str
    affected: int
    """Outputs that show the fault."""
    readable: int
    """Outputs that become readable with this rule, beside the other suggestions."""
    examples: tuple[tuple[int, int], ...]
    """Run id and position."""


class Diagnosis(Struct):
    causes: list[Cause]
    """Worst first."""
    suggestions: list[Suggestion]

    @property
    def findings(self) -> list[Finding]:
        """Each kind for each cell, worst first."""
        return sorted((each for cause in self.causes for each in cause.findings), key=worst_first)
