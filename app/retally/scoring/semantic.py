"""The semantic-match metric: how many of the reference's entries an answer's list has found."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from retally.contracts import Assessment, Match, SemanticMetric
from retally.scoring.embedding import Embedder
from retally.scoring.json_values import ABSENT, JsonTerms, at, decoded
from retally.scoring.terms import Accepted, Choices

if TYPE_CHECKING:
    from retally.scoring.embedding import Vectors

Entry = tuple[str, str | None]


def entry_texts(value: Any, metric: SemanticMetric) -> list[Entry]:
    """Text and category of each entry of an answer or reference, in the order `Match` uses.

    The value may be the list itself, or JSON saved as text. An entry may be a plain string.
    """
    value = decoded(value)
    entries = at(value, metric.list) if isinstance(value, dict) else value
    return [_entry(entry, metric) for entry in entries] if isinstance(entries, list) else []


def _entry(entry: Any, metric: SemanticMetric) -> Entry:
    if not isinstance(entry, dict):
        return _text(entry), None
    text = " ".join(filter(None, (_text(at(entry, field)) for field in metric.text)))
    category = _text(at(entry, metric.category)) if metric.category else None
    return text, category or None


def _text(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(filter(None, map(_text, value)))
    return "" if value is None or value is ABSENT else str(value).strip()


def pair_off(similarities: Vectors, threshold: float) -> list[tuple[int, int, float]]:
    """Rows and columns paired one to one, the most similar first, down to the threshold."""
    rows, columns = (similarities >= threshold).nonzero()
    values = similarities[rows, columns]
    order = (-values).argsort(kind="stable")
    pairs = []
    free_rows, free_columns = set(rows.tolist()), set(columns.tolist())
    for row, column, value in zip(
        rows[order].tolist(), columns[order].tolist(), values[order].tolist(), strict=True
    ):
        if row in free_rows and column in free_columns:
            free_rows.remove(row)
            free_columns.remove(column)
            pairs.append((row, column, value))
    return pairs


class SemanticTerms(JsonTerms):
    """The score is recall. An entry without text matches nothing, and an empty list has precision
    0. A reference without any text cannot be used."""

    def __init__(
        self, schema: dict[str, Any] | None, metric: SemanticMetric, embedder: Embedder
    ) -> None:
        super().__init__(schema)
        self._metric = metric
        self._embedder = embedder

    def accepted(self, reference: Any, choices: Choices) -> Accepted:
        entries = entry_texts(reference, self._metric)
        return (entries,) if any(text for text, _ in entries) else ()

    def score(self, pairs: Sequence[tuple[Any, Accepted]]) -> list[Assessment]:
        lists = [(entry_texts(answer, self._metric), accepted[0]) for answer, accepted in pairs]
        rows: dict[str, int] = {}
        for found, wanted in lists:
            for text, _ in (*found, *wanted):
                if text:
                    rows.setdefault(text, len(rows))
        if not rows:
            return []
        vectors = self._embedder.embed(self._metric.model, list(rows))
        return [self._match(found, wanted, vectors, rows) for found, wanted in lists]

    def show(self, expected: Any, choices: Choices) -> str:
        return f"{len(expected)} {'entry' if len(expected) == 1 else 'entries'} to be matched"

    def _match(
        self, found: list[Entry], wanted: list[Entry], vectors: Vectors, rows: dict[str, int]
    ) -> Assessment:
        left = [index for index, (text, _) in enumerate(found) if text]
        right = [index for index, (text, _) in enumerate(wanted) if text]
        similarities = (
            vectors[[rows[found[index][0]] for index in left]]
            @ vectors[[rows[wanted[index][0]] for index in right]].T
        )
        matches = []
        # Rounded, so that equal texts meet a threshold of 1 and tie whatever their place.
        for row, column, value in pair_off(
            similarities.astype("float64").round(5), self._metric.threshold
        ):
            ours, theirs = found[left[row]][1], wanted[right[column]][1]
            same = None if theirs is None else (ours or "").casefold() == theirs.casefold()
            matches.append(Match(left[row], right[column], value, same))
        extras = {"precision": len(matches) / len(found) if found else 0.0}
        if agreed := [match.same_category for match in matches if match.same_category is not None]:
            extras["category_agreement"] = sum(agreed) / len(agreed)
        return Assessment(len(matches) / len(wanted), extras, tuple(matches))
