"""Answers of the kind `choice`."""

import re
from collections.abc import Iterator, Mapping, Sequence

from retally.reading import cues
from retally.reading.conclusion import telling_sentences
from retally.reading.lazy import pattern
from retally.reading.marks import is_meant
from retally.reading.options import Options
from retally.reading.page import REACH, Candidate, Page, Rank, faulty, hedged
from retally.reading.result import Status

_WRAPPER = r"""[\s*_`"'“‘$(\[{<【「:,#]|\\{1,2}(?:[(\[]|(?:text|math|boxed|bf|rm)\w*)"""
_LEAD = pattern(rf"(?:{_WRAPPER}|(?:{cues.FILLER})(?![a-z]))*+")
_WRAPPERS = pattern(rf"(?:{_WRAPPER})*+")
_CLOSE = pattern(r"""(?:[*_`"'”’$)\]}>】」]|\\[)\]])*+""")
_TO_TEXT = pattern(r"(?:[\s.:,*)}$–—]|- |\\[ ,;:]|\\quad)*+")
_JOINT = pattern(
    r"(?:\s*+(?:[,/&+、;]|(?:and/or|and|or|und|oder|ou|и|или)\b|[和或与]))++\s*+| (?=\S\W*\Z|\S \S\b)"
)
_NEXT_WORD = pattern(r" +([a-z]+|[=<>+×∝]|\\(?!\)|\]|q?quad|text| ))")
_AFTER_LABEL = frozenset(
    ["is", "was", "because", "since", "as", "and", "or", "which", "but", "with", "for", "given", "based", "due", "only", "if", "so", "not", "here", "seems", "appears", "would", "best", "corresponds", "matches", "ist", "es", "est"]
)
_VERBS = frozenset(["is", "are", "was", "were", "does", "do", "has", "have", "would", "can", "cannot", "describes"])
_ALSO_WORDS = "aiAI"
_NAMED = pattern(
    r"\(([a-z]|\d{1,2})\)|\b(?:option|choice|letter|answer)s? [*(\"']{0,3}([a-z]|\d{1,2})\b"
    r"|选项\(?([a-z])|\*\*([a-z])[.):*]|\b(?:is|be|it['’]s|with|to):? [\"'$]?([a-z])[\"'$]?(?=\.|\s*\Z|, | because)"
    r"|\[([a-z])\]"
)
_LISTED = pattern(r"\n[ \t*(-]{0,6}(?:option )?([a-z]|\d{1,2})[.):]")
_BARE_REST = pattern(r"(?:[\W_]|\\[a-z]+|です|입니다)*+\Z")
_STOP = pattern(r"[.,:;!)\]*]|\s*(?:\n|\Z)| [-–—(]")
_CLAUSE = pattern(r"[,;:] |\b(?:because|since|while|whereas|but|as it|as they|compared)\b")


