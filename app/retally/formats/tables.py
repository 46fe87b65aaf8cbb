"""CSV, TSV, workbooks and Parquet as rows by column name."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from retally.errors import InputError
from retally.formats.archives import Member
from retally.formats.documents import RECORD_FACTOR, not_utf8, too_long
from retally.formats.unpacking import damaged
from retally.formats.workbooks import is_workbook, sheet_names, sheet_rows

Row = dict[str, Any]
Rows = Generator[tuple[int, Row], None, None]
_Cells = Generator[tuple[int, Sequence[Any]], None, None]

_DELIMITED = (".csv", ".tsv", ".tab")
_OPENING_ROWS = 40

csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True, slots=True, eq=False)
class Table:
    member: Member
    format: str
    columns: tuple[str, ...]
    """The header. JSON has none."""
    rows: Callable[[], Rows]
    """Each row with its line or row number. An empty cell is None."""
    sheet: str | None = None
    """A workbook's sheet, or the key under which a JSON file holds these rows."""
    single: bool = False
    """The whole file is one row."""

    @property
    def path(self) -> str:
        in_sheet = self.sheet is not None and self.format == "xlsx"
        return f"{self.member.path}, sheet {self.sheet}" if in_sheet else self.member.path

    @property
    def unit(self) -> str:
        return "row" if self.format in ("xlsx", "parquet", "json-columns") else "line"


def tables_of(member: Member, *, any_text: bool = False) -> list[Table]:
    """A file's tables: none if it is not tabular. `any_text` tries CSV whatever the name."""
    head = member.head
    if head.startswith(b"PAR1"):
        return [Table(member, "parquet", _parquet_columns(member), partial(_parquet_rows, member))]
    if is_workbook(member):
        found = [
            _headed(member, "xlsx", partial(sheet_rows, member, name), name)
            for name in sheet_names(member)
        ]
    elif member.suffix in (".parquet", ".xlsx") and not head.startswith(b"version https://git-lfs"):
        raise damaged(member.path, f"it does not begin as a {member.suffix} file does")
    elif member.suffix in _DELIMITED or any_text:
        text = head.decode(json.detect_encoding(head), "replace")
        delimiter = _delimiter_of(text, member.suffix)
        cells = partial(_delimited_rows, member, delimiter)
        found = [_headed(member, "tsv" if delimiter == "\t" else "csv", cells)]
    else:
        found = []
    return [table for table in found if table]


def _delimiter_of(text: str, suffix: str) -> str:
    """The one that gives the most rows of one width. Prose holds commas, but not evenly."""
    if stated := re.match(r'"?sep=(.)', text):
        return stated[1]

    def evenness(delimiter: str) -> tuple[float, int]:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
        widths = [len(row) for row in islice(filter(any, reader), _OPENING_ROWS)]
        # The header is one of the first rows, and no row is wider.
        widest = max(widths[:8], default=0)
        if widest < 2 or (widths[0] < widest and widths.count(widest) < 2):
            return 0.0, 0
        return widths.count(widest) / len(widths), widest

    return max(",;\t|" if suffix == ".csv" else "\t,;|", key=evenness)


def _delimited_rows(member: Member, delimiter: str, errors: str = "surrogatepass") -> _Cells:
    longest = member.limits.max_output_bytes * RECORD_FACTOR
    start, held = 1, 0

    def lines(text: io.TextIOWrapper) -> Iterator[str]:
        nonlocal held
        while line := text.readline(longest + 1):
            if (held := held + len(line)) > longest:
                raise too_long(f"{member.path}, line {start}", member.limits)
            yield line

    encoding = json.detect_encoding(member.head)
    with io.TextIOWrapper(member.open(), encoding, errors, newline="") as text:
        reader = csv.reader(lines(text), delimiter=delimiter, strict=errors != "replace")
        try:
            for cells in reader:
                yield start, cells
                start, held = reader.line_num + 1, 0
        except UnicodeDecodeError as error:
            raise not_utf8(member.path) from error
        except csv.Error as error:
            raise InputError(
                f"{member.path}, line {start}: a quoted cell does not end as it should ({error}). "
                "Double each quote inside a cell; if the file was cut short, copy it again."
            ) from error


