"""Lists as rows for export. They are read a few at a time, so memory does not grow with them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from retally import codec
from retally.analysis import Cell, DifferingItem
from retally.audits.access import Access
from retally.audits.browsing import CellView, Read, fetch
from retally.audits.counts import Count
from retally.audits.pairing import Pair
from retally.audits.review.board import board_of
from retally.audits.search import Query, hits_by_run
from retally.audits.spreadsheets import csv_chunks
from retally.outputs import Verdict

Format = Literal["csv", "jsonl"]

_AT_ONCE = 200
_NAMES = ("model", "task", "variant", "scorer", "run")


class Listing(NamedTuple):
    header: Sequence[str]
    rows: Iterable[Sequence[object]]

    def chunks(self, format: Format) -> Iterator[bytes]:
        return csv_chunks(*self) if format == "csv" else self._json_lines()

    def _json_lines(self) -> Iterator[bytes]:
        lines = []
        for row in self.rows:
            lines.append(codec.encode(dict(zip(self.header, row, strict=True))) + b"\n")
            if len(lines) == _AT_ONCE:
                yield b"".join(lines)
                lines.clear()
        yield b"".join(lines)


def _names(cell: Cell, names: Sequence[str] = _NAMES) -> list[str | None]:
    return [getattr(cell, name) or None for name in names]


def _columns(view: CellView, read: Read) -> dict[str, object]:
    output, reading, verdict = read.output, read.reading, read.verdict or Verdict()
    return {
        "position": read.position,
        "item": output.item,
        "repeat": output.repeat,
        "status": reading and reading.status.value,
        "answer": reading and reading.answer,
        "reference": view.counted.contract.reference_of(output),
        "recounted": read.assessment.score,
        "reported": read.comparison.reported,
        "change": read.comparison.change,
        "problems": reading and [problem.message for problem in reading.problems],
        "repairs": reading and list(reading.repairs),
        "harness_answer": verdict.answer,
        "harness_error": verdict.error,
        "finish_reason": output.finish_reason,
        "output_tokens": output.output_tokens,
        "reasoning_tokens": output.reasoning_tokens,
        "max_tokens": output.max_tokens,
        "error": output.error,
        "origin": output.origin,
        "prompt": "\n\n".join(message.text for message in output.prompt) or None,
        "reasoning": output.reasoning,
        "output": output.text,
    }


def outputs_listing(access: Access, view: CellView, positions: NDArray[np.intp]) -> Listing:
    cell, fields = view.cell, list(view.counted.tally.slices)
    names = [*_names(cell), cell.task in view.count.basis.changed_tasks]
    board = board_of(access, view.count)

    def rows() -> Iterator[list[object]]:
        for start in range(0, len(positions), _AT_ONCE):
            batch = positions[start : start + _AT_ONCE].tolist()
            labels = board.outcomes(cell.run_id, batch)
            for read, label in zip(fetch(view.count, cell, batch), labels, strict=True):
                slices = map(read.output.slices.get, fields)
                yield [*names, *slices, label, *_columns(view, read).values()]

    sliced = (f"slice.{field}" for field in fields)
    header = [*_NAMES, "contract_changed", *sliced, "label", *_columns(view, view.output(0))]
    return Listing(header, rows())


def pair_listing(pair: Pair, items: Sequence[DifferingItem]) -> Listing:
    per_side = ("position", "status", "answer", "output")

    def rows() -> Iterator[list[object]]:
        for start in range(0, len(items), _AT_ONCE):
            for item in pair.read(items[start : start + _AT_ONCE]):
                a, b = _columns(pair.a, item.read_a), _columns(pair.b, item.read_b)
                sides = (side[name] for name in per_side for side in (a, b))
                yield [a["item"], a["reference"], item.a, item.b, *sides]

    sides = (f"{name}_{side}" for name in ("score", *per_side) for side in "ab")
    return Listing(["item", "reference", *sides], rows())


def hits_listing(count: Count, query: Query) -> Listing:
    names = [name for name in _NAMES if name != "scorer"]
    cells = [(count.cell(each.run_id), each.n) for each in hits_by_run(count, query)]
    rows = ([*_names(cell, names), cell.run_id, hits, cell.n] for cell, hits in cells)
    return Listing([*names, "run_id", "hits", "n"], rows)


def findings_listing(count: Count) -> Listing:
    own = ("severity", "kind", "cause", "n", "stake", "message", "next_step")
    rows = (
        [*_names(count.cell(f.run_id, f.scorer)), *(getattr(f, name) for name in own)]
        for f in count.findings
    )
    return Listing([*_NAMES, *own], rows)
