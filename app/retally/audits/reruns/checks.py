"""Whether a server honoured the cap, the schema and the thinking setting."""

import json
import re
from functools import lru_cache
from typing import Literal, NamedTuple

from retally.audits.figures import plural
from retally.audits.reruns.questions import Question
from retally.audits.reruns.wording import other_model
from retally.formats.replies import parse_reply
from retally.outputs import Output, Run
from retally.reading.finish import finish_of
from retally.reading.schema import Schema
from retally.store.reruns import Breach, Checks, Settings

_LISTED = 100
_MODELS = 3
_THINK_BLOCK = re.compile(r"\s*<think(?:ing)?>\s*(?!</think)\S")


class Remark(NamedTuple):
    subject: str
    level: Literal["clear", "low", "medium", "high"]
    message: str
    positions: tuple[int, ...] = ()
    """Of the first outputs that it is about."""


def observe(
    checks: Checks, question: Question, output: Output, model: str | None, settings: Settings
) -> None:
    """Take in one new output, and the model that its reply names."""

    def note(breach: Breach) -> None:
        breach.n += 1
        if breach.n <= _LISTED:
            breach.positions.append(question.position)

    if output.error:
        return note(checks.failed)
    checks.replies += 1
    if model and model not in checks.models and len(checks.models) < _MODELS:
        checks.models.append(model)
    if output.output_tokens is None:
        checks.uncounted += 1
    elif output.output_tokens > settings.cap:
        note(checks.over_cap)
    finish = finish_of(output.finish_reason)
    if finish == "length":
        note(checks.cut)
    elif finish != "filtered" and question.schema and not _fits(output.text, question.schema):
        note(checks.off_schema)
    if _shows_thinking(output):
        note(checks.thought)
    return None


def is_cut_while_thinking(body: bytes) -> bool:
    output = parse_reply(json.loads(body))[0]
    return finish_of(output.finish_reason) == "length" and _shows_thinking(output)


def _shows_thinking(output: Output) -> bool:
    apart = (output.reasoning or "").strip() or output.reasoning_tokens
    return bool(apart or _THINK_BLOCK.match(output.text))


def _fits(text: str, schema: object) -> bool:
    try:
        return not _compiled(json.dumps(schema)).faults(json.loads(text))
    except (ValueError, RecursionError):
        return False


@lru_cache(maxsize=64)
def _compiled(schema: str) -> Schema:
    return Schema(json.loads(schema))


def remarks_on(checks: Checks, settings: Settings, old: Run) -> list[Remark]:
    found = [_on_model(checks, settings, old), _on_cap(checks, settings)]
    if settings.constrained:
        found.append(_on_schema(checks))
    if settings.thinking == "off" and checks.thought.n:
        message = f"Thinking was not turned off: it shows in {_share(checks.thought, checks)}."
        found.append(_about("Thinking", "high", message, checks.thought))
    elif settings.thinking == "off":
        found.append(Remark("Thinking", "clear", "No reply shows any thinking."))
    if checks.cut.n:
        message = f"The cap cut off {_share(checks.cut, checks)}. Try a higher one."
        found.append(_about("Cut off", "medium", message, checks.cut))
    if checks.failed.n:
        message = f"{plural(checks.failed.n, 'request')} got no reply, and scored 0 as errors."
        found.append(_about("Failures", "medium", message, checks.failed))
    return found


def _about(subject: str, level: Literal["medium", "high"], message: str, breach: Breach) -> Remark:
    return Remark(subject, level, message, tuple(breach.positions))


def _share(breach: Breach, checks: Checks) -> str:
    return f"{breach.n:,} of {plural(checks.replies, 'reply', 'replies')}"


def _on_model(checks: Checks, settings: Settings, old: Run) -> Remark:
    if other := other_model(old, settings, checks.models):
        return Remark(
            "Model",
            "high",
            f"The replies came from {other}, and the old run is of "
            f"{old.model or 'an unnamed model'}. Unless the two names mean one model, this does "
            "not show what the cap hid.",
        )
    if not checks.models:
        return Remark("Model", "low", "The replies do not name their model.")
    return Remark("Model", "clear", f"The replies name {' and '.join(checks.models)}.")


def _on_cap(checks: Checks, settings: Settings) -> Remark:
    cap = plural(settings.cap, "token")
    if checks.over_cap.n:
        message = f"The cap was not honoured: {_share(checks.over_cap, checks)} ran past {cap}."
        return _about("Cap", "high", message, checks.over_cap)
    if checks.uncounted:
        replies = plural(checks.uncounted, "reply", "replies")
        return Remark("Cap", "low", f"The cap cannot be checked for {replies} with no token count.")
    return Remark("Cap", "clear", f"No reply ran past {cap}.")


def _on_schema(checks: Checks) -> Remark:
    if checks.off_schema.n:
        message = f"The schema was not honoured: {_share(checks.off_schema, checks)} broke it."
        return _about("Schema", "high", message, checks.off_schema)
    if checks.cut.n == checks.replies:
        return Remark("Schema", "low", "The schema cannot be checked, since no reply is whole.")
    return Remark("Schema", "clear", "Every finished reply meets the schema.")
