"""Which sentences of a reply that marks no answer are the ones that state it."""

from collections.abc import Iterator

from retally.reading import cues
from retally.reading.lazy import pattern, skip
from retally.reading.marks import own_part
from retally.reading.page import REACH, Page
from retally.reading.result import Span

_NO_CONTENT = pattern(
    r"[\W_]*+(?:(?:sure|okay|ok|certainly|of course|\d{1,2}(?=\.\Z))[\W_]*+)?\Z"
    r"|\W*+(?:yes, )?i (?:see|can) [a-z ]{0,30}[.!]\Z|[^|]*\|[^|]*\d[^|]*\Z"
)
_PLAN = pattern(
    r"\W*+(?:to (?:find|solve|determine|calculate|answer|compute)|let\b|first\b"
    r"|step \d|we (?:need|are given|have|know|can|will|refer)|i (?:need|will|['’]ll)|given\b"
    r"|(?:assume|suppose)\b|the (?:question|problem|user)|here(?:['’]s| is| are) (?:how|the steps)"
    r"|please\b|(?:check|verif|note|for example)\w*\b|[a-z]\) )"
    r"|\s*[-*] [^:=\n]{1,30}: \S+\s*\Z"
)
_COMES_TO = pattern(r"\d\)? ?= ?\S*\d")
_BULLET = pattern(r"[\W\d_]*+(?:and )?")
_SUMS_UP = pattern(
    r"(?:the |my )?final\b|round(?:ed|ing)\b|(?:that|this) (?:makes|gives|leaves)"
    r"|(?:given|since|from)\b.*, we (?:can )?(?:deduce|conclude|infer)\b"
    r"|(?:given|based on) (?:this|these|the above)\b[^,]*,"
    r"|(?:of|among) (?:those|these|them)\b|however, .*\b(?:estimate|guess)\b"
)
_LATE = 3
"""How many sentences from the end a conclusion may stand."""
_RESULT = pattern(
    r"\b(?:difference|total|sum|left|remain\w*|average|mean|ratio|result|altogether|in all|now"
    r"|estimate)\b"
)


def telling_sentences(page: Page) -> Iterator[Span]:
    """The sentences that may state the answer, the likeliest first.

    These are a late one that draws a conclusion, and the opening and closing ones unless they only
    set out a plan. A reply that is cut, or ends by giving up, has none.
    """
    for span in _by_likelihood(page):
        if part := own_part(page.low, *span):
            yield part


def _by_likelihood(page: Page) -> Iterator[Span]:
    low, size = page.low, len(page.low)
    late = [] if page.is_cut else _last_sentences(page)
    for span in late:
        if cues.UNABLE.search(low, *span):
            return
        if concludes(low, span):
            yield span
            break
    if not late:
        return
    opening = next(
        (span for span in page.sentences(0, min(size, REACH)) if _has_content(low, span)), None
    )
    if not opening:
        return
    closing = late[0]
    if cues.UNABLE.search(low, *opening):
        return
    # Working leads up to its result, while an explanation follows it.
    is_story = len(late) == _LATE and "\n" not in low[opening[1] - 1 : opening[1] + 2]
    is_worked = is_story or "=" in low or _RESULT.search(low, *closing)
    is_announced = "**" in low[opening[0] : opening[1]]
    if low[closing[1] - 1] in ":?" and not is_announced:
        return
    for start, end in (closing, opening) if is_worked and not is_announced else (opening, closing):
        sentence = low[start:end].rstrip()
        is_plan = _PLAN.match(sentence) and not (
            (start, end) == closing and _COMES_TO.search(sentence)
        )
        is_lead_in = sentence.endswith("?") or (sentence.endswith(":") and "**" not in sentence)
        if not is_plan and not is_lead_in:
            yield start, end
        if opening == closing:
            return


def concludes(low: str, span: Span) -> bool:
    start = skip(_BULLET, low, *span)
    return bool(cues.CONCLUSION.match(low, start, span[1]) or _SUMS_UP.match(low, start, span[1]))


def _last_sentences(page: Page) -> list[Span]:
    """Back to the nearest one that concludes, the last one first."""
    size = len(page.low)
    late = []
    for span in reversed(page.sentences(page.sentence_start(max(0, size - REACH)), size)):
        if _has_content(page.low, span):
            late.append(span)
            if len(late) == _LATE or concludes(page.low, span):
                break
    return late


def _has_content(low: str, span: Span) -> bool:
    return not _NO_CONTENT.match(low, *span) and not cues.PLEASANTRY.search(low, *span)
