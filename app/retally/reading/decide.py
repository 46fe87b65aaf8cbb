"""The third stage: decide which of the answers in a reply stands."""

from msgspec.structs import replace

from retally.reading import cues
from retally.reading.failures import refusal
from retally.reading.lazy import pattern
from retally.reading.marks import loosely_marked, marked
from retally.reading.page import REACH, Candidate, Page, Rank, Values, faulty
from retally.reading.plan import Plan
from retally.reading.result import Status
from retally.reading.standard import turned_off

_SIDE_BY_SIDE = pattern(
    r"(?:[\s$,;]|\\[()\[\]]|\\q?quad|\\text|[{}]|\band\b|\bor\b|[a-z] ?=){1,24}"
)
_WORD = pattern(r"[^\W_]")
_GIVES_UP = pattern(
    r"answer(?: is)?[:* ]{1,6}(?:\w+ ){0,3}?(?:cannot|can['’]t) be (?:determined|answered)"
)
_MOST_RUN_ONS = 3


def find_answer(page: Page, values: Values, plan: Plan) -> tuple[Candidate | None, bool]:
    """The answer that stands, and whether the model ran on into a new question after it."""
    if "run-on" not in plan.off:
        position = 0
        for _ in range(_MOST_RUN_ONS):
            if not (boundary := cues.RUN_ON.search(page.low, position)):
                break
            position = boundary.end()
            own = Page(page.raw[: boundary.start()].rstrip())
            found = None if own.low.rstrip("*").endswith(":") else _standing(own, values, plan)
            if found and not found.weak and not reopened(own, found):
                found.repairs += ("run-on",)
                return found, True
            if not found and (refusal(own.raw) or cues.UNABLE.search(own.low[-REACH:])):
                return None, True
    return _standing(page, values, plan), False


def reopened(page: Page, found: Candidate) -> bool:
    return bool(cues.REOPENING.search(page.low, found.end))


def _standing(page: Page, values: Values, plan: Plan) -> Candidate | None:
    candidates = marked(page, values, plan)
    if all(found.weak for found in candidates) or _may_be_overtaken(page, candidates):
        candidates += loosely_marked(page, values)
    if all(found.weak for found in candidates) and not refusal(page.raw, whole=True):
        # An answer that was marked but does not fit is not replaced by a guess from the prose.
        found = values.unmarked(page)
        if found and (not candidates or _outweighs(found, candidates[-1])):
            found.origin = found.start
            candidates = [found]
    if plan.off:
        candidates = [_allowed(page, found, plan) for found in candidates]
    candidates = [found for found in candidates if not found.weak] or candidates
    if not candidates:
        return None
    found = candidates[0] if len(candidates) == 1 else _settle(page, candidates, plan)
    if len(page.low) - found.end > 20 and _GIVES_UP.search(page.low, found.end):
        return None
    if not found.problem:
        found.repairs = _repairs(page, found)
    return found


def _may_be_overtaken(page: Page, candidates: list[Candidate]) -> bool:
    """Whether so much follows the last plain mark that a looser one may correct it."""
    return len(page.low) - max(found.end for found in candidates) > 24


def _outweighs(unmarked: Candidate, weak: Candidate) -> bool:
    if unmarked.problem or not weak.problem:
        return not unmarked.problem
    return "missing-marker" not in unmarked.repairs or unmarked.start >= weak.start


def _settle(page: Page, candidates: list[Candidate], plan: Plan) -> Candidate:
    """Go through the answers in order. A later one wins only if the text says that it should."""
    candidates.sort(key=lambda found: (found.start, found.rank, found.close))
    standing, corrected = candidates[0], False
    rival: Candidate | None = None
    previous = standing
    for found in candidates[1:]:
        if found.start < previous.end:
            # Two marks on one answer, as in "the answer is \boxed{4}": the closer one reads it.
            if previous is standing and found.close >= 0 and not previous.problem:
                standing = found
        elif not found.problem and found.value == standing.value:
            rank, apart = (
                max(found.rank, standing.rank),
                found.set_apart
                or (
                    standing.set_apart
                    and not cues.REOPENING.search(page.low, previous.end, found.start)
                ),
            )
            standing, rival = replace(found, rank=rank, set_apart=apart), None
        elif "correction" in plan.off:
            break
        elif _replaces(page, standing, previous, found):
            standing, rival, corrected = found, None, True
        elif found.rank >= standing.rank:
            rival = found
        previous = found
    if rival:
        message = "two different answers are given"
        conflict = faulty(Status.AMBIGUOUS, "conflict", message, (rival.start, rival.end))
        return replace(conflict, start=standing.start, origin=standing.origin, rank=standing.rank)
    if corrected:
        standing.repairs += ("correction",)
    return standing


def _replaces(page: Page, standing: Candidate, previous: Candidate, later: Candidate) -> bool:
    low = page.low
    start = max(previous.end, previous.close)
    if (
        _SIDE_BY_SIDE.fullmatch(low, start, max(start, later.origin))
        and "\n" not in low[start : later.origin]
    ):
        return False
    if later.rank > standing.rank or later.rank == Rank.FINAL or standing.problem:
        return True
    if cues.CORRECTION.search(low, start, later.start):
        return True
    sentence = page.sentence_start(later.origin)
    concludes = cues.CONCLUSION.search(low, sentence, later.origin)
    # Working that ends on an answer supersedes a like one from before the working.
    ends_working = later.origin - start > 80 and len(low) - later.end < 80
    return standing.rank < Rank.FINAL and bool(
        concludes or (ends_working and later.rank == standing.rank)
    )


def _allowed(page: Page, found: Candidate, plan: Plan) -> Candidate:
    span = found.start, found.end
    if problems := turned_off(_repairs(page, found), plan.off, span):
        return Candidate(None, *span, status=Status.NO_ANSWER, problem=problems[0], weak=True)
    return found


def _repairs(page: Page, found: Candidate) -> tuple[str, ...]:
    """The candidate's own repairs, and those for the wrappers around it."""
    repairs = found.repairs
    start, end = max(0, min(found.origin, found.start - 2)), max(found.end, found.close)
    before = page.text[start : found.start]
    if "*" in before or "`" in before or "__" in before:
        repairs += ("markdown",)
    if "$" in before or "\\(" in before or "\\text" in before or "\\math" in before:
        repairs += ("latex",)
    if page.raw is not page.text and page.raw[start:end] != page.text[start:end]:
        repairs += ("full-width",)
    if _WORD.search(page.text, page.sentence_end(end, len(page.text))):
        repairs += ("prose-after",)
    return repairs
