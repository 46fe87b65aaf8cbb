"""What stands beside an output's text: its reference, the matched pairs, and its hash."""

from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple

from retally.audits.browsing import Read
from retally.contracts import Contract, SemanticMetric
from retally.outputs import to_bytes
from retally.scoring import entry_texts, show_reference


class Entry(NamedTuple):
    text: str
    category: str | None


class Pair(NamedTuple):
    """An entry of the reference, with the entry of the answer that it was matched to, if any."""

    reference: Entry
    answer: Entry | None
    similarity: float | None
    same_category: bool | None


@dataclass(frozen=True)
class Evidence:
    sha256: str
    choices: dict[str, str] | None
    reference: str | None
    reference_corrected: bool
    pairs: list[Pair]
    unmatched: list[Entry]
    """Entries of the answer that match nothing in the reference."""


def evidence_of(read: Read, contract: Contract) -> Evidence:
    reference, choices = contract.reference_of(read.output), contract.choices_of(read.output)
    pairs, unmatched = _pairs(read, contract)
    return Evidence(
        sha256(to_bytes(read.output.text)).hexdigest(),
        choices,
        None if reference is None else show_reference(reference, choices, contract),
        contract.corrects(read.output),
        pairs,
        unmatched,
    )


def _pairs(read: Read, contract: Contract) -> tuple[list[Pair], list[Entry]]:
    metric, reading = contract.metric, read.reading
    if not isinstance(metric, SemanticMetric) or reading is None or read.assessment.score is None:
        return [], []
    wanted = [Entry(*entry) for entry in entry_texts(contract.reference_of(read.output), metric)]
    given = [Entry(*entry) for entry in entry_texts(reading.answer, metric)]
    matches = {match.reference: match for match in read.assessment.matches}
    pairs = [
        Pair(entry, given[match.answer], match.similarity, match.same_category)
        if (match := matches.get(index))
        else Pair(entry, None, None, None)
        for index, entry in enumerate(wanted)
    ]
    used = {match.answer for match in matches.values()}
    return pairs, [entry for index, entry in enumerate(given) if index not in used]