class Choices:
    words = cues.CHOICE_WORDS

    def __init__(self, choices: Sequence[str] | Mapping[str, str] | None, multiple: bool) -> None:
        self._options = Options(choices)
        self._labels = self._options.labels
        self._multiple = multiple

    def stated(self, page: Page, start: int, end: int, *, enclosed: bool) -> Candidate | None:
        low = page.low
        at = _skip(_LEAD, low, start, end)
        token = self._label_at(page, at, end)
        if token and _BARE_REST.match(low, token.end(), end) and self._named(page, token):
            return self._answer(page, [token])
        stop = end if enclosed else page.sentence_end(at, end)
        whole = _skip(_WRAPPERS, low, start, end)
        for close in (end, stop):
            if named := self._options.with_text(low[whole:close]):
                return self._by_text(named, whole, close)
        if token:
            return self._from_label(page, token, end)
        if self._multiple and (run := self._run_of_letters(page, at, end)):
            return run
        if cues.NEGATION.match(low, at, end):
            return None
        if found := self._in_sentence(page, whole, stop):
            found.weak = found.start > at and len(low) - stop > 3
            return found
        if cues.UNABLE.search(low, start, stop) or len(low[at:stop].split()) > 5 or at >= stop:
            return None
        message = "the answer is not one of the options"
        return faulty(Status.INVALID, "not-an-option", message, (at, stop), weak=True)

    def unmarked(self, page: Page) -> Candidate | None:
        if found := self._alone_on_last_line(page) or self._picked(page) or self._opening(page):
            return found
        if len(set(_LISTED.findall("\n" + page.low[-REACH:]))) > 1 and self._ends_in_list(page):
            return None
        for start, end in telling_sentences(page):
            if found := self._in_sentence(page, start, end):
                found.repairs = ("missing-marker", *found.repairs)
                return found
        return None

    def _named(self, page: Page, token: re.Match[str]) -> str | None:
        return self._labels.named(page.text[token.start() : token.end()])

    def _label_at(self, page: Page, at: int, end: int) -> re.Match[str] | None:
        """A label, unless it is an article, a pronoun or a variable that looks like one."""
        token = self._labels.token.match(page.low, at, end)
        if not token or not self._labels.are_letters:
            return token
        following = _NEXT_WORD.match(page.low, token.end(), end)
        if not following or following[1] in _AFTER_LABEL:
            is_pronoun = following and token[0] == "i" and following[1] in ("would", "was", "only")
            return None if is_pronoun else token
        letter, label = page.text[at], self._named(page, token)
        if label and self._options.opens_with_own_text(label, page.low[token.end() : end]):
            return token if letter.isupper() else None
        is_label = label and letter.isupper() and letter not in _ALSO_WORDS
        return token if is_label and following[1].isalpha() else None

    def _from_label(self, page: Page, token: re.Match[str], end: int) -> Candidate | None:
        """The answer that opens with this label, in the light of what follows it."""
        low, label = page.low, self._named(page, token)
        after = _skip(_CLOSE, low, token.end(), end)
        if _RULED_OUT.match(low, after, end):
            return None
        rest = _skip(_TO_TEXT, low, after, end)
        if label and not self._multiple and self._options.texts:
            if self._options.opens_with_own_text(label, low[rest:end]):
                if not _OR_OPTION.search(low, rest, page.sentence_end(rest, end)):
                    return self._answer(page, [token])
                return hedged((token.start(), page.sentence_end(rest, end)))
            stop = page.sentence_end(rest, end)
            if stop - rest > 1 and self._options.with_text(low[rest:stop]):
                message = "the label and the text name different options"
                return faulty(Status.AMBIGUOUS, "mismatch", message, (token.start(), stop))
        tokens = [token]
        while joint := _JOINT.match(low, self._past_own_text(page, tokens[-1], end), end):
            other = self._label_at(page, _skip(_LEAD, low, joint.end(), end), end)
            if (
                not other
                or not self._named(page, other)
                or self._is_subject(page, other, end, joint[0])
            ):
                break
            tokens.append(other)
            if "or" in joint[0].split() or "或" in joint[0]:
                return hedged((token.start(), other.end()))
        return self._answer(page, tokens)

    def _past_own_text(self, page: Page, token: re.Match[str], end: int) -> int:
        after = _skip(_CLOSE, page.low, token.end(), end)
        own = self._options.texts.get(self._named(page, token) or "")
        rest = _skip(_TO_TEXT, page.low, after, end)
        return rest + len(own) if own and page.low.startswith(own, rest) else after

    def _is_subject(self, page: Page, token: re.Match[str], end: int, joint: str) -> bool:
        """Whether a second label begins a new clause, as in "C, and B is wrong"."""
        word = _NEXT_WORD.match(page.low, _skip(_CLOSE, page.low, token.end(), end), end)
        return bool(word and word[1] in _VERBS and ("," in joint or ";" in joint))

    def _run_of_letters(self, page: Page, at: int, end: int) -> Candidate | None:
        run = _CAPITALS.match(page.text, at, end)
        if run and len(set(run[0])) == len(run[0]) and set(run[0]) <= set(self._labels.all):
            return Candidate(sorted(run[0]), *run.span())
        return None

    def _answer(self, page: Page, tokens: list[re.Match[str]]) -> Candidate:
        span = tokens[0].start(), tokens[-1].end()
        labels, repairs = set(), ()
        for token in tokens:
            written = page.text[token.start() : token.end()]
            if (label := self._labels.named(written)) is None:
                message = f"{written} is not one of the options"
                weak = not written.isupper() or written == "X"
                return faulty(Status.INVALID, "not-an-option", message, span, weak=weak)
            labels.add(label)
            if label != written:
                repairs = ("letter-case",)
        return self._candidate(labels, span, repairs)

    def _by_text(self, labels: list[str], start: int, end: int) -> Candidate:
        return self._candidate(set(labels), (start, end), ("option-text",))

    def _candidate(
        self, labels: set[str], span: tuple[int, int], repairs: tuple[str, ...]
    ) -> Candidate:
        if self._multiple:
            return Candidate(sorted(labels), *span, repairs)
        return Candidate(labels.pop(), *span, repairs) if len(labels) == 1 else hedged(span)

    def _alone_on_last_line(self, page: Page) -> Candidate | None:
        low, end = page.low, len(page.low)
        start = page.line_start(end)
        token = self._label_at(page, _skip(_WRAPPERS, low, start, end), end)
        if token is None:
            named = [] if start and low[start] in "-*" else self._options.with_text(low[start:])
            return self._by_text(named, start, end) if named else None
        rest = _skip(_TO_TEXT, low, _skip(_CLOSE, low, token.end(), end), end)
        label = self._named(page, token)
        is_bare = _BARE_REST.match(low, rest) or _JOINT.match(low, token.end())
        if not start and not label:
            return self.stated(page, 0, end, enclosed=True) if is_bare else None
        if (
            not label
            or not (is_bare or self._options.with_text(low[rest:]))
            or self._ends_in_list(page)
        ):
            return None
        found = self._from_label(page, token, end)
        if found:
            found.set_apart = not start
        return found

    def _ends_in_list(self, page: Page) -> bool:
        """Whether the last line is one of several that each begin with a label."""
        lines = page.low[-2 * REACH :].split("\n")
        listed = [_LISTED.match("\n" + line) for line in lines if line.strip()][-2:]
        return len(listed) == 2 and all(listed) and listed[0][1] < listed[1][1]  # type: ignore[index]

    def _opening(self, page: Page) -> Candidate | None:
        """A label, or an option such as "Yes", with which the reply begins."""
        low, start = page.low, 0
        end = page.line_end(0)
        if low[:end].rstrip(" *\r").endswith(":"):
            start = _skip(_WRAPPERS, low, end, len(low))
            end = page.line_end(start)
        at = _skip(_WRAPPERS, low, start, end)
        found = None
        if self._multiple and (run := self._run_of_letters(page, at, end)):
            found = run if _STOP.match(low, run.end) else None
        elif (token := self._label_at(page, at, end)) and self._named(page, token):
            listed = {found[1] for found in _LISTED.finditer(low, end, end + 2 * REACH)}
            walks = not _BARE_REST.match(low, token.end(), end) and self._is_first(token, listed)
            if _STOP.match(low, token.end()) and not walks:
                found = self._from_label(page, token, end)
        elif (stop := _STOP.search(low, at, end + 1)) and not start:
            named = self._options.with_text(low[at : stop.start()])
            found = self._by_text(named, at, stop.start()) if named else None
        if found:
            found.set_apart = not start
        return found

    def _is_first(self, token: re.Match[str], listed: set[str]) -> bool:
        """Whether the label opens a walk through the options: the next one heads a later line."""
        return chr(ord(token[0][0]) + 1) in listed and token[0] == self._labels.all[0].lower()

    def _picked(self, page: Page) -> Candidate | None:
        """The last of "I choose B" and "option B is correct"."""
        picks = [pick for pick in self._picks(page) if not pick.problem or not pick.weak]
        for pick in picks:
            pick.rank, pick.repairs = Rank.PHRASE, ("answer-phrase", *pick.repairs)
        picks.sort(key=lambda pick: pick.start)
        if len({str(pick.value) for pick in picks}) > 1:
            if self._multiple and not any(pick.problem for pick in picks):
                labels = {label for pick in picks for label in pick.value}
                return self._candidate(labels, (picks[0].start, picks[-1].end), picks[0].repairs)
            if not cues.CORRECTION.search(page.low, picks[-2].end, picks[-1].start):
                return hedged((picks[0].start, picks[-1].end))
        return picks[-1] if picks else None

    def _picks(self, page: Page) -> Iterator[Candidate]:
        low = page.low
        floor = max(0, len(low) - 10 * REACH)
        if any(word in low for word in cues.PICK_WORDS):
            for cue in cues.PICKED.finditer(low, floor):
                end = page.line_end(cue.end())
                token = self._label_at(page, _skip(_LEAD, low, cue.end(), end), end)
                if token and is_meant(low[page.sentence_start(cue.start()) : cue.start()]):
                    yield from filter(None, [self._from_label(page, token, end)])
        for cue in cues.IS_RIGHT.finditer(low, floor):
            start = page.sentence_start(cue.start())
            subject = _SUBJECT.search(page.text, start, cue.start())
            if (
                subject
                and is_meant(low[start : subject.start()])
                and low[cue.end() : cue.end() + 1] != "?"
            ):
                token = self._labels.token.match(low, subject.start(subject.lastindex or 0))
                if token and self._named(page, token):
                    yield from filter(None, [self._from_label(page, token, cue.start())])

    def _in_sentence(self, page: Page, start: int, end: int) -> Candidate | None:
        """The one option that a sentence names, by label or else by text, without denying it."""
        low = page.low
        if cues.UNABLE.search(low, start, end):
            return None
        tokens = [
            t for t in self._labels_in(page, start, end) if not _denied(low, start, end, t.span())
        ]
        if tokens:
            if len({token[0] for token in tokens}) == 1 or self._multiple:
                return (
                    self._from_label(page, tokens[0], end)
                    if len(tokens) == 1
                    else self._answer(page, tokens)
                )
            return None
        mentions = self._options.mentions(low, start, end)
        mentions = [
            m
            for m in mentions
            if not _denied(low, start, end, m[:2]) and _stands(low, start, m[:2])
        ]
        if len({mention[2] for mention in mentions}) > 1:
            mentions = [m for m in mentions if _PREDICATE.search(low, max(start, m[0] - 30), m[0])]
            if mentions and _IN_LIST.match(low, mentions[-1][1]):
                return None
        if len({mention[2] for mention in mentions}) != 1:
            return None
        return self._by_text([mentions[-1][2]], *mentions[-1][:2])

    def _labels_in(self, page: Page, start: int, end: int) -> Iterator[re.Match[str]]:
        low = page.low
        if self._labels.are_words:
            for token in self._labels.token.finditer(low, start, end):
                if not low[token.start() - 1 : token.start()].isalnum() and _stands(
                    low, start, token.span()
                ):
                    yield token
            return
        for named in _NAMED.finditer(low, start, end):
            at = named.start(named.lastindex or 0)
            is_call = (
                named[1]
                and low[max(0, named.start() - 1) : named.start()].isalnum()
                and low[named.start() - 1].isascii()
            )
            token = (
                None
                if is_call or (page.text[at].islower() and not named[1])
                else self._label_at(page, at, end)
            )
            if token and self._named(page, token):
                yield token


