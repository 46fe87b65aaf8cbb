"""Lays a count's cells out as a grid, and picks what each one shows."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from retally.analysis import FINDING_KINDS
from retally.analysis.results import Cell
from retally.audits import figures
from retally.audits.counts import Count

Dimension = Literal["model", "task", "variant"]
Number = Literal["reported", "recounted", "change", "answered", "cut"]

PAGE = 50
MANY_UNREAD = 0.2


def _share(cell: Cell, status: str) -> float | None:
    read = sum(cell.statuses.values())
    return cell.statuses.get(status, 0) / read if read else None


def change_of(cell: Cell) -> float | None:
    if cell.recounted is None or cell.reported is None or cell.maximum is None:
        return None
    return cell.recounted - cell.reported


NUMBERS: dict[Number, tuple[str, Callable[[Cell], float | None]]] = {
    "reported": ("Reported", lambda cell: cell.reported),
    "recounted": ("Recounted", lambda cell: cell.recounted),
    "change": ("Change", change_of),
    "answered": ("Share answered", lambda cell: _share(cell, "answered")),
    "cut": ("Share cut off", lambda cell: _share(cell, "truncated")),
}


class Flag(NamedTuple):
    severity: str
    label: str
    message: str


class Label(NamedTuple):
    """A row or column: its main name, and the names that tell it from its like."""

    name: str
    detail: tuple[str, ...]


@dataclass(frozen=True)
class Grid:
    row_dimension: Dimension
    column_dimension: Dimension
    rows: list[Label]
    columns: list[Label]
    places: dict[tuple[Label, Label], list[Cell]]
    """A place holds several cells where a run was repeated. They are never pooled."""

    def window(self, first_row: int = 0, first_column: int = 0) -> "Window":
        return Window(Stretch(self.rows, first_row), Stretch(self.columns, first_column))


@dataclass(frozen=True)
class Stretch:
    """The rows, or the columns, that are on the page."""

    every: list[Label]
    first: int

    @cached_property
    def shown(self) -> list[Label]:
        return self.every[self.first : self.first + PAGE]

    @property
    def groups(self) -> dict[str, int]:
        """How many of those shown share each name."""
        return Counter(label.name for label in self.shown)

    @property
    def has_details(self) -> bool:
        return any(label.detail for label in self.shown)

    @property
    def previous(self) -> int | None:
        return max(self.first - PAGE, 0) if self.first else None

    @property
    def next(self) -> int | None:
        return self.first + PAGE if self.first + PAGE < len(self.every) else None


class Window(NamedTuple):
    rows: Stretch
    columns: Stretch


class Tile(NamedTuple):
    """What the grid shows of one cell."""

    figure: str
    aside: str | None
    """The other of the reported and the recounted score, where they differ."""
    heat: float
    """From -1 to 1: how strongly the tile is tinted."""
    flag: Flag | None


def tile_of(count: Count, number: Number, cell: Cell) -> Tile:
    if number == "reported" and cell.protocol != "original":
        # No harness scored a re-run, and its tile says that it is another protocol.
        number = "recounted"
    value = NUMBERS[number][1](cell)
    reported, recounted = figures.score(cell.reported), figures.score(cell.recounted)
    aside, scale = None, cell.maximum or math.inf
    if number in ("answered", "cut"):
        figure, scale = figures.percent(value), 1
    elif number == "change":
        # A change of a quarter of the scale is as alarming as any.
        figure, scale = figures.signed(value), scale / 4
    else:
        figure = figures.score(value)
        if reported != recounted and number == "reported" and cell.recounted is not None:
            aside = f"recount {recounted}"
        elif reported != recounted and number == "recounted" and cell.reported is not None:
            aside = f"reported {reported}"
    heat = max(-1, min((value or 0) / scale, 1))
    return Tile(figure, aside, round(heat, 2), flag_of(count, cell))


def default_number(count: Count) -> Number:
    """The harness's own number until an amendment asks for Retally's."""
    order: list[Number] = ["reported", "recounted"]
    if count.basis.rules.get("rule") or count.basis.changed_tasks:
        order.reverse()
    for number in order:
        if any(NUMBERS[number][1](cell) is not None for cell in count.cells):
            return number
    return "answered"


def lay_out(
    cells: Sequence[Cell],
    rows: Dimension | None = None,
    columns: Dimension | None = None,
    matching: str = "",
) -> Grid:
    """`matching` keeps the cells whose names hold every one of its words."""
    varies = {
        dimension: len({getattr(cell, dimension) for cell in cells}) > 1
        for dimension in ("model", "task", "variant")
    }
    rows, columns = _axes(cells, varies, rows, columns)
    (third,) = varies.keys() - {rows, columns}
    # What is left stands with the task, which variants and scorers belong to.
    task_in_rows = rows == "task"
    third_in_rows = third == "model" or task_in_rows
    scorers = defaultdict(set)
    for cell in cells:
        scorers[cell.task].add(cell.scorer)

    words = matching.casefold().split()
    places = defaultdict(list)
    for cell in cells:
        names = f"{cell.model} {cell.task} {cell.variant} {cell.scorer}".casefold()
        if not all(word in names for word in words):
            continue
        details: dict[bool, list[str]] = {True: [], False: []}
        if varies[third]:
            details[third_in_rows].append(getattr(cell, third))
        if len(scorers[cell.task]) > 1:
            details[task_in_rows].append(cell.scorer)
        row = Label(getattr(cell, rows), tuple(filter(None, details[True])))
        column = Label(getattr(cell, columns), tuple(filter(None, details[False])))
        places[row, column].append(cell)
    return Grid(
        rows,
        columns,
        _in_order({row for row, _ in places}),
        _in_order({column for _, column in places}),
        dict(places),
    )


def _axes(
    cells: Sequence[Cell],
    varies: dict[str, bool],
    rows: Dimension | None,
    columns: Dimension | None,
) -> tuple[Dimension, Dimension]:
    if rows is None and columns is None:
        # Many tasks and few models read better down the page.
        tasks, models = len({c.task for c in cells}), len({c.model for c in cells})
        if tasks > max(6, models):
            return "task", "model"
    rows = rows or ("task" if columns == "model" else "model")
    if columns is None or columns == rows:
        others: list[Dimension] = [d for d in ("task", "model", "variant") if d != rows]
        columns = next((other for other in others if varies[other]), others[0])
    return rows, columns


def _in_order(labels: Iterable[Label]) -> list[Label]:
    """Alphabetical, with 7B before 70B before 405B."""

    def natural(name: str) -> list[tuple[int, str]]:
        pieces = re.split(r"([0-9]+)", name.casefold())
        return [(len(piece) if odd % 2 else 0, piece) for odd, piece in enumerate(pieces)]

    return sorted(labels, key=lambda label: (natural(label.name), label))


def flag_of(count: Count, cell: Cell) -> Flag | None:
    """The cell's worst finding. Without one, a score at either end or many unread outputs."""
    if findings := count.findings_of(cell):
        worst = findings[0]
        return Flag(worst.severity, FINDING_KINDS[worst.kind], worst.message)
    unanswered = sum(cell.statuses.values()) - cell.statuses.get("answered", 0)
    if unanswered >= MANY_UNREAD * cell.n:
        message = f"{unanswered:,} of {cell.n:,} outputs gave no valid answer."
        return Flag("low", "Many unread", message)
    if (cell.unread or 0) >= MANY_UNREAD * cell.n:
        message = f"The harness read no answer in {cell.unread:,} of {cell.n:,} outputs."
        return Flag("low", "Parser failures", message)
    score = cell.recounted if cell.reported is None else cell.reported
    if score is not None and score in (0, cell.maximum):
        end = "0%" if score == 0 else "100%"
        return Flag("low", f"At {end}", f"The cell is at {end}, on {cell.n:,} outputs.")
    return None
