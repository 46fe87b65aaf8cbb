"""The option that a sentence names and does not deny."""

import re
from collections.abc import Iterator

from retally.reading import cues
from retally.reading.labels import LabelReader
from retally.reading.lazy import pattern
from retally.reading.page import Candidate
from retally.reading.result import Span

_NAMED = pattern(
    r"(?<![A-Za-z\d)])\(([A-Z]|\d{1,2}(?=\)\W*\Z)|[a-z](?=\)\W*\Z))\)|\[([A-Z])\]|\*\*([A-Z])[.):*]"
    r"""|\b(?i:option|choice|letter|answer)s? [*("']{0,3}([A-Z]|\d{1,2})\b"""
    r"|(?:选项|是)\(?([A-Z])\b"
    r"""|\b(?:is|be|[Ii]t['’]s|with|to|an?|actually|leaves|so):?"""
    r""" ["'$]?([A-Z])["'$]?(?=[.:)]|\s*\Z|, | because| as the)"""
)
_BEFORE_TEXT = pattern(r"""(?<=[a-z:,] )["“]?([A-Z])[.)]""")
_QUOTES = pattern(
    r"(?:option [a-z]|\([a-z]\))\** (?:shows|says|states|refers|claims|mentions|first)\b"
)
_CLAUSE = pattern(r"[,;:] |\b(?:because|since|while|whereas|but|as it|as they)\b")
_COPULA = pattern(r"\b(?:is|are)\b")
_COMPARED = pattern(r"\b(?:than|compared (?:to|with)|except|besides|despite)(?: \w+){0,5} \Z")
_PREDICATE = pattern(
    r"(?:\b(?:is|are|be|was|were|called|as|will|would|likely that)|=|是|为)"
    r"""(?: (?:the|an?|approximately|about|most|\w+ly))*[ *"'$:]*\Z|\*\*\Z"""
)
_IN_LIST = pattern(r",? (?:or|and) |, \w+(?:,| and| or)")
_COMMON_WORD = pattern(r"(?:no|yes|true|false|none|all|both|one|[a-z])\Z")
_ENDS_PHRASE = pattern(r"""[.,:;!)\]*"'”/]|\s*(?:\n|\Z)| (?:and|or) (?:yes|no|true|false)\b""")
_ARITHMETIC = pattern(r" ?[-+*/×=^] ?[\d(]")


def option_in(
    reader: LabelReader, start: int, end: int, *, firmly: bool = False
) -> Candidate | None:
    """By label, or else by text. With `firmly`, a text must be stated, as in "is zinc"."""
    low = reader.page.low
    if cues.UNABLE.search(low, start, end) or _QUOTES.search(low, start, end):
        return None
    tokens = [t for t in _labels_in(reader, start, end) if not _denied(low, start, end, t.span())]
    if len({token[0] for token in tokens}) > 1:
        return reader.of_tokens(tokens) if reader.multiple else None
    if tokens:
        return reader.starting_with(tokens[0], end)
    mentions = [
        (span, label)
        for span, label in reader.options.mentions(low, start, end)
        if _stands(low, span) and not _denied(low, start, end, span)
    ]
    if reader.multiple and mentions and not firmly:
        span = mentions[0][0][0], mentions[-1][0][1]
        return reader.of_labels((label for _, label in mentions), span, ("option-text",))
    if firmly or len({label for _, label in mentions}) > 1:
        mentions = [
            m for m in mentions if _PREDICATE.search(low, max(start, m[0][0] - 30), m[0][0])
        ]
        if mentions and _IN_LIST.match(low, mentions[-1][0][1]):
            return None
    if len({label for _, label in mentions}) != 1:
        return None
    span, label = mentions[-1]
    return reader.of_labels([label], span, ("option-text",))


def _labels_in(reader: LabelReader, start: int, end: int) -> Iterator[re.Match[str]]:
    low, labels = reader.page.low, reader.options.labels
    if labels.are_words:
        for word in labels.token.finditer(low, start, end):
            if not low[word.start() - 1 : word.start()].isalnum() and _stands(low, word.span()):
                yield word
        return
    for named in _NAMED.finditer(reader.page.text, start, end):
        token = reader.token(named.start(named.lastindex or 0), end)
        if token and reader.label(token):
            yield token
    # In "points to B. neon", the label's full stop seems to end the sentence.
    for named in _BEFORE_TEXT.finditer(reader.page.text, start, end):
        line_end = reader.page.line_end(named.end())
        token = labels.token.match(low, named.start(1), line_end)
        if token and reader.has_own_text(token, line_end):
            yield token


def _stands(low: str, span: Span) -> bool:
    """Whether a number or a common word is used as an answer, and not as in "no factors"."""
    if low[span[1] - 1].isdigit():
        return not _ARITHMETIC.match(low, span[1])
    return not _COMMON_WORD.match(low, *span) or bool(_ENDS_PHRASE.match(low, span[1]))


def _denied(low: str, start: int, end: int, span: Span) -> bool:
    """Whether the clause around a mention negates it, or only compares with it."""
    for boundary in _CLAUSE.finditer(low, start, end):
        if boundary.end() <= span[0]:
            start = boundary.end()
        elif boundary.start() >= span[1]:
            end = boundary.start()
            break
    # In "the one that is not a metal is (C)", the negation belongs to the subject.
    before = cues.NEGATION.search(low, start, span[0])
    if before and not _COPULA.search(low, before.end(), span[0]):
        return True
    after = cues.NEGATION.search(low, span[1], min(end, span[1] + 24))
    return bool(after or _COMPARED.search(low, start, span[0]))
