"""Files beside the outputs that could set up a task: schemas and references."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from msgspec import Struct

from retally.errors import InputError
from retally.formats import documents
from retally.formats.archives import Files, Member
from retally.formats.homemade import cells
from retally.formats.homemade.columns import Columns, leaves
from retally.formats.records import first_rows, is_json
from retally.formats.references import is_answer_key, reference_mapping, reference_tables
from retally.formats.spec import ReferenceTable
from retally.formats.tables import Table
from retally.reading import check_schema

_MOST = 30
_SEARCHED_ROWS = 20_000
_SCHEMA_WORD = re.compile(rb'"(?:\$schema|properties|items)"\s*:')
_BOUNDARY = re.compile(r"[/_. -]")


class ListField(Struct):
    """A list of objects, with the fields that semantic-match could take from each."""

    path: str
    text: list[str]
    """The longest first."""
    prose: list[str]
    """Those of `text` that hold sentences."""
    category: list[str]
    """The likeliest first."""


class SchemaFile(Struct):
    path: str
    title: str | None


class ReferenceFiles(Struct):
    pattern: str
    """For a task's `reference`."""
    matched: int
    """How many of the items seen have such a file."""
    items: int
    fields: list[str]


class ReferenceRows(Struct):
    table: ReferenceTable
    """For a task's `references`. Its `reference` is None where no column is named like one."""
    matched: int
    items: int
    columns: list[str]


def schema_files(files: Files) -> list[SchemaFile]:
    found = []
    for member in islice((m for m in files if is_json(m) and _SCHEMA_WORD.search(m.head)), 1000):
        with suppress(InputError):
            schema = documents.load(member) if member.size < 1 << 20 else None
            if isinstance(schema, dict) and schema.keys() & {"$schema", "type", "$ref"}:
                check_schema(schema)
                found.append(SchemaFile(member.path, schema.get("title")))
    return found[:_MOST]


def reference_files(files: Files, items: set[str]) -> list[ReferenceFiles]:
    """Path patterns under which the items have a JSON or text file each."""
    members: dict[str, list[Member]] = {}
    for member in files:
        if member.suffix in (".json", ".txt", ".md"):
            for pattern in _patterns(member.path, items):
                members.setdefault(pattern, []).append(member)
    found = []
    for pattern, some in sorted(members.items(), key=lambda entry: -len(entry[1]))[:_MOST]:
        if len(some) > 1 or len(items) == 1:
            values = []
            for member in some[:_MOST]:
                with suppress(InputError):
                    if is_json(member) and member.size < 1 << 20:
                        values.append(documents.load(member))
            fields = list(Columns([value for value in values if isinstance(value, dict)]))
            found.append(ReferenceFiles(pattern, len(some), len(items), fields))
    return found


def _patterns(path: str, items: set[str]) -> Iterator[str]:
    marks = [-1, *(mark.start() for mark in _BOUNDARY.finditer(path)), len(path)][-40:]
    for at, start in enumerate(marks):
        for end in marks[at + 1 :]:
            if path[start + 1 : end] in items:
                yield f"{path[: start + 1]}{{item}}{path[end:]}"


def reference_rows(files: Files, items: set[str], named: set[str]) -> list[ReferenceRows]:
    """Tables with a column that names the items, and those among the `named` files."""
    found = []
    for member in files:
        with suppress(InputError):
            for table in reference_tables(member, ReferenceTable(file=member.path)):
                if (option := _table_option(table, items)) and (
                    option.matched or member.path in named
                ):
                    found.append(option)
    return sorted(found, key=lambda option: (not option.table.reference, -option.matched))[:_MOST]


def _table_option(table: Table, items: set[str]) -> ReferenceRows | None:
    given = ReferenceTable(file=table.member.path)
    given.sheet, given.rows = (table.sheet, None) if table.format == "xlsx" else (None, table.sheet)
    sample = first_rows(table, 200)
    if table.single:
        if not sample or not is_answer_key(sample[0]):
            return None
        return ReferenceRows(given, len(items & sample[0].keys()), len(items), [])
    columns = Columns(sample, table.columns)
    fields = reference_mapping(columns, given, table.path).fields
    keys = [name for name in columns.top if columns.distinct(name) * 2 > len(sample)]
    shared: dict[str, set[str]] = {name: set() for name in keys}
    for _, row in islice(table.rows(), _SEARCHED_ROWS):
        for name in keys if isinstance(row, dict) else ():
            if (item := cells.item(row.get(name))) in items:
                shared[name].add(item)
    if not keys:
        return None
    given.item = item = max(keys, key=lambda name: (len(shared[name]), name == fields.get("item")))
    given.reference, given.choices = fields.get("reference"), fields.get("choices")
    return ReferenceRows(given, len(shared[item]), len(items), list(columns))


def lists_in(references: list[Any]) -> list[ListField]:
    entries: dict[str, list[dict[str, Any]]] = {}
    for reference in references:
        for path, value in leaves(reference) if isinstance(reference, dict) else ():
            if isinstance(value, list) and ".0." not in path:
                entries.setdefault(path, []).extend(v for v in value if isinstance(v, dict))
    found = []
    for path, _ in Counter(
        {path: len(some) for path, some in entries.items() if some}
    ).most_common():
        columns = Columns(entries[path])
        texts = [n for n in columns.top if any(isinstance(v, str) for v in columns.values[n])]
        kinds = [n for n in texts if columns.distinct(n) * 2 <= len(columns.values[n])]
        kinds.sort(key=lambda name: not re.search(r"(?i)categ|type|kind|class|label", name))
        texts.sort(key=columns.length, reverse=True)
        found.append(ListField(path, texts, list(filter(columns.is_prose, texts)), kinds))
    return found
