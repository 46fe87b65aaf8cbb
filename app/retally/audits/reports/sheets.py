"""The matrix as a plain table: one value in each place, with its marks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from retally.analysis import Cell
from retally.audits import matrix
from retally.audits.counts import Count
from retally.audits.matrix import Dimension, Label, Number
from retally.audits.reports.marks import Mark, legend, marks_of
from retally.store import ledger


class Layout(NamedTuple):
    """The choices that the matrix page offers, with the same defaults."""

    number: Number | None = None
    rows: Dimension | None = None
    columns: Dimension | None = None
    matching: str = ""


class Value(NamedTuple):
    cell: Cell
    value: float | None
    figure: str
    marks: list[Mark]
    run: str | None
    """Where the place has several runs."""


class Line(NamedTuple):
    name: str
    values: list[Value | None]


@dataclass(frozen=True)
class Sheet:
    title: str
    corner: str
    columns: list[str]
    lines: list[Line]
    """Runs that share a place are never pooled: their row is repeated."""
    legend: dict[Mark, str]
    notes: list[str]

    def in_parts(self, most: int) -> list["Sheet"]:
        """Cut to fit a page, into parts of equal width."""
        parts = -(-len(self.columns) // most)
        width = -(-len(self.columns) // parts) if parts else 1
        return [self._part(slice(at, at + width)) for at in range(0, len(self.columns), width)]

    def _part(self, columns: slice) -> "Sheet":
        lines = [Line(line.name, line.values[columns]) for line in self.lines]
        return replace(
            self, columns=self.columns[columns], lines=[n for n in lines if any(n.values)]
        )


def sheet_of(count: Count, layout: Layout) -> Sheet:
    shown = layout.number or matrix.default_number(count)
    grid = matrix.lay_out(count.cells, layout.rows, layout.columns, layout.matching)
    lines = []
    for row in grid.rows:
        places = [grid.places.get((row, column), []) for column in grid.columns]
        for index in range(max(map(len, places))):
            values = [_value(count, shown, cells, index) for cells in places]
            lines.append(Line(_name(row, grid.row_dimension), values))
    every = [value for line in lines for value in line.values if value]
    with count.workspace.db.read() as connection:
        entries = [entry for entry, _ in ledger.entries(connection, count.audit_id)]
    return Sheet(
        title=matrix.NUMBERS[shown][0],
        corner=grid.row_dimension.capitalize(),
        columns=[_name(column, grid.column_dimension) for column in grid.columns],
        lines=lines,
        legend=legend(count, entries, (mark for value in every for mark in value.marks)),
        notes=_notes(every, shown),
    )


def _value(count: Count, number: Number, cells: Sequence[Cell], index: int) -> Value | None:
    if index >= len(cells):
        return None
    cell = cells[index]
    value, figure = matrix.NUMBERS[number][1](cell), matrix.tile_of(count, number, cell).figure
    run = cell.run if len(cells) > 1 else None
    return Value(cell, value, figure, marks_of(count, cell, number), run)


def _name(label: Label, dimension: Dimension) -> str:
    return " · ".join((label.name or f"unnamed {dimension}", *label.detail))


def _notes(values: Sequence[Value], number: Number) -> list[str]:
    notes = []
    if any(value.value is None for value in values):
        notes.append("A dash stands for a number that is not known, and never for 0.")
    if number not in ("answered", "cut") and any(value.cell.maximum != 1 for value in values):
        notes.append("Scores are in each harness's own unit, which is not always 0 to 1.")
    return notes
