"""How far the people who labelled the same outputs agree."""

import numpy as np
from msgspec import Struct

from retally.analysis.agreement import alpha
from retally.audits.review.board import Board, Opinions, how_many
from retally.audits.review.vocabulary import BITS, BY_GROUP, SURE


class Agreement(Struct):
    """Over the outputs that two or more people gave a label other than `unsure`."""

    outputs: int
    unanimous: int
    alpha: float | None
    """Krippendorff's, nominal. Null if there are no such outputs, or all have one label."""


class SecondOpinions(Struct):
    independent: bool
    by_output: Agreement
    """Leaves out group labels: one judgement on a thousand outputs is not a thousand judgements."""
    with_groups: Agreement
    disputed: int
    settled: int


def second_opinions(board: Board) -> SecondOpinions:
    found = board.at(board.labelled())
    return SecondOpinions(
        board.independent,
        _agreement(found, SURE | BY_GROUP),
        _agreement(found, SURE),
        how_many(found.having("disputed")),
        how_many(found.settled != 0),
    )


def _agreement(found: Opinions, compared_bits: int) -> Agreement:
    sides = sorted({bit for bit in BITS.values() if bit & SURE})
    votes = np.zeros((len(sides), len(found.mine)), np.uint16)
    for layer in found.given.values():
        codes = layer & compared_bits
        for row, bit in zip(votes, sides, strict=True):
            row += codes == bit
    cast = votes.sum(axis=0, dtype=np.uint16)
    shared = cast >= 2
    unanimous = how_many(shared & (votes.max(axis=0) == cast))
    return Agreement(how_many(shared), unanimous, alpha(votes.compress(shared, axis=1)))
