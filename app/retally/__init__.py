"""Retally reads what a model said. Importing it loads the reader alone."""

from retally.errors import InputError
from retally.reading import (
    READER_VERSION,
    STANDARD,
    STANDARD_RULES,
    Cut,
    Kind,
    Problem,
    Reading,
    RuleSet,
    Span,
    Status,
    canonical_number,
    check_schema,
    finish_of,
    read,
)

__all__ = [
    "READER_VERSION",
    "STANDARD",
    "STANDARD_RULES",
    "Cut",
    "InputError",
    "Kind",
    "Problem",
    "Reading",
    "RuleSet",
    "Span",
    "Status",
    "canonical_number",
    "check_schema",
    "finish_of",
    "read",
]