_CAPITALS = pattern(r"[A-Z]{2,26}\b")
_RULED_OUT = pattern(
    r"[^.,;\n]{0,3} (?:is|are) (?:not |in)(?:correct|right|the answer)|(?: is| are) wrong"
)
_OR_OPTION = pattern(r" or (?:option )?\(?[a-z]\)")
_SUBJECT = pattern(
    r"(?:(?:\b[Oo]ptions? |\b[Cc]hoices? |\b[Aa]nswer |选项)[*(]{0,3}([A-Z]|\d{1,2})\b|\(([A-Za-z])\))"
    r"[*)]{0,3}(?:[,:.]? [^.;()]{1,60}?| \([^()]{1,60}\)|(?:,? (?:and )?[A-Z]\b)+)??\Z"
    r"|(?:^|(?<=[\s*]))(?<![a-z]{3} )([A-Z])(?:,? (?:and )?[A-Z]\b)*\*{0,2}\Z"
    r"|\b(?:[Tt]hus|[Hh]ence|that|think|only|Only) ([A-Z])\Z"
)
_PREDICATE = pattern(
    r"(?:\b(?:is|are|be|was|were|called|as)|=|是|为)(?: (?:the|an?|approximately|about))?[ *\"'$:]*\Z"
)
_IN_LIST = pattern(r",? (?:or|and) |, \w+(?:,| and| or)")
_SHORT_WORD = pattern(r"(?:no|yes|true|false|none|all|both|one|[a-z])\Z")


