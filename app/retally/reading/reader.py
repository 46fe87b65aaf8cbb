"""Text in, reading out."""

from collections.abc import Mapping, Sequence
from typing import Any

from retally.reading.result import Kind, Reading, Status
from retally.reading.rules import RuleSet


def read(
    text: str | None,
    kind: Kind = "free",
    *,
    choices: Sequence[str] | Mapping[str, str] | None = None,
    multiple: bool = False,
    schema: Mapping[str, Any] | None = None,
    rules: RuleSet | None = None,
    metadata: Mapping[str, Any] | None = None,
    finish_reason: str | None = None,
    output_tokens: int | None = None,
    max_tokens: int | None = None,
    reasoning: str | None = None,
    error: str | None = None,
) -> Reading:
    """Find the answer in one output."""
    if not text or not text.strip():
        return Reading(Status.EMPTY)
    return Reading(Status.ANSWERED, text.strip(), (0, len(text)))
