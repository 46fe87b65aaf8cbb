"""What every kind of task supplies, so that its answers can be compared and scored."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from retally.contracts import Assessment

Choices = dict[str, str] | None
Accepted = tuple[Any, ...]
"""The answers that a reference accepts. Empty if the reference cannot be used."""


class Terms(ABC):
    """Puts what a harness wrote into the form that `Reading.answer` has for one kind of task."""

    @abstractmethod
    def answer(self, saved: Any, choices: Choices) -> Any:
        """The answer that a harness saved, or None if it is no valid answer."""

    @abstractmethod
    def accepted(self, reference: Any, choices: Choices) -> Accepted: ...

    def repeats(self, saved: Any, ours: Any) -> bool:
        """Whether the harness saved Retally's answer as it stands, which is quick to see."""
        return type(saved) is type(ours) and bool(saved == ours)

    def same(self, ours: Any, theirs: Any) -> bool:
        """Whether Retally and the harness read one answer."""
        return bool(ours == theirs)

    def meets(self, answer: Any, expected: Any) -> bool:
        return self.same(answer, expected)

    def score(self, pairs: Sequence[tuple[Any, Accepted]]) -> list[Assessment]:
        meets = self.meets
        return [
            Assessment(1.0 if any(meets(answer, one) for one in accepted) else 0.0)
            for answer, accepted in pairs
        ]

    def show(self, expected: Any, choices: Choices) -> str:
        return str(expected)
