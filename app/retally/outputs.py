"""Runs and their outputs, as a harness wrote them. What it did not record is None, never 0."""

from hashlib import blake2b
from typing import Any, Literal

from msgspec import Struct

UNNAMED = ""
"""The name of a model, task, variant or scorer that the files do not name."""


class Verdict(Struct, omit_defaults=True, gc=False):
    """What one of the harness's scorers said of an output."""

    score: float | None = None
    answer: Any = None
    error: str | None = None
    """The harness's parse error, or its note of having guessed."""
    parsed: bool | None = None
    """Whether the harness read an answer. None if it saved neither that nor a parse error."""
    guessed: bool = False
    """The harness says that it made the answer up, as some do when their parser fails."""


class Image(Struct, omit_defaults=True, gc=False):
    name: str
    """The file name or address that the log gives. An address is shown and never fetched."""
    media_type: str | None = None
    data: bytes | None = None
    """The picture, where the upload holds it. The store keeps it apart, under `sha256`."""
    sha256: str | None = None


class Message(Struct, gc=False):
    role: str
    text: str


class Output(Struct, kw_only=True, omit_defaults=True, gc=False):
    """One generation, with the item that it answers."""

    item: str
    text: str = ""
    repeat: int = 0
    prompt: tuple[Message, ...] = ()
    """As sent. A plain prompt is one message with the role `user`."""
    images: tuple[Image, ...] = ()
    choices: dict[str, str] | None = None
    """Label to option text, in order. The text is empty where only labels are known."""
    reference: Any = None
    slices: dict[str, str] = {}
    reasoning: str | None = None
    """Reasoning that was saved apart from the text. Empty for a redacted block."""
    finish_reason: str | None = None
    """In the provider's own spelling."""
    output_tokens: int | None = None
    """Reasoning included."""
    reasoning_tokens: int | None = None
    max_tokens: int | None = None
    stop: tuple[str, ...] = ()
    error: str | None = None
    """A failure of the provider or harness. A parse error belongs to a verdict."""
    verdicts: dict[str, Verdict] = {}
    """By scorer."""
    loglikelihood: bool = False
    """Scored from probabilities: there is no text, and so no reading."""
    origin: str = ""
    """The file, and the place in it."""


class Scorer(Struct, omit_defaults=True):
    name: str = UNNAMED
    maximum: float | None = 1.0
    """The best score of one output, in the harness's unit. None if that is not known."""
    summary: float | None = None
    """The mean that the harness itself published for the run."""


class Run(Struct, kw_only=True, omit_defaults=True):
    """One model on one task under one variant, as one harness invocation wrote it."""

    model: str = UNNAMED
    task: str = UNNAMED
    variant: str = UNNAMED
    name: str
    """Tells the run from others of the same model, task and variant: a time or a file name."""
    format: str
    scorers: list[Scorer] = []
    """Each makes a cell. A run with none makes one cell, under the unnamed scorer."""
    settings: dict[str, str] = {}
    """Settings worth showing, picked by name. Never a whole configuration, which may hold keys."""
    planned: int | None = None
    """How many outputs the harness set out to write."""
    protocol: Literal["original", "rerun", "mixed"] = "original"

    @property
    def cell_scorers(self) -> list[Scorer]:
        return self.scorers or [Scorer()]


def to_bytes(text: str) -> bytes:
    """UTF-8 that keeps lone surrogates, which JSON files can hold."""
    return text.encode("utf-8", "surrogatepass")


def to_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


def fingerprint(text: str) -> int:
    """A stable, signed 64-bit stand-in for a text, for arrays and indexes."""
    return int.from_bytes(blake2b(to_bytes(text), digest_size=8).digest(), signed=True)
