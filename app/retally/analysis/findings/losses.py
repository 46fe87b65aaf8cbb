"""Findings about replies that never arrived whole: cut, failed, or junk."""

from retally.analysis import signs
from retally.analysis.clustering import clustering_of
from retally.analysis.columns import Mask, count
from retally.analysis.findings.case import INFERRED_WEIGHT, Case, severity_of
from retally.analysis.selection import Selection
from retally.analysis.wording import listing, p_value, quote, score, verb

NOTABLE_LOSS = 0.05
"""From this share of unanswered outputs, the answered-only score comes with a warning."""
_HIDDEN_LEADS = 0.9
"""Where reasoning explains this share of the cuts, it heads their cause."""
_CLIPPED = "truncation:clipped"
_UNCLIP = (
    "A limit in characters is no token cap: the text was probably shortened when it was saved. "
    "Import the full replies if you have them."
)
_EMPTY = (
    "Re-run these items. If this is a reasoning model, raise its cap first: reasoning can use it "
    "all and leave no text."
)


def truncation(case: Case) -> None:
    cut = case.marked("cut-short")
    if not (k := count(cut)):
        return
    stake, selection = case.forgone(cut), Selection(mark=("cut-short",))
    if length := _clipped_at(case, cut):
        message = (
            f"{case.part(k)} {verb(k, 'is', 'are')} cut off, most at exactly {length:,} characters"
        )
        case.report("truncation", message, selection, stake, cause=_CLIPPED, next_step=_UNCLIP)
        return
    cap = _cap(case, cut)
    the_cap = f"the {cap:,}-token cap" if cap else "the token cap"
    what, weight = _evidence(case, cut, cap, the_cap)
    hidden = case.marked("hidden-reasoning")
    if k_hidden := count(hidden):
        at_stake = stake if k_hidden >= _HIDDEN_LEADS * k else case.forgone(hidden)
        sure = weight == 1
        spent = "used up" if sure else f"{verb(k_hidden, 'appears', 'appear')} to have used up"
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
    case.report("truncation", message, selection, stake, severity_of(stake, case.n, weight))


def _evidence(case: Case, cut: Mask, cap: int, the_cap: str) -> tuple[str, float]:
    """What can be said of these cuts, and its weight."""
    k, pile = count(cut), case.view.counted.pile
    recorded = count(cut & case.tally.having(signs.CUT_RECORDED))
    piled = count(cut & (case.tally.tokens == pile)) if pile else 0
    before = "" if case.view.counted.contract.kind == "free" else " before an answer"
    if recorded == k:
        return f"{verb(k, 'was', 'were')} cut off at {the_cap}{before}", 1.0
    if 0 < cap <= signs.TINY_CAP_TOKENS:
        return f"{verb(k, 'stops', 'stop')} short of an answer under {the_cap}", 1.0
    if piled:
        why = f"{'all' if piled == k else f'{piled:,}'} end at exactly {pile:,} tokens"
    elif recorded:
        why = f"{recorded:,} recorded at {the_cap}"
    else:
        why = "inferred from the text" + (f"; the cap was {cap:,} tokens" if cap else "")
    weight = 1.0 if max(recorded, piled) * 2 >= k else INFERRED_WEIGHT
    return f"{verb(k, 'appears', 'appear')} cut off{before} ({why})", weight


def _clipped_at(case: Case, cut: Mask) -> int:
    """The length in characters that most cut texts share, which no token cap brings about; or 0."""
    longest = int(case.tally.visible_chars.max())
    there = count(
        cut & (case.tally.visible_chars == longest) & ~case.tally.having(signs.CUT_RECORDED)
    )
    # A limit set by a person is a round number, or a field's largest size.
    chosen = longest >= 100 and (
        longest % 50 == 0 or longest & (longest + 1) == 0 or longest % 128 == 0
    )
    return longest if chosen and there >= 3 and there * 2 > count(cut) else 0


def _cap(case: Case, cut: Mask) -> int:
    """The cap that these outputs share, or 0."""
    caps = case.tally.cap[cut]
    return max(int(caps[0]), 0) if caps.min() == caps.max() else 0


def _range(case: Case, cut: Mask) -> str:
    low, high = map(score, case.cell.bounds or (0, 0))
    if low == high:
        return ""
    if (covered := count(cut & case.view.missing)) < count(cut):
        which = f"{covered:,}" if covered else "none"
        return f"; the cell's bounds, which cover {which} of them, are {low} to {high}"
    if (cut != case.view.missing).any():
        return f"; the cell's bounds are {low} to {high}"
    return f", so the score could be anywhere from {low} to {high}"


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
    before = "" if (stopped & case.view.answered).any() else " before an answer"
    case.report(
        "stop-sequence",
        f"a stop string{which} appears to have cut {case.part(k)}{before}",
        Selection(mark=("stop-string",)),
        stake,
        severity_of(stake, case.n, INFERRED_WEIGHT),
    )


def degenerate_output(case: Case) -> None:
    junk = case.marked("degenerate")
    if not (k := count(junk)):
        return
    reason, *others = case.tally.junk.counts()
    detail = f" ({'for example, ' if others else ''}{reason})"
    answered = count(junk & case.view.answered)
    still = ""
    if answered and case.view.counted.contract.kind != "free":
        junk &= ~case.view.answered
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
        detail = f"{':' if n == k else ', for example with'} {quote(cause.partition(':')[2])}"
    case.report(
        "provider-errors",
        f"{case.part(k)} {what}{scored}{detail}",
        Selection(mark=("failed",)),
        case.forgone(failed),
        next_step=None if k_errors else _EMPTY,
    )


def uneven_loss(case: Case) -> None:
    lost = case.view.unanswered
    found = clustering_of(case.tally, lost)
    if found is None:
        return
    inside = case.tally.slices[found.field].having(found.worst)
    k, n = count(lost & inside), count(inside)
    stake = count(lost) / case.n
    if stake < NOTABLE_LOSS and k < 2 * NOTABLE_LOSS * n:
        return
    quoted, warning = case.cell.answered_only, ""
    if quoted is not None and stake >= NOTABLE_LOSS:
        warning = f", so do not quote the answered-only {score(quoted)}"
    case.report(
        "uneven-loss",
        f"the {count(lost):,} unanswered outputs cluster by {found.field}: {k:,} of {n:,} in "
        f"{quote(found.worst)} against {count(lost) - k:,} of {case.n - n:,} elsewhere "
        f"({p_value(found.p_value)}){warning}",
        Selection(mark=("unanswered",)),
        # Half, so that it follows the finding that says why the outputs were lost.
        stake / 2,
        "medium" if stake >= NOTABLE_LOSS else "low",
    )
