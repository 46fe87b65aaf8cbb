"""The invented models, and what all their replies have in common."""

import re
from collections.abc import Mapping
from random import Random
from typing import Any

LARGE = "alderon-70b"
SMALL = "brindle-8b"
THINKER = "corvane-think-32b"
TINY = "dunlin-3b"
CAP = 1024

Row = dict[str, Any]

_TOKEN = re.compile(r"\s*(?:[^\W\d]{1,7}|\d{1,3}|\S)")


def generated(text: str) -> Row:
    """The fields that a provider returns for a text: cut at the cap, if it gets that far."""
    tokens = _TOKEN.findall(text)
    return {
        "output": "".join(tokens[:CAP]),
        "finish_reason": "length" if len(tokens) > CAP else "stop",
        "output_tokens": min(len(tokens), CAP),
        "max_tokens": CAP,
    }


def solved(rng: Random, difficulty: Mapping[str, float], count: int) -> set[str]:
    """The items that a model gets right: mostly the easier ones, as for every other model."""
    felt = {item: hardness + rng.random() * 1.5 for item, hardness in difficulty.items()}
    return set(sorted(felt, key=felt.__getitem__)[:count])