def _stands(low: str, start: int, span: tuple[int, int]) -> bool:
    """Whether a word as common as "no" is used as an answer, and not as in "no factors"."""
    if low[span[0] : span[1]][-1:].isdigit():
        return not _ARITHMETIC.match(low, span[1])
    if not _SHORT_WORD.match(low, *span):
        return True
    return bool(_ENDS_PHRASE.match(low, span[1]))


_ARITHMETIC = pattern(r" ?[-+*/×=^] ?[\d(]")
_ENDS_PHRASE = pattern(r"[.,:;!)\]*\"'”]|\s*(?:\n|\Z)")


def _denied(low: str, start: int, end: int, span: tuple[int, int]) -> bool:
    """Whether the clause around a mention negates it."""
    for boundary in _CLAUSE.finditer(low, start, end):
        if boundary.end() <= span[0]:
            start = boundary.end()
        elif boundary.start() >= span[1]:
            end = boundary.start()
            break
    before = cues.NEGATION.search(low, start, span[0])
    if before and _PREDICATE.search(low, before.end() + 6, span[0]):
        before = None
    return bool(before or cues.NEGATION.search(low, span[1], min(end, span[1] + 24)))


def _skip(skipper: re.Pattern[str], text: str, start: int, end: int) -> int:
    skipped = skipper.match(text, start, end)
    return skipped.end() if skipped else start
