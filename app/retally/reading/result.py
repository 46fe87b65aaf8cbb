"""What the reader found in one output."""

from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct

Kind = Literal["choice", "number", "math", "text", "json", "free"]

Span = tuple[int, int]
"""Start and end, as indexes into the raw text."""


class Status(StrEnum):
    ANSWERED = "answered"
    INVALID = "invalid"
    AMBIGUOUS = "ambiguous"
    NO_ANSWER = "no_answer"
    REFUSED = "refused"
    TRUNCATED = "truncated"
    EMPTY = "empty"
    ERROR = "error"


class Problem(Struct, frozen=True, omit_defaults=True, gc=False):
    """One reason why the text gives no valid answer."""

    code: str
    """A stable name, such as `required`, `enum` or `syntax`."""
    message: str
    """The cause in plain words and without its place, so that equal causes read the same."""
    span: Span | None = None
    path: tuple[str | int, ...] = ()
    """Where in a JSON value the problem lies."""
    key: str | None = None
    """The JSON key that is missing or not allowed."""


class Cut(Struct, frozen=True, gc=False):
    """Evidence that the text ends before the model meant it to."""

    evidence: Literal["recorded", "inferred"]
    reason: str


class Reading(Struct, frozen=True, omit_defaults=True, gc=False):
    status: Status
    answer: Any = None
    """None unless the status is `answered`."""
    span: Span | None = None
    """Where the answer, or the attempt at one, stands."""
    repairs: tuple[str, ...] = ()
    """The names of the rules that were needed to find it."""
    problems: tuple[Problem, ...] = ()
    reasoning: tuple[Span, ...] = ()
    """The stretches of the text that were set aside as reasoning."""
    cut: Cut | None = None
    """Set whenever the text was cut, also after a complete answer."""
    degenerate: str | None = None
    """What is wrong with text that loops or is junk."""
