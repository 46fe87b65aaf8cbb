"""Findings about how the harness read and scored the text."""

from collections.abc import Sequence

import numpy as np

from retally.analysis import signs
from retally.analysis.columns import Mask, count
from retally.analysis.findings.case import INFERRED_WEIGHT, Case, at_most, severity_of
from retally.analysis.marks import CLOSE, disputed
from retally.analysis.selection import Selection
from retally.analysis.wording import quote, score, verb

_WIDELY = 0.2
_REGISTER = (
    "Preview the suggested rules and register them if they change format only. The score follows "
    "from the new count."
)


def missed_answers(case: Case) -> None:
    missed = case.marked("missed")
    if not (k := count(missed)):
        return
    view = case.view
    fixable = missed & ~view.answered
    k_fixable, k_recovered = count(fixable), count(view.change(signs.RECOVERED))
    k_wrong = k - k_fixable - k_recovered
    unread = view.verdict(signs.UNREAD)
    if k_wrong == k:
        message = f"the harness marked the right answer wrong in {case.part(k)}"
    elif not (missed & ~unread).any():
        which = "it holds" if count(unread) == 1 else f"{k:,} {verb(k, 'holds', 'hold')}"
        which = f"all {k:,} hold" if 2 < k == count(unread) else which
        message = (
            f"{case.part(count(unread))} failed the harness's parser; {which} a valid answer once "
            "format is set aside"
        )
    else:
        message = (
            f"{case.part(k)} {verb(k, 'holds', 'hold')} a valid answer that the harness did not "
            "read or marked wrong"
        )
    if k_fixable:
        message += f" ({'' if k_fixable == k else f'{k_fixable:,} '}with a suggested rule)"
    if k_fixable < k:
        message += _effect(case, missed & view.answered)
    case.report(
        "missed-answers",
        message,
        Selection(mark=("missed",)),
        case.moved(missed & view.answered) + k_fixable / case.n,
        cause="missed-answers:rule" if k_fixable * 2 > k else None,
        next_step=_REGISTER if k_fixable * 2 > k else None,
    )


def _effect(case: Case, mask: Mask) -> str:
    """What the recount makes of these outputs, apart from whatever else it changes."""
    before, after = case.cell.reported, case.cell.recounted
    if before is None or after is None or case.cell.maximum is None:
        return ""
    gaps = case.tally.score[mask] - np.nan_to_num(case.view.reported[mask])
    net = float(np.nansum(gaps)) / case.n * case.view.scale
    if abs(net) < 0.005:
        return ", with little effect on the score" if net else ", with no effect on the score"
    if abs(before + net - after) < 0.002:
        return f", and the recount moves the score from {score(before)} to {score(after)}"
    return f", so the recount {'gains' if net > 0 else 'loses'} {score(abs(net))} on them"


def _report_slip(case: Case, kind: str, mark: str, message: str, stake: float) -> None:
    """Where most of these outputs were cut or loop, the harness's slip sits with that cause."""
    slipped = case.marked(mark)
    raised = {finding.cause for finding in case.findings}
    causes = (
        cause
        for cause, sign in (("truncation", "cut-short"), ("degenerate-output", "degenerate"))
        if cause in raised and count(slipped & case.marked(sign)) * 2 > count(slipped)
    )
    # Two readers differ here, and either may be the one at fault.
    severity = severity_of(stake, case.n, INFERRED_WEIGHT)
    case.report(kind, message, Selection(mark=(mark,)), stake, severity, cause=next(causes, None))


def misread_answers(case: Case) -> None:
    misread = case.marked("misread")
    if not (k := count(misread)):
        return
    other = count(misread & case.view.answered)
    cut = count(misread & case.view.unanswered & case.marked("cut"))
    ways = {
        "with another answer": other,
        "cut off before a final one": cut,
        "with no valid answer": k - other - cut,
    }
    message = (
        f"the harness read an answer that the text does not give in {case.part(k)} "
        f"({_split(ways)}){_effect(case, misread)}"
    )
    _report_slip(case, "misread-answers", "misread", message, case.moved(misread))


def _split(counts: dict[str, int]) -> str:
    found = {name: n for name, n in counts.items() if n}
    total = sum(found.values())
    every = {1: "", 2: "both "}.get(total, "all ")
    return ", ".join(
        f"{n:,} {name}" if n < total else f"{every}{name}" for name, n in found.items()
    )


def unearned_credit(case: Case) -> None:
    unearned = case.marked("unearned")
    if not (k := count(unearned)):
        return
    tally, guessed = case.tally, case.view.verdict(signs.GUESSED)
    sorts: dict[str, Mask] = {
        "guessed by the harness": guessed,
        "refused": tally.in_status("refused") & ~guessed,
        "cut off": tally.in_status("truncated") & ~guessed,
        "failed or empty": tally.in_status("empty", "error") & ~guessed,
    }
    detail = _split({name: count(unearned & mask) for name, mask in sorts.items()})
    stake = min(float(np.sum(case.view.reported[unearned])), k) / case.n
    message = (
        f"{case.part(k)} got credit without giving the answer ({detail}), worth "
        f"{score(stake * case.view.scale)} of the reported score"
    )
    _report_slip(case, "unearned-credit", "unearned", message, stake)


def scorer_disagreement(cases: Sequence[Case]) -> None:
    """Among the cells of one run. Scores without a known maximum cannot be set side by side."""
    scored = [case for case in cases if case.cell.maximum and case.view.has_reported]
    for case in scored if len(scored) > 1 else ():
        gaps = ((count(disputed(case.view, other.view)), other) for other in scored)
        k, other = max(gaps, key=lambda gap: gap[0])
        if k < max(2, _WIDELY * case.n):
            continue
        ahead = case.view.reported - other.view.reported
        is_ordered = not ((ahead > CLOSE).any() and (ahead < -CLOSE).any())
        case.report(
            "scorer-disagreement",
            f"{quote(case.cell.scorer)} ({score(case.cell.reported or 0)}) and "
            f"{quote(other.cell.scorer)} ({score(other.cell.reported or 0)}) disagree on "
            f"{case.part(k)}",
            Selection(versus=other.cell.scorer),
            k / case.n,
            # They may be meant to measure different things, surely so if one is always stricter.
            at_most(severity_of(k / case.n, case.n), "low" if is_ordered else "medium"),
        )
