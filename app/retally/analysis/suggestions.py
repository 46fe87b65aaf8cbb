"""The rules that the failures of a whole audit call for."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from retally.analysis.candidates import READABLE
from retally.analysis.columns import Mask
from retally.analysis.counted import CountedRun
from retally.analysis.results import Suggestion
from retally.analysis.tally import Tally
from retally.analysis.wording import number, quote, verb

RECURRING = 3
"""A cue that ends fewer outputs of a run may be an accident of prose."""
_EXAMPLES = 5
_MOST = 20


def _standing(tally: Tally) -> dict[str, int]:
    """A run's candidate rules, each with the outputs that call for it."""
    return {
        tag: n
        for tag, n in tally.candidates.counts().items()
        if tag != READABLE and (n >= RECURRING or json.loads(tag)["type"] != "answer-cue")
    }


def fixable(tally: Tally) -> Mask:
    """The outputs that the suggested rules would make readable."""
    if not any(tally.candidates.sets):
        return np.zeros(len(tally), np.bool_)
    allowed = {READABLE, *_standing(tally)}
    return tally.candidates.where(lambda tags: READABLE in tags and allowed.issuperset(tags))


def suggestions_of(runs: Sequence[CountedRun]) -> list[Suggestion]:
    """Those that would make an output readable, most useful first."""
    runs = [counted for counted in runs if any(counted.tally.candidates.sets)]
    affected: Counter[str] = Counter()
    readable: Counter[str] = Counter()
    examples: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for counted in runs:
        tally, mended = counted.tally, fixable(counted.tally)
        affected.update(tally.candidates.counts())
        for tag, n in tally.candidates.counts(mended).items():
            readable[tag] += n
            if room := _EXAMPLES - len(examples[tag]):
                found = np.flatnonzero(mended & tally.candidates.having(tag))[:room]
                examples[tag] += [(counted.run_id, position) for position in found.tolist()]
    del readable[READABLE]
    suggestions = []
    for tag, n in readable.most_common(_MOST):
        rule = json.loads(tag)
        rule = {"type": rule.pop("type"), **rule}
        gain = f"{n:,} would become readable"
        message = f"{_fault(rule, affected[tag])}; {gain}."
        suggestions.append(
            Suggestion(
                rule=rule,
                message=message,
                affected=affected[tag],
                readable=n,
                examples=tuple(examples[tag]),
            )
        )
    return suggestions


def _fault(rule: dict[str, Any], n: int) -> str:
    outputs = number(n, "output")
    if rule["type"] == "fill-from-metadata":
        return (
            f"{quote(rule['key'])} is missing in {outputs} and known from the run: fill it from "
            f"the {rule['from']}"
        )
    if rule["type"] == "key-synonym":
        return (
            f"{outputs} {verb(n, 'has', 'have')} {quote(rule['synonym'])} where the schema asks "
            f"for {quote(rule['key'])}: read the one as the other"
        )
    return f"{outputs} end with an answer after {quote(rule['cue'])}: take that as an answer cue"
