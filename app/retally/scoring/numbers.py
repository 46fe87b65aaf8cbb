"""Numbers, compared as decimals so that a tolerance holds to its last digit."""

import re
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from typing import Any

from retally.contracts import NumberMetric
from retally.reading import canonical_number, read
from retally.scoring.references import Scalar, alternatives, plain, sole
from retally.scoring.terms import Accepted, Choices, Terms

ROUNDING = NumberMetric()
"""Tolerances up to these only allow for rounding, of which whole numbers need none."""

_CANONICAL = re.compile(r"-?(?:[1-9][0-9]{0,30}|0(?=\.))(?:\.[0-9]{0,30}[1-9])?")
_ARITHMETIC = Context(prec=60, Emax=MAX_EMAX, Emin=MIN_EMIN, traps=[])


def close(answer: str, expected: str, metric: NumberMetric = ROUNDING) -> bool:
    """Whether two canonical numbers agree. The relative tolerance is a share of `expected`."""
    if answer == expected:
        return True
    relative = metric.relative_tolerance
    if relative <= ROUNDING.relative_tolerance and _is_whole(answer) and _is_whole(expected):
        if not metric.absolute_tolerance:
            return False
        relative = 0.0
    target = _value(expected)
    gap = _ARITHMETIC.abs(_ARITHMETIC.subtract(_value(answer), target))
    share = _ARITHMETIC.multiply(Decimal(str(relative)), target.copy_abs())
    return gap.is_finite() and gap <= max(Decimal(str(metric.absolute_tolerance)), share)


def _is_whole(number: str) -> bool:
    return number.removeprefix("-").isdigit()


def _value(number: str) -> Decimal:
    top, _, bottom = number.partition("/")
    return _ARITHMETIC.divide(Decimal(top), Decimal(bottom)) if bottom else Decimal(top)


def _bare(value: Scalar) -> str | None:
    if isinstance(value, bool):
        return None
    text = plain(value).strip()
    return text if _CANONICAL.fullmatch(text) else canonical_number(text)


class NumberTerms(Terms):
    """A reference may be a sentence or a worked solution; a harness's answer is a bare value."""

    def __init__(self, metric: NumberMetric) -> None:
        self._metric = metric

    def answer(self, saved: Any, choices: Choices) -> Any:
        saved = sole(saved)
        return _bare(saved) if isinstance(saved, str | int | float) else None

    def accepted(self, reference: Any, choices: Choices) -> Accepted:
        numbers = (
            _bare(value) or read(str(value), kind="number", finish_reason="stop").answer
            for value in alternatives(reference, number_lists=True)
        )
        return tuple(filter(None, numbers))

    def same(self, ours: Any, theirs: Any) -> bool:
        return close(ours, theirs)

    def meets(self, answer: Any, expected: Any) -> bool:
        return close(answer, expected, self._metric)
