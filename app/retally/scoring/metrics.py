"""What each metric means."""

from decimal import Decimal
from typing import assert_never

from retally.contracts import (
    ChoiceMetric,
    JsonMetric,
    MathMetric,
    Metric,
    NumberMetric,
    SemanticMetric,
    TextMetric,
)
from retally.scoring.maths import SECONDS
from retally.scoring.numbers import ROUNDING


def describe_metric(metric: Metric) -> str:
    """One sentence, fit for a page or a paper's methods."""
    match metric:
        case ChoiceMetric():
            return (
                "An answer is right if it is the reference's option; a reference that gives a "
                f"position counts from {metric.index_base}."
            )
        case NumberMetric():
            return _describe_number(metric)
        case MathMetric():
            return (
                "An answer is right if Math-Verify finds it equivalent to the reference (decimals "
                f"to 6 places) within {SECONDS:g} seconds."
            )
        case TextMetric():
            return (
                "An answer is right if it equals the reference apart from letter case, "
                "punctuation, spacing and a leading article."
            )
        case JsonMetric(field=None):
            return "An answer is right if it equals the reference as JSON, keys in any order."
        case JsonMetric():
            return f"An answer is right if its field “{metric.field}” equals the reference."
        case SemanticMetric():
            return (
                f"The score is recall: the share of the reference's “{metric.list}” that the "
                f"answer matches, one to one and most similar first, at a cosine similarity of at "
                f"least {metric.threshold:g} between embeddings ({metric.model}) of their "
                f"{' and '.join(metric.text)}."
            )
        case _:
            assert_never(metric)


def _describe_number(metric: NumberMetric) -> str:
    relative, absolute = metric.relative_tolerance, metric.absolute_tolerance
    margins = [f"{_digits(absolute)}"] if absolute else []
    if relative:
        margins.append(f"{_digits(relative, 100)}%")
    if not margins:
        return "An answer is right if it equals the reference exactly."
    sentence = f"An answer is right if it is within {' or '.join(margins)} of the reference"
    if 0 < relative <= ROUNDING.relative_tolerance and absolute < 1:
        return f"{sentence}; two whole numbers must be equal."
    return f"{sentence}."


def _digits(number: float, times: int = 1) -> str:
    return f"{(Decimal(str(number)) * times).normalize():f}"
