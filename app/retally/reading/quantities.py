"""Answers of the kind `number`."""

import re
from fractions import Fraction

from retally.reading import cues
from retally.reading.conclusion import telling_sentences
from retally.reading.lazy import pattern
from retally.reading.numbers import NUMBER, NUMBER_START, value_of
from retally.reading.page import Candidate, Page, faulty, hedged
from retally.reading.result import Status

_WRAPPER = (
    r"""[\s*_`"'“{\[(~≈:,]|\\{1,2}(?:[(\[,;! ]|approx|displaystyle|(?:text|math|boxed)\w*\{)"""
    r"|\$(?![\d.])"
)
_LEAD = pattern(rf"(?:{_WRAPPER}|(?:{cues.FILLER}|between|usd|rs\.?)(?![a-z]))*+")
_CLOSERS = r"(?:[ *_$}]|\\[)\]]){0,6}"
_OPERATION = pattern(
    r"\(\d|[*]{0,2} ?(?:[-+−×÷/^·√π!]|\* ?[\d(]|x ?\d|\\(?:times|cdot|div|pi|sqrt|frac|pm)|pi\b|sqrt)"
    r"(?<!-(?=[a-z]))(?<!/(?=[a-z]))(?<! -(?= [a-z]))(?<!\^(?=\\circ|\{\\circ))(?<!!(?![ ]?[-+*/=]))"
    r"|[xyzn]\b|:\d|\.\d|/\d"
)
_WORKING = pattern(r"[-+−×÷/^·√π!*(\\]|\bx\b|\d")
_EQUALS = pattern(r"(?<![<>!])=|≈|\\approx|\bequals\b")
_ASIDE = pattern(
    r"[,;] |\s\((?=[a-z]{2}|[^()]*\)\W*\Z)| (?:because|since|as|which|when|where|with|and) "
)
_ALTERNATIVE = pattern(
    rf"(?P<unit>%|°| ?[a-z]{{1,12}}(?= or))?{_CLOSERS}(?:,? or (?:maybe |possibly |perhaps )?| to |[-–](?=\d)| and (?=\S+\Z)|, (?=[-\d, .]+(?:(?:and|or) [-\d.]+)?\)?\Z))"
    rf"(?:{_WRAPPER}|[a-z] ?= ?)*+"
)
_VERB = pattern(
    r"(?:\b(?:is|are|was|were|be|equals?|gets?|gives?|(?:total|sum|average) of|comes to|totals?)"
    rf"(?: us)?\b|=|≈|\\approx|:|是|为|等于)(?:{_WRAPPER}|(?:{cues.FILLER}|only|a total of|at)(?![a-z]))*+\Z"
)
_CONTEXT = pattern(
    r"(?:\b(?:than|least|most|above|below|under|over|between|from|step|rule|figure|table|page"
    r"|question|every|each|per|nearest|not|out of|all|these|those|the|of the|which|no|this"
    r"|e\.g\.,?|if)|[<>≤≥#(]|\b[a-z]-)[ $]*\Z"
)
_NOT_A_COUNT = pattern(
    r"(?:st|nd|rd|th|d)\b| (?:decimal|significant|of the)|-(?:digit|sided|step)|\)? ?="
)
_BOLD = pattern(r"\*\*[$\\(]*\Z")
_BARE_REST = pattern(r"(?:[\W_]|\\[a-z]+)*+(?:[^\W\d]+[²³]?[\W_]*+(?:(?<=\^)\d\W*+)?){0,2}\Z")


class Numbers:
    words: tuple[str, ...] = ("result", "value")
    can_grow = True

    def together(self, first: str, second: str) -> None:
        return None

    def stated(self, page: Page, start: int, end: int, *, enclosed: bool) -> Candidate | None:
        low = page.low
        if not enclosed:
            end = page.sentence_end(start, end)
        first = _number_at(low, start, end)
        if first and _ALTERNATIVE.match(low, first.end(), end):
            return _candidate(page, first, end)
        # In "19 + 23 = 42" and "x = 6", the value is what follows the last equals sign.
        aside = _ASIDE.search(low, first.end() if first else start, end)
        if signs := list(_EQUALS.finditer(low, start, aside.start() if aside else end)):
            if not first or _WORKING.search(low, first.end(), signs[0].start()):
                first = _number_at(low, signs[-1].end(), end)
        if first and not _OPERATION.match(low, first.end(), end):
            return _candidate(page, first, end)
        if first and (alternative := _candidate(page, first, end)) and alternative.problem:
            return alternative
        if first or enclosed:
            message = "the answer is not a plain number"
            return faulty(Status.INVALID, "not-a-number", message, (start, end), weak=not first)
        if cues.UNABLE.search(low, start, end) or cues.NEGATION.match(low, start, end):
            return None
        # "Answer: She has 9 left" names the number later; "Answer:" above a working does not.
        on_cue_line = "\n" not in low[max(0, start - 4) : start]
        found = number_in(page, start, end) if on_cue_line or len(low) - end < 4 else None
        if found:
            found.weak = len(low) - end >= 4
        return found

    def unmarked(self, page: Page) -> Candidate | None:
        low = page.low
        lines = (page.line_start(len(low)), len(low)), (0, page.line_end(0))
        for start, end in lines:
            number = _number_at(low, start, end)
            is_item = (start and low.startswith(("- ", "* "), start)) or _LIST_MARK.match(
                low, start
            )
            if number and not is_item and _BARE_REST.match(low, number.end(), end):
                found = self.stated(page, start, end, enclosed=True)
                if found and (start or not _EQUALS.search(low, end)):
                    found.set_apart = not start
                    return found
        for start, end in telling_sentences(page):
            if found := number_in(page, start, end):
                found.repairs = ("missing-marker", *found.repairs)
                return found
        return None


