"""Cuts a raw text into the pieces that a page marks: answer, problems and reasoning."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from retally.reading import Problem, Reading, Span

MOST_PROBLEMS = 200
_WHOLE_UP_TO = 120_000
_END_CHARACTERS = 30_000
_CONTEXT = 300
_NOTE_REACH = 400


@dataclass(frozen=True)
class Piece:
    start: int
    text: str
    left_out: int
    """How many characters of a very long text are skipped before this piece."""
    reasoning: bool
    answer: bool
    problem: int | None
    """The number of the innermost problem that covers the piece."""
    notes: list[tuple[int, Problem]]
    """The numbered problems that are explained right after it."""


def numbered_problems(reading: Reading | None) -> list[tuple[int, Problem]]:
    return list(enumerate(reading.problems[:MOST_PROBLEMS] if reading else (), 1))


def mark(text: str, reading: Reading | None) -> list[Piece]:
    reasoning = sorted(reading.reasoning) if reading else []
    answer = [reading.span] if reading and reading.span and reading.status == "answered" else []
    problems = [(n, p, _visible(text, p.span)) for n, p in numbered_problems(reading) if p.span]
    notes = defaultdict(list)
    for number, problem, span in problems:
        notes[_note_place(text, span)].append((number, problem))
    spans = [*reasoning, *answer, *(span for *_, span in problems)]
    windows = _windows(len(text), [*answer, *(span for *_, span in problems)])
    edges = sorted({*notes, *(edge for span in (*spans, *windows) for edge in span)})

    pieces, shown_to = [], 0
    for start, stop in pairwise(edges):
        if not _covers(windows, start):
            continue
        around = [(b - a, number) for number, _, (a, b) in problems if a <= start < b]
        pieces.append(
            Piece(
                start,
                text[start:stop],
                start - shown_to,
                _covers(reasoning, start),
                _covers(answer, start),
                min(around)[1] if around else None,
                notes.get(stop, []),
            )
        )
        shown_to = stop
    return pieces


def _visible(text: str, span: Span) -> Span:
    """At least one character. Of a value that runs over lines, its first line."""
    start = max(min(span[0], len(text) - 1), 0)
    stop = min(max(span[1], start + 1), len(text))
    line_end = text.find("\n", start + 1, stop)
    return start, stop if line_end < 0 else line_end


def _note_place(text: str, span: Span) -> int:
    """After the problem's line, unless that is far off."""
    reach = span[1] + _NOTE_REACH
    line_end = text.find("\n", span[1], reach)
    if line_end >= 0:
        return line_end + 1
    return len(text) if reach >= len(text) else span[1]


def _windows(length: int, spans: Sequence[Span]) -> list[Span]:
    """The stretches to show: everything or, of a very long text, its ends and what is marked."""
    if length <= _WHOLE_UP_TO:
        return [(0, length)]
    wanted = [(0, _END_CHARACTERS), (length - _END_CHARACTERS, length)]
    for edge in (edge for span in spans for edge in span):
        wanted.append((max(edge - _CONTEXT, 0), min(edge + _NOTE_REACH, length)))
    return list(_merged(sorted(wanted)))


def _merged(spans: Sequence[Span]) -> Iterator[Span]:
    start, stop = spans[0]
    for next_start, next_stop in spans[1:]:
        if next_start > stop:
            yield start, stop
            start = next_start
        stop = max(stop, next_stop)
    yield start, stop


def _covers(spans: Sequence[Span], index: int) -> bool:
    """`spans` are in order and do not overlap."""
    found = bisect_right(spans, index, key=lambda span: span[0])
    return found > 0 and index < spans[found - 1][1]
