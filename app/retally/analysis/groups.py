"""Failed outputs, grouped by their cause."""

from collections.abc import Sequence

import numpy as np

from retally.analysis.columns import Array
from retally.analysis.results import Group
from retally.analysis.selection import Selection
from retally.analysis.signs import NO_CAUSE
from retally.analysis.tally import Tally
from retally.analysis.wording import quote
from retally.outputs import fingerprint
from retally.reading import Status

EXAMPLES = 3
MAX_GROUPS = 200
MAX_LEFTOVERS = 2000
ALIKE = 0.7
"""The cosine similarity from which two endings count as alike."""
_ENDING_LENGTH = 200
_LEFTOVER = f"{Status.NO_ANSWER}:{NO_CAUSE}"


def group_key(cause: str) -> str:
    return f"{cause.partition(':')[0]}-{fingerprint(cause) & 0xFFFF_FFFF_FFFF:012x}"


def group_label(tally: Tally, key: str) -> str:
    causes = (cause for causes in tally.causes.sets for cause in causes)
    return next((cause.partition(":")[2] for cause in causes if group_key(cause) == key), key)


def groups_of(tally: Tally) -> list[Group]:
    """The largest groups, largest first."""
    groups = []
    for cause, n in list(tally.causes.counts().items())[:MAX_GROUPS]:
        status, _, label = cause.partition(":")
        examples = np.flatnonzero(tally.causes.having(cause))[:EXAMPLES]
        key = group_key(cause)
        groups.append(Group(key, label, status, n, tuple(examples.tolist()), Selection(group=key)))
    return groups


def leftovers(tally: Tally) -> list[int]:
    """The positions of the first outputs that failed for no known cause."""
    positions: list[int] = np.flatnonzero(tally.causes.having(_LEFTOVER))[:MAX_LEFTOVERS].tolist()
    return positions


def ending_of(text: str) -> str:
    """The part of a leftover's text to embed."""
    return text.rstrip()[-_ENDING_LENGTH:]


def group_leftovers(
    positions: Sequence[int], endings: Sequence[str], vectors: Array
) -> list[Group]:
    """Groups of two or more outputs that end alike, largest first; `vectors` has a row for each.

    Every member is close to its group's first example, so no chain of near neighbours can join
    unlike endings.
    """
    if not positions:
        return []
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
    alike = units @ units.T >= ALIKE
    free = np.ones(len(positions), np.bool_)
    company = alike.sum(axis=1)
    groups = []
    while (company * free).max() > 1:
        centre = int((company * free).argmax())
        members = np.flatnonzero(alike[centre] & free)
        free[members] = False
        company -= alike[members].sum(axis=0)
        picked = tuple(sorted(positions[member] for member in members.tolist()))
        examples = tuple(dict.fromkeys([positions[centre], *picked]))[:EXAMPLES]
        key = group_key(f"{Status.NO_ANSWER}:{endings[centre]}")
        label = f"ends like {quote(endings[centre][-80:])}"
        selection = Selection(positions=picked)
        groups.append(Group(key, label, Status.NO_ANSWER.value, len(picked), examples, selection))
    return groups
