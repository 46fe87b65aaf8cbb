"""The parts of an Inspect log that are read. Decoding skips the rest, which is most of a log."""

from typing import Any

from msgspec import Struct


class Request(Struct, gc=False):
    """A request as the provider got it, with the defaults that Inspect filled in."""

    max_tokens: Any = None
    max_completion_tokens: Any = None
    max_output_tokens: Any = None


class Call(Struct, gc=False):
    request: Request | None = None


class Config(Struct, gc=False):
    max_tokens: Any = None
    stop_seqs: Any = None


class Event(Struct, gc=False):
    event: Any = None
    type: Any = None
    name: Any = None
    config: Config | None = None
    call: Call | None = None


class Transcript(Struct, gc=False):
    """Where the first versions kept events and attachments."""

    events: list[Event] = []
    content: dict[str, str] = {}


class Reply(Struct, gc=False):
    content: str | list[Any] | None = None
    reasoning: str | None = None
    tool_calls: list[Any] | None = None


class Choice(Struct, gc=False):
    message: Reply
    stop_reason: str | None = None


class ModelOutput(Struct, gc=False):
    choices: list[Choice] = []
    completion: str | None = None
    usage: dict[str, Any] | None = None
    error: str | None = None


class Score(Struct, gc=False):
    value: Any = None
    answer: Any = None
    reason: Any = None
    explanation: str | None = None


class Failure(Struct, gc=False):
    message: str = ""


class Sample(Struct, gc=False):
    id: int | str
    epoch: int = 1
    input: Any = None
    choices: list[Any] | None = None
    target: Any = None
    messages: list[dict[str, Any]] | None = None
    output: ModelOutput | None = None
    scores: dict[str, Score] | None = None
    score: Score | None = None
    metadata: dict[str, Any] | None = None
    events: list[Event] | None = None
    attachments: dict[str, str] | None = None
    transcript: Transcript | None = None
    error: Failure | None = None
    limit: dict[str, Any] | None = None


class Log(Struct):
    """A whole `.json` log, or the header of an `.eval` log."""

    eval: dict[str, Any]
    status: str = "started"
    plan: dict[str, Any] | None = None
    results: dict[str, Any] | None = None
    samples: list[Sample] | None = None
