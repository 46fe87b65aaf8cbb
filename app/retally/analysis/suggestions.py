"""The rules that the failures of a whole audit call for."""

from collections.abc import Sequence

from retally.analysis.counted import CountedRun
from retally.analysis.results import Suggestion


def suggestions_of(runs: Sequence[CountedRun]) -> list[Suggestion]:
    return []
