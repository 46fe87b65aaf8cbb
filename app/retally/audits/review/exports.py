"""Every label that a person may see, as a file: one row for each output and person."""

from collections.abc import Iterator

from retally.audits.listings import Listing
from retally.audits.review.board import Board
from retally.audits.review.reads import reads_at

_COLUMNS = (
    *("model", "task", "variant", "run", "run_id", "position", "item", "repeat", "status"),
    *("person", "label", "by_group", "outcome", "settled"),
)
_BATCH = 200


def _rows(board: Board) -> Iterator[tuple[object, ...]]:
    labelled = board.labelled()
    for start in range(0, len(labelled), _BATCH):
        places = board.layout.places(labelled[start : start + _BATCH])
        for read, judged in zip(reads_at(board.count, places), board.judged(places), strict=True):
            cell, output = read.cell, read.output
            where = cell.model, cell.task, cell.variant, cell.run, cell.run_id, read.position
            what = output.item, output.repeat, read.reading and read.reading.status.value
            said: list[tuple[object, ...]] = [
                (opinion.person, opinion.label, opinion.by_group) for opinion in judged.opinions
            ]
            # An owner can settle an output that nobody labelled.
            for opinion in said or [(None, None, None)] * judged.settled:
                yield *where, *what, *opinion, judged.outcome, judged.settled


def labels_listing(board: Board) -> Listing:
    return Listing(_COLUMNS, _rows(board))
