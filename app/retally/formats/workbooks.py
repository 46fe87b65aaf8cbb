"""The cells of xlsx workbooks. Formulas are never run: a cell is the value saved with it."""

import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from datetime import date, time, timedelta
from typing import TYPE_CHECKING, Any

from retally.formats.archives import Member
from retally.formats.documents import DOCUMENT_FACTOR, too_long
from retally.formats.unpacking import damaged

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

_BYTES_A_CELL = 32
_COLUMN = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)\d""")
_ROW = re.compile(rb"""\sr\s*=\s*["'][A-Za-z]*(\d{1,12})""")
_SHARED_USE = re.compile(rb"""\st=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,12})<""")
_SHARED_END = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>")


def is_workbook(member: Member) -> bool:
    return member.head.startswith(b"PK") and "xl/workbook.xml" in member.unzip()


def sheet_names(member: Member) -> list[str]:
    from python_calamine import SheetTypeEnum

    _check_size(member)
    with _opened(member) as book:
        return [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]


def sheet_rows(member: Member, name: str) -> Generator[tuple[int, list[Any]], None, None]:
    with _opened(member) as book:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        if sheet.start is None:
            return
        # A cell merged down a column holds for each of its rows.
        merged: dict[int, list[tuple[int, int]]] = {}
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
            merged.setdefault(top, []).append((left - sheet.start[1], bottom))
        carried: dict[int, tuple[Any, int]] = {}
        for index, cells in enumerate(sheet.iter_rows()):
            row = [_plain(cell) for cell in cells]
            for column, (value, bottom) in carried.items():
                if index <= bottom:
                    row[column] = value
            for column, bottom in merged.get(index, ()):
                if 0 <= column < len(row):
                    carried[column] = row[column], bottom
            yield index + 1, row


def _plain(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return str(cell) if isinstance(cell, date | time | timedelta) else cell


@contextmanager
def _opened(member: Member) -> Iterator["CalamineWorkbook"]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with (
            member.open(seekable=True) as stream,
            CalamineWorkbook.from_filelike(stream) as book,
        ):
            yield book
    except CalamineError as error:
        raise damaged(member.path, error) from error


def _check_size(member: Member) -> None:
    """calamine holds a sheet as a full grid with a copy of each text, and aborts if it cannot."""
    most = member.limits.max_output_bytes * DOCUMENT_FACTOR
    refusal = too_long(f"{member.path}, in memory", member.limits, DOCUMENT_FACTOR)
    entries = [entry for entry in member.unzip() if not entry.path.startswith("xl/media/")]
    if max(member.size, sum(entry.size for entry in entries)) > most:
        raise refusal
    shared = [
        len(text)
        for entry in entries
        if entry.name.lower() == "sharedstrings.xml"
        for text in _SHARED_END.split(entry.read())
    ]
    for entry in entries:
        xml = entry.read()
        if b"sheetData" not in xml:
            continue
        letters = max(set(_COLUMN.findall(xml)), key=lambda c: (len(c), c.upper()), default=b"A")
        width = sum((c - 64) * 26**place for place, c in enumerate(letters.upper()[::-1][:9]))
        height = max(map(int, set(_ROW.findall(xml))), default=1)
        uses = (int(index) for index in _SHARED_USE.findall(xml))
        texts = sum(shared[index] for index in uses if index < len(shared))
        if width * height * _BYTES_A_CELL + texts > most:
            raise refusal
