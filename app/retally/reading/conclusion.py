"""Which sentences of a reply that marks no answer are the ones that state it."""

from collections.abc import Iterator

from retally.reading import cues
from retally.reading.lazy import pattern
from retally.reading.page import REACH, Page
from retally.reading.result import Span

_NO_CONTENT = pattern(r"[\W_]*+(?:(?:sure|okay|ok|certainly|of course|\d{1,2}(?=\.\Z))[\W_]*+)?\Z")
_PLAN = pattern(
    r"\W*+(?:to (?:find|solve|determine|calculate|answer|compute)|let(?:['’]s| me| us)|first\b"
    r"|step \d|we (?:need|are given|have|know|can|will|refer)|i (?:need|will|['’]ll)|given\b"
    r"|the (?:question|problem|user)|here(?:['’]s| is| are) (?:how|the steps)|please\b)"
)
_CONCLUDES = pattern(r"[\W\d_]*+(?:and )?")


def telling_sentences(page: Page) -> Iterator[Span]:
    """The sentences that may state the answer, the likeliest first.

    These are the last one that draws a conclusion, then the opening one unless it only sets out a
    plan, then the closing one. A reply that gives up has none before the place where it does.
    """
    low, size = page.low, len(page.low)
    tail = _with_content(page, page.sentence_start(max(0, size - REACH)), size)
    if not tail:
        return
    for span in reversed(tail[-3:]):
        if cues.UNABLE.search(low, *span):
            return
        if concludes(page, span):
            yield span
            break
    head = tail if size <= REACH else _with_content(page, 0, REACH)
    opening = head[0] if head and not _PLAN.match(low, *head[0]) else None
    if opening and cues.UNABLE.search(low, *opening):
        return
    closing = None if _PLAN.match(low, *tail[-1]) and "=" not in low[slice(*tail[-1])] else tail[-1]
    # Working leads to its result; an explanation follows it.
    is_worked = "=" in low and "**" not in low[: head[0][1] if head else 0]
    for span in (closing, opening) if is_worked else (opening, closing):
        if span and not low[slice(*span)].rstrip().endswith((":", "?")):
            yield span


def concludes(page: Page, span: Span) -> bool:
    lead = _CONCLUDES.match(page.low, *span)
    return bool(lead and cues.CONCLUSION.match(page.low, lead.end(), span[1]))


def _with_content(page: Page, start: int, end: int) -> list[Span]:
    low = page.low
    return [
        span
        for span in page.sentences(start, end)
        if not _NO_CONTENT.match(low, *span) and not cues.PLEASANTRY.search(low, *span)
    ]
