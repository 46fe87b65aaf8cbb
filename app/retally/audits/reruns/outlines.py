"""Plans and re-runs as plain values, for the API and the command line."""

from datetime import datetime
from typing import Any, Self

from msgspec import Struct

from retally.analysis import Cell
from retally.analysis.results import Interval
from retally.audits.access import Access
from retally.audits.counts import Count, find_count
from retally.audits.reruns.checks import Remark
from retally.audits.reruns.planning import Budget, Plan
from retally.audits.reruns.results import Outcome, Result, SliceResult, is_counted, result_of
from retally.audits.reruns.standing import Standing, State
from retally.store.reruns import Settings

_CURED = ("truncated", "empty", "error")


class PlanOutline(Struct, kw_only=True):
    run_id: int
    variant: str
    """Of the new run."""
    endpoint: str | None
    url: str | None
    """Where the requests go. Both are null for a batch file."""
    settings: Settings
    budget: Budget
    instruction: str | None
    """It is added to each prompt."""
    schema: dict[str, Any] | None
    schemas_differ: bool
    request: str | None
    """The first one's body, less the data of its images. The schema above is the first one's."""
    cautions: list[str]
    obstacle: str | None
    """Why the plan cannot be confirmed."""

    @classmethod
    def of(cls, plan: Plan) -> Self:
        first, endpoint = next(iter(plan.sendable), None), plan.endpoint
        return cls(
            run_id=plan.counted.run_id,
            variant=plan.variant,
            endpoint=endpoint.name if endpoint else None,
            url=endpoint.url if endpoint else None,
            settings=plan.settings,
            budget=plan.budget,
            instruction=plan.recipe.instruction,
            schema=first.schema if first else None,
            schemas_differ=plan.schemas_differ,
            request=plan.shown_request(first) if first else None,
            cautions=plan.cautions,
            obstacle=plan.obstacle,
        )


class RerunCheck(Struct):
    subject: str
    level: str
    """clear, or low where it cannot be checked, or medium or high."""
    message: str
    positions: tuple[int, ...]

    @classmethod
    def of(cls, remark: Remark) -> Self:
        return cls(*remark)


class ResultOutline(Struct, kw_only=True):
    verdict: str
    variant: str
    mixed: bool
    other_model: str | None
    reported: float | None
    answered_only: float | None
    bounds: Interval | None
    """These three are the old cell's."""
    score: float | None
    interval: Interval | None
    checks: list[RerunCheck]
    flow: dict[Outcome, dict[Outcome, int]]
    """Outputs by their old outcome, then by their new."""
    slices: dict[str, list[SliceResult]]

    @classmethod
    def of(cls, result: Result) -> Self:
        old = result.before.cell
        return cls(
            verdict=f"{result.headline} {result.detail}".strip(),
            variant=result.after.cell.variant,
            mixed=result.is_mixed,
            other_model=result.other_model,
            reported=old.reported,
            answered_only=old.answered_only,
            bounds=old.bounds,
            score=result.score,
            interval=result.interval,
            checks=[RerunCheck.of(remark) for remark in result.remarks],
            flow=result.flow,
            slices={field: result.slices(field) for field in result.fields},
        )


class RerunOutline(Struct, kw_only=True):
    id: int
    run_id: int
    new_run_id: int | None
    state: State
    """Poll it while it is asking or counting. A batch is waiting until its results come."""
    error: str | None
    author: str
    created_at: datetime
    endpoint: str | None
    settings: Settings
    requests: int
    replies: int
    failures: int
    result: ResultOutline | None

    @classmethod
    def of(cls, access: Access, standing: Standing, *, with_result: bool = True) -> Self:
        rerun, count = standing.rerun, find_count(access)
        shown = with_result and is_counted(count, standing)
        return cls(
            id=rerun.id,
            run_id=rerun.run_id,
            new_run_id=standing.new.id if standing.new else None,
            state=standing.state,
            error=standing.job.error if standing.job else None,
            author=rerun.author,
            created_at=rerun.created_at,
            endpoint=rerun.endpoint_name,
            settings=rerun.settings,
            requests=rerun.requests,
            replies=standing.replies,
            failures=standing.failures,
            result=ResultOutline.of(result_of(count, standing)) if shown else None,
        )


def candidates_in(count: Count) -> list[tuple[Cell, int]]:
    """The runs with outputs that no rule can recover, each with their number. Worst first."""
    found = [
        (cells[0], n)
        for cells in count.cells_by_run.values()
        if (n := sum(cells[0].statuses.get(status, 0) for status in _CURED))
    ]
    return sorted(found, key=lambda pair: -pair[1] / pair[0].n)
