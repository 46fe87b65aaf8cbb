"""References that lie apart from the outputs: a file for each item, or a table joined by item."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from retally.errors import InputError
from retally.formats import documents
from retally.formats.archives import Member
from retally.formats.homemade import cells
from retally.formats.homemade.columns import ABSENT, Columns, dig, leaves
from retally.formats.homemade.groups import having, tables_in
from retally.formats.homemade.guessing import guess
from retally.formats.homemade.mapping import Mapping
from retally.formats.homemade.rows import Layout
from retally.formats.homemade.vocabulary import rank
from retally.formats.patterns import Locator
from retally.formats.records import first_rows, is_json
from retally.formats.spec import Fields, ReferenceTable, SourceSpec, TaskSpec, nearest
from retally.formats.tables import Row, Table

Lookup = Callable[[str, str], dict[str, Any] | None]
"""From task and item to what is known of the item, by the fields of Output."""

_JOINED = ("item", "reference", "choices", "prompt", "images")


def required(locator: Locator, path: str, role: str) -> Member:
    if member := locator.get(path):
        return member
    raise not_found(locator, path, role)


def not_found(locator: Locator, path: str, role: str) -> InputError:
    paths = [locator.relative(m.path) for m, _ in zip(locator.files, range(2000), strict=False)]
    return InputError(
        f"The spec gives `{path}` as {role}, and the upload holds no such file. "
        f"{nearest(path, paths)}"
    )


def lookup_of(task: TaskSpec, locator: Locator) -> Lookup | None:
    if task.reference:
        return _files_lookup(task.reference, task.reference_field, locator)
    if task.references:
        rows = read_table(task.references, locator)
        return lambda _, item: rows.get(item)
    return None


def _files_lookup(pattern: str, field: str | None, locator: Locator) -> Lookup:
    @lru_cache(maxsize=1024)
    def lookup(task: str, item: str) -> dict[str, Any] | None:
        member = locator.get(pattern.replace("{task}", task).replace("{item}", item))
        return {"reference": _reference_in(member, field)} if member else None

    return lookup


def _reference_in(member: Member, field: str | None) -> Any:
    if member.size > member.limits.max_output_bytes:
        raise member.limits.refusal("max_output_bytes", f"The reference {member.path}")
    if not is_json(member):
        try:
            return member.read().decode("utf-8-sig").strip()
        except UnicodeDecodeError as error:
            raise documents.not_utf8(member.path) from error
    document = documents.load(member)
    if not field:
        return document
    if (value := dig(document, field)) is ABSENT:
        known = document if isinstance(document, dict) else ()
        raise InputError(f"{member.path} has no field `{field}`. {nearest(field, known)}")
    return value


def _may_hold_reference(row: Row) -> bool:
    return any("." not in name and rank("reference", name) is not None for name, _ in leaves(row))


def reference_tables(member: Member, given: ReferenceTable) -> list[Table]:
    wanted = having(given.reference) if given.reference else _may_hold_reference
    tables = tables_in(member, wanted, given.rows, named=True)
    return [table for table in tables if given.sheet in (None, table.sheet)]


def reference_mapping(columns: Columns, given: ReferenceTable, where: str) -> Mapping:
    stated = {role: getattr(given, role, None) for role in _JOINED}
    fields = Fields(**dict.fromkeys(Fields.__struct_fields__, "") | stated)
    return guess(columns, SourceSpec(fields=fields, slices=given.slices), where)


def is_answer_key(document: Row) -> bool:
    """Whether an object maps each item straight to its reference."""
    return len(document) > 1 and not any(
        rank(role, name) is not None for name in document for role in ("item", "reference")
    )


def read_table(given: ReferenceTable, locator: Locator) -> dict[str, dict[str, Any]]:
    member = required(locator, given.file, "the table of references")
    tables = reference_tables(member, given)
    if not tables:
        raise InputError(
            f"{member.path} holds no such table of references. Check `file` and `sheet`."
        )
    known: dict[str, dict[str, Any]] = {}
    for table in tables:
        sample = first_rows(table, 200)
        if table.single and not given.reference and is_answer_key(sample[0]):
            return {
                item: {"reference": cells.answer(v)}
                for item, v in sample[0].items()
                if v is not None
            }
        columns = Columns(sample, table.columns)
        mapping = reference_mapping(columns, given, table.path)
        for role in ("item", "reference"):
            if role not in mapping.fields:
                raise InputError(
                    f"{table.path}: it is not clear which column is the {role}. Give `{role}` "
                    f"under [task.references]. {nearest(role, columns)}"
                )
        _add_rows(known, table, Layout(mapping.fields, mapping, columns))
    return known


def _add_rows(known: dict[str, dict[str, Any]], table: Table, layout: Layout) -> None:
    for number, row in table.rows():
        if not isinstance(row, dict):
            continue
        where = f"{table.path}, {table.unit} {number}"
        values = layout.values(layout.spread(row), where)
        if (item := values.pop("item", None)) is None:
            continue
        if known.setdefault(item, values).get("reference") != values.get("reference"):
            raise InputError(
                f"{where}: the item {item!r} comes again with another reference. Keep one row for "
                "each item, or give the column that tells items apart as `item`."
            )
