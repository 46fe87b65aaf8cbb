"""What a cell's page shows beyond its totals."""

import numpy as np

from retally.analysis.cells import cell_of
from retally.analysis.columns import Array, Tags, count
from retally.analysis.counted import CellView, CountedRun
from retally.analysis.diagnosis import examine
from retally.analysis.findings.case import Case
from retally.analysis.findings.losses import NOTABLE_LOSS
from retally.analysis.groups import groups_of
from retally.analysis.results import Breakdown, Cell, SliceRow, worst_first
from retally.analysis.tally import NO_READING, STATUSES
from retally.analysis.wording import score, sentence, verb

_MANY_UNANSWERED = 0.25


def breakdown(counted: CountedRun, scorer: str, cell: Cell | None = None) -> Breakdown:
    """Pass the cell where it is known already."""
    view = CellView(counted, scorer)
    case = Case(view, cell or cell_of(view))
    if view.n:
        examine(case)
    return Breakdown(
        verdict=_verdict(case),
        caution=_caution(case),
        groups=groups_of(counted.tally),
        slices={field: slice_rows(view, column) for field, column in view.tally.slices.items()},
        repairs=counted.tally.repairs.counts(),
    )


def _verdict(case: Case) -> str:
    if not case.n:
        return "The run has no outputs."
    if not case.cell.statuses:
        return "These outputs were scored from probabilities, so there is no text to read again."
    doubts = [f for f in sorted(case.findings, key=worst_first) if f.kind != "uneven-loss"]
    if doubts and doubts[0].severity != "low":
        others = [f for f in doubts if f.cause != doubts[0].cause and f.severity != "low"]
        return " ".join(finding.message for finding in [doubts[0], *others[:1]])
    return f"{_answers(case)} {_standing(case, bool(doubts))}"


def _answers(case: Case) -> str:
    k = count(case.view.answered)
    if case.view.counted.contract.kind == "free":
        held = verb(k, "is a complete reply", "are complete replies")
    else:
        held = f"{verb(k, 'holds', 'hold')} a valid answer"
    return sentence(f"{case.part(k)} {held}")


def _standing(case: Case, doubted: bool) -> str:
    reported, recounted = case.cell.reported, case.cell.recounted
    if recounted is None:
        why = case.view.counted.contract.unscored_because
        return why or "Retally cannot score this task, so there is no recount."
    if reported is None:
        return f"The harness saved no score; the recount is {score(recounted)}."
    if abs(reported - recounted) >= 0.02 * case.view.scale:
        return f"The recount is {score(recounted)}, where the harness has {score(reported)}."
    agrees = "agrees with" if score(reported) == score(recounted) else "is close to"
    if count(case.view.unanswered) >= _MANY_UNANSWERED * case.n:
        return (
            f"The recount {agrees} the harness, but much of this number is about whether the "
            "model answers in the form asked for."
        )
    but = "; its findings put little at stake" if doubted else ""
    return f"The recount {agrees} the harness, so this number is about the model{but}."


def _caution(case: Case) -> str | None:
    quoted, lost = case.cell.answered_only, count(case.view.unanswered)
    uneven = any(finding.kind == "uneven-loss" for finding in case.findings)
    if quoted is None or lost < NOTABLE_LOSS * case.n:
        return None
    why = "fall on some slices more than others" if uneven else "may well be the harder items"
    return (
        f"Do not quote {score(quoted)} as the model's score: it leaves out {case.part(lost)}, and "
        f"the ones without an answer {why}."
    )


def slice_rows(view: CellView, column: Tags) -> list[SliceRow]:
    """One row for each value of a slice field, in the order of the values."""
    width, height = NO_READING + 1, len(column.sets)
    codes = column.codes.astype(np.intp)
    table = np.bincount(codes * width + view.tally.status, minlength=height * width)

    def means(shares: Array) -> list[float | None]:
        unknown = np.isnan(shares)
        known = ~unknown if unknown.any() else slice(None)
        sums = np.bincount(codes[known], shares[known], height).tolist()
        sizes = np.bincount(codes[known], None, height).tolist()
        return [total / n * view.scale if n else None for total, n in zip(sums, sizes, strict=True)]

    columns = (table.reshape(height, width).tolist(), means(view.reported), means(view.tally.score))
    rows = [
        SliceRow(names[0], sum(ns), {s: n for s, n in zip(STATUSES, ns, strict=False) if n}, *both)
        for names, ns, *both in zip(column.sets, *columns, strict=True)
        if names
    ]
    return sorted(
        rows, key=lambda row: (len(row.value) if row.value.isdecimal() else 99, row.value)
    )
