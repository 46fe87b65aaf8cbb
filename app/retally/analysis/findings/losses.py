"""Findings about replies that never arrived whole: cut, failed, or junk."""

import numpy as np

from retally.analysis import signs
from retally.analysis.clustering import clustering_of
from retally.analysis.columns import Mask, count
from retally.analysis.findings.case import INFERRED_WEIGHT, Case, at_most, severity_of
from retally.analysis.selection import Selection
from retally.analysis.wording import listing, number, quote, score, verb

_HIDDEN_LEADS = 0.9
"""Where reasoning explains this share of the cuts, it heads their cause."""


def truncation(case: Case) -> None:
    cut = case.marked("cut-short")
    if not (k := count(cut)):
        return
    tally = case.tally
    recorded = count(cut & tally.having(signs.CUT_RECORDED))
    cap = _cap(case, cut)
    tiny = 0 < cap <= signs.TINY_CAP_TOKENS
    piled = count(cut & (tally.tokens == case.view.counted.pile)) if case.view.counted.pile else 0
    the_cap = f"the {cap:,}-token cap" if cap else "the token cap"
    before = "" if case.view.counted.contract.kind == "free" else " before an answer"
    appear = verb(k, "appears", "appear")
    if recorded == k:
        what = f"{verb(k, 'was', 'were')} cut off at {the_cap}{before}"
    elif tiny:
        what = f"{verb(k, 'stops', 'stop')} short of an answer under {the_cap}"
    elif piled:
        what = (
            f"{appear} cut off{before} ({'all' if piled == k else f'{piled:,}'} end at exactly "
            f"{case.view.counted.pile:,} tokens)"
        )
    elif recorded:
        what = f"{appear} cut off{before} ({recorded:,} recorded at {the_cap})"
    else:
        under = f"; the cap was {cap:,} tokens" if cap else ""
        what = f"{appear} cut off{before} (inferred from how the text ends{under})"
    stake = case.forgone(cut)
    weight = 1.0 if tiny or max(recorded, piled) * 2 >= k else INFERRED_WEIGHT
    severity = severity_of(stake, case.n, weight)
    hidden = case.marked("hidden-reasoning") & cut
    if k_hidden := count(hidden):
        at_stake = stake if k_hidden >= _HIDDEN_LEADS * k else case.forgone(hidden)
        spent = "used up" if recorded else f"{verb(k_hidden, 'appears', 'appear')} to have used up"
        case.report(
            "hidden-reasoning",
            f"{case.part(k_hidden)} {spent} {the_cap} on reasoning, leaving little or no visible "
            "text",
            Selection(mark=("hidden-reasoning",)),
            at_stake,
            severity_of(at_stake, case.n, weight),
            cause="truncation",
        )
    message = f"{case.part(k)} {what}{_range(case, cut)}"
    case.report("truncation", message, Selection(mark=("cut-short",)), stake, severity)


def _cap(case: Case, cut: Mask) -> int:
    """The cap that these outputs share, or 0."""
    caps = case.tally.cap[cut]
    return max(int(caps[0]), 0) if caps.min() == caps.max() else 0


def _range(case: Case, mask: Mask) -> str:
    bounds = case.cell.bounds
    if not bounds or score(bounds[0]) == score(bounds[1]) or (mask & ~case.view.missing).any():
        return ""
    others = count(case.view.missing) - count(mask)
    also = f"with {number(others, 'other missing output')}, " if others else ""
    return f", so {also}the score could be anywhere from {score(bounds[0])} to {score(bounds[1])}"


def stop_sequence(case: Case) -> None:
    stopped = case.marked("stop-string")
    if not (k := count(stopped)):
        return
    output = case.example(stopped)
    stops = signs.stop_strings(output) if output else []
    named = [
        quote(stop.encode("unicode_escape").decode() if "\n" in stop else stop) for stop in stops
    ]
    which = f" ({listing(named)})" if named else ""
    stake = case.forgone(stopped)
    case.report(
        "stop-sequence",
        f"a stop string{which} appears to have cut {case.part(k)} before an answer",
        Selection(mark=("stop-string",)),
        stake,
        severity_of(stake, case.n, INFERRED_WEIGHT),
    )


def degenerate_output(case: Case) -> None:
    junk = case.marked("degenerate")
    if not (k := count(junk)):
        return
    reason = next(iter(case.tally.junk.counts()), "")
    alike = len(case.tally.junk.counts()) == 1
    detail = f" ({'' if alike else 'for example, '}{reason})" if reason else ""
    answered = count(junk & case.view.answered)
    still = ""
    if answered and case.view.counted.contract.kind != "free":
        still = f"; {answered:,} still {verb(answered, 'holds', 'hold')} an answer"
    case.report(
        "degenerate-output",
        f"{case.part(k)} {verb(k, 'loops or is', 'loop or are')} junk{detail}{still}",
        Selection(mark=("degenerate",)),
        case.forgone(junk),
    )


def provider_errors(case: Case) -> None:
    failed = case.marked("failed")
    if not (k := count(failed)):
        return
    errors = failed & case.tally.in_status("error")
    k_errors = count(errors)
    what = "failed" if k_errors == k else "came back empty"
    if 0 < k_errors < k:
        what = f"failed ({k_errors:,}) or came back empty ({k - k_errors:,})"
    zeroed = count(failed & (case.shown <= 0))
    scored = f" and {verb(k, 'counts', 'count')} as wrong" if zeroed == k else ""
    if 0 < zeroed < k:
        scored = f", and {zeroed:,} of them {verb(zeroed, 'counts', 'count')} as wrong"
    detail = ""
    if k_errors:
        cause, n = next(iter(case.tally.causes.counts(errors).items()))
        which = "" if n == k else f" {n:,} with"
        detail = f"{';' if which else ':'}{which} {quote(cause.partition(':')[2])}"
    case.report(
        "provider-errors",
        f"{case.part(k)} {what}{scored}{detail}",
        Selection(mark=("failed",)),
        case.forgone(failed),
    )


def uneven_loss(case: Case) -> None:
    lost = case.view.unanswered
    found = clustering_of(case.tally, lost)
    if found is None:
        return
    inside = case.tally.slices[found.field].having(found.worst)
    k, n = count(lost & inside), count(inside)
    quoted = case.cell.answered_only
    warning = "" if quoted is None else f", so do not quote the answered-only {score(quoted)}"
    stake = count(lost) / case.n
    case.report(
        "uneven-loss",
        f"the {count(lost):,} unanswered outputs cluster by {found.field}: {k:,} of {n:,} in "
        f"{quote(found.worst)} against {count(lost) - k:,} of {case.n - n:,} elsewhere "
        f"(p = {np.format_float_positional(found.p_value, 1, fractional=False)}){warning}",
        Selection(mark=("unanswered",)),
        # The reported score is not made worse by this; only the tempting answered-only one is.
        stake / 2,
        at_most(severity_of(stake / 2, case.n), "medium"),
    )
