"""A rule set in the form that the stages use, worked out once."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from retally.reading.groups import passed_over
from retally.reading.rules import (
    AnswerCue,
    AnswerPattern,
    FillFromMetadata,
    JsonStart,
    KeySynonym,
    ReasoningDelimiters,
    RuleSet,
    TurnOff,
    compile_pattern,
)


class Plan(Struct, frozen=True):
    off: frozenset[str]
    synonyms: tuple[KeySynonym, ...]
    fills: tuple[FillFromMetadata, ...]
    cues: tuple[re.Pattern[str], ...]
    patterns: tuple[Any, ...]
    delimiters: tuple[ReasoningDelimiters, ...]
    json_starts: tuple[str, ...]

    def even_handed(self, labels: Iterable[object]) -> "Plan":
        """Without the patterns that could read some of these options and not others."""
        names = list(map(str, labels))
        fair = tuple(one for one in self.patterns if not passed_over(one.pattern, names))
        return replace(self, patterns=fair)


@lru_cache(maxsize=64)
def plan_of(rule_set: RuleSet) -> Plan:
    rules = rule_set.rules
    return Plan(
        off=frozenset(rule.rule for rule in rules if isinstance(rule, TurnOff)),
        synonyms=tuple(rule for rule in rules if isinstance(rule, KeySynonym)),
        fills=tuple(rule for rule in rules if isinstance(rule, FillFromMetadata)),
        cues=tuple(_cue(rule.cue.strip()) for rule in rules if isinstance(rule, AnswerCue)),
        patterns=tuple(compile_pattern(r.pattern) for r in rules if isinstance(r, AnswerPattern)),
        delimiters=tuple(rule for rule in rules if isinstance(rule, ReasoningDelimiters)),
        json_starts=tuple(rule.after for rule in rules if isinstance(rule, JsonStart)),
    )


def _cue(cue: str) -> re.Pattern[str]:
    """The cue as whole words in any letter case, and a colon if one follows."""
    whole = r"(?<![a-z])" * cue[0].isalpha() + re.escape(cue) + r"(?![a-z])" * cue[-1].isalpha()
    return re.compile(whole + r"[*_ ]{0,4}[:=]?", re.IGNORECASE)