def number_in(page: Page, start: int, end: int) -> Candidate | None:
    """The number that a sentence states, as against those that it only mentions."""
    low = page.low
    numbers, position = [], start
    while found := NUMBER_START.search(low, position, end):
        number = NUMBER.match(low, found.start(), end)
        position = number.end() if number else found.end()
        if number and not _LIST_MARK.fullmatch(low, start, position + 2):
            numbers.append(number)
    best: list[re.Match[str]] = []
    best_weight = 0
    for number in numbers:
        weight = _weight(low, start, end, number)
        if weight > best_weight:
            best, best_weight = [], weight
        if weight == best_weight > 0:
            best.append(number)
    if not best:
        return None
    if best_weight < _STATED and len({value_of(number) for number in best}) > 1:
        return None
    chosen = _main(low, best, end)
    if cues.NEGATION.search(low, max(start, chosen.start() - 16), chosen.start()):
        return None
    return _candidate(page, chosen, end)


_LIST_MARK = pattern(r"\s*\d{1,2}[.)] ")
_INCIDENTAL, _MENTIONED, _STATED, _EMPHASISED = range(1, 5)
_EXPLANATION = pattern(
    r", (?:with|which|as|while|and|but|where|meaning)\b| (?:because|since|compared|while)\b| \((?=[a-z])"
)


def _weight(low: str, start: int, end: int, number: re.Match[str]) -> int:
    before = max(start, number.start() - 40), number.start()
    if _OPERATION.match(low, number.end(), end) and not _ALTERNATIVE.match(low, number.end(), end):
        return 0
    if _NOT_A_COUNT.match(low, number.end(), end) or _OPERAND.search(low, *before):
        return 0
    if _BOLD.search(low, *before):
        return _EMPHASISED
    if _VERB.search(low, *before) and not _VARIABLE.search(low, *before):
        return _STATED
    if _CONTEXT.search(low, *before) or number["words"] == "one":
        return 0
    is_aside = _CIRCUMSTANCE.search(low, *before) or _YEAR.fullmatch(number[0])
    return _INCIDENTAL if is_aside or number["words"] else _MENTIONED


_OPERAND = pattern(r"(?:[+×÷/^√]|[\d)] ?[-*x−]|\\times|\\cdot|\\div|\\sqrt\{?) ?[$(]?\Z")
_VARIABLE = pattern(r"\b(?:at|when|for|if|where) \$?[a-z] ?= ?\Z")
_YEAR = pattern(r"(?:19|20)\d\d")
_CIRCUMSTANCE = pattern(r"\b(?:after|before|in|for|during|within|on|at|into|among) \$?\Z")


def _main(low: str, numbers: list[re.Match[str]], end: int) -> re.Match[str]:
    """The last of them before the sentence turns to explaining itself."""
    turn = _EXPLANATION.search(low, numbers[0].end(), end)
    if turn and not cues.CONCLUSION.search(low, turn.start(), end):
        numbers = [number for number in numbers if number.start() < turn.start()]
    return numbers[-1]


def _number_at(low: str, start: int, end: int) -> re.Match[str] | None:
    lead = _LEAD.match(low, start, end)
    return NUMBER.match(low, lead.end() if lead else start, end)


def _candidate(page: Page, number: re.Match[str], end: int) -> Candidate | None:
    low, value = page.low, value_of(number)
    if value is None:
        return faulty(Status.INVALID, "not-a-number", "the answer has no value", number.span())
    joint = _ALTERNATIVE.match(low, number.end(), end)
    other = NUMBER.match(low, joint.end(), end) if joint else None
    if joint and other and not _restates(low, value, other, joint["unit"]):
        return hedged((number.start(), other.end()))
    is_plain = value == number[0] and not _UNIT.match(low, number.end(), end)
    return Candidate(value, *number.span(), () if is_plain else ("number-format",))


_UNIT = pattern(r" ?(?:[%°]|\\text|(?!because|since|and|as|but|so)[a-z]+(?:/[a-z]+)?\W*\Z)")


def _restates(low: str, value: str, other: re.Match[str], unit: str | None) -> bool:
    """Whether "or" gives the same amount another way, as in "3/4 or 0.75" and "2 hours or 120 min"."""
    second = value_of(other)
    if second is None or low.startswith(" decimal", other.end()):
        return True
    if unit and unit != "%":
        rest = low[other.end() : other.end() + 14].strip(" .*")
        return rest[:1].isalpha() and not rest.startswith(unit.strip())
    a, b = Fraction(value), Fraction(second)
    if "%" in (unit, low[other.end() : other.end() + 1]) and a * b:
        a, b = (
            (a * 100, b)
            if unit is None
            else (a, b * 100)
            if low[other.end() : other.end() + 1] != "%"
            else (a, b)
        )
    return a == b or ("/" in value + second and abs(a - b) <= abs(a) / 100)
