"""The stretch of an output that explains its reading."""

from msgspec import Struct

from retally.reading import Reading

_CONTEXT = 110
_LONGEST_MARK = 160


class Excerpt(Struct):
    """An ellipsis stands where the text goes on."""

    lead: str
    marked: str
    """The answer, or the first problem."""
    rest: str


def excerpt_of(text: str, reading: Reading) -> Excerpt:
    """With nothing to mark, it is the text's end."""
    places = (*(problem.span for problem in reading.problems), reading.span)
    end = len(text.rstrip())
    start, stop = next(filter(None, places), (end, end))
    first = max(start - (_CONTEXT if stop > start else 2 * _CONTEXT), 0)
    lead = ("…" if first else "") + text[first:start]
    if stop - start > _LONGEST_MARK:
        return Excerpt(lead, text[start : start + _LONGEST_MARK], "…")
    last = stop + _CONTEXT
    return Excerpt(lead, text[start:stop], text[stop:last] + "…" if last < end else text[stop:end])