def _is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _headed(
    member: Member, format: str, cells: Callable[..., _Cells], sheet: str | None = None
) -> Table | None:
    # Leniently, so that a faulty file can still be told to hold results or not.
    with closing(cells() if format == "xlsx" else cells(errors="replace")) as stream:
        filled = (entry for entry in stream if not all(map(_is_blank, entry[1])))
        opening = list(islice(filled, _OPENING_ROWS))
    if not opening:
        return None
    number, header = _header_of(opening)
    columns = _names_of(header)

    def rows() -> Rows:
        width = len(columns)
        with closing(cells()) as stream:
            for at, row in stream:
                if at <= number or all(map(_is_blank, row)) or row == header:
                    continue
                if len(row) > width and not all(map(_is_blank, row[width:])):
                    raise InputError(
                        f"{table.path}, {table.unit} {at} has {len(row)} cells, and the header "
                        f"has {width}. Put quotes around any cell that holds the separator."
                    )
                values = dict.fromkeys(columns)
                values.update(pair for pair in zip(columns, row, strict=False) if pair[1] != "")
                yield at, values

    table = Table(member, format, columns, rows, sheet)
    return table


def _header_of(opening: list[tuple[int, Sequence[Any]]]) -> tuple[int, Sequence[Any]]:
    """The first row that spans the table. Titles and notes above it are narrower."""
    used = [[at for at, cell in enumerate(row) if not _is_blank(cell)] for _, row in opening]
    counts = Counter(len(places) for places in used)
    usual = max(counts, key=lambda count: (counts[count] * count, count))
    reach = min(places[-1] for places in used if len(places) == usual)
    for entry, places in zip(opening, used, strict=True):
        # An index column has no name, and neither has a column of remarks at the side.
        spans = places[-1] >= reach or len(places) > 2
        if spans and len(places) >= max(usual * 0.6, min(usual, 2)):
            return entry
    return opening[0]


def _names_of(header: Iterable[Any]) -> tuple[str, ...]:
    seen: Counter[str] = Counter()
    names = []
    for place, cell in enumerate(header):
        name = f"Unnamed: {place}" if _is_blank(cell) else " ".join(str(cell).split())
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return tuple(names)


def _parquet_columns(member: Member) -> tuple[str, ...]:
    import pyarrow
    import pyarrow.parquet

    try:
        with member.open(seekable=True) as stream:
            file = pyarrow.parquet.ParquetFile(stream)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            member.charge(sum(max(group.total_byte_size, group.num_rows) for group in groups))
            return tuple(file.schema_arrow.names)
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise damaged(member.path, error) from error


def _batch_size(member: Member, metadata: Any) -> int:
    """Few rows at a time where values may be large: one stored value can fill every row."""
    longest = member.limits.max_output_bytes * RECORD_FACTOR
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    if any(group.total_byte_size > longest * max(group.num_rows, 1) for group in groups):
        raise too_long(f"{member.path}, a row", member.limits)
    largest = max((group.total_byte_size for group in groups), default=0)
    return max(4, min(256, longest // max(largest, 1)))


def _parquet_rows(member: Member) -> Rows:
    import pyarrow
    import pyarrow.parquet

    limits = member.limits
    number = unpacked = 0
    try:
        with member.open(seekable=True) as stream:
            file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            rows_at_once = _batch_size(member, file.metadata)
            for batch in file.iter_batches(batch_size=rows_at_once, use_threads=False):
                if (unpacked := unpacked + batch.nbytes) > limits.max_unpacked_bytes:
                    raise limits.refusal("max_unpacked_bytes", f"{member.path}, unpacked,")
                for row in batch.to_pylist(maps_as_pydicts="strict"):
                    number += 1
                    yield number, row
    except InputError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        raise damaged(member.path, error) from error
