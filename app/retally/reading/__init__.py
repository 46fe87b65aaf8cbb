"""Text to Reading. Pure: no I/O, no database, and never the reference."""

from retally.reading.finish import finish_of
from retally.reading.numbers import canonical_number
from retally.reading.reader import read
from retally.reading.result import Cut, Kind, Problem, Reading, Span, Status
from retally.reading.rules import (
    RULE_TYPES,
    STANDARD,
    AnswerCue,
    AnswerPattern,
    FillFromMetadata,
    JsonStart,
    KeySynonym,
    ReasoningDelimiters,
    Rule,
    RuleSet,
    TurnOff,
)
from retally.reading.schema import check_schema
from retally.reading.standard import READER_VERSION, STANDARD_RULES

__all__ = [
    "READER_VERSION",
    "RULE_TYPES",
    "STANDARD",
    "STANDARD_RULES",
    "AnswerCue",
    "AnswerPattern",
    "Cut",
    "FillFromMetadata",
    "JsonStart",
    "KeySynonym",
    "Kind",
    "Problem",
    "Reading",
    "ReasoningDelimiters",
    "Rule",
    "RuleSet",
    "Span",
    "Status",
    "TurnOff",
    "canonical_number",
    "check_schema",
    "finish_of",
    "read",
]
