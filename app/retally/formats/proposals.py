"""What the set-up screen shows: a spec to start from, and what else could be picked."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct

from retally.errors import InputError
from retally.formats.archives import Files, PassedOver, Source, Unpacked, unpack
from retally.formats.credentials import without_secrets
from retally.formats.glimpses import TaskSeen, glimpse
from retally.formats.homemade.columns import ABSENT, dig, is_missing, plain
from retally.formats.homemade.groups import Group, sort_tables
from retally.formats.homemade.starter import source_of
from retally.formats.inventory import Inventory, spec_text
from retally.formats.materials import (
    ReferenceFiles,
    ReferenceRows,
    SchemaFile,
    reference_files,
    reference_rows,
    schema_files,
)
from retally.formats.parts import Part
from retally.formats.records import as_text
from retally.formats.spec import SourceSpec, Spec, UnclearMappingError
from retally.formats.surveying import check_mappings
from retally.limits import Limits

_SECRET = re.compile(
    r"(?:^|_)(?:api_?key|secret|password|authorization|credentials?|\w*_token$)|^token$"
)
"""Narrower than for slices, since any other column must stay there to be picked."""
_SHOWN_ROWS = 5
_SHOWN_COLUMNS = 150
_SHOWN_CHARACTERS = 300
_SHOWN_PATHS = 200
_SHOWN_GROUPS = 30


class FileGroup(Struct):
    """Home-made files of one shape."""

    source: SourceSpec
    """The files' glob and the proposed mapping."""
    included: bool
    """Whether `source` is in the proposed spec."""
    wanted: bool
    """Whether a spec names these files, even if no column is their output yet."""
    count: int
    paths: list[str]
    """The first few."""
    columns: list[str]
    """Nested ones by their dotted paths."""
    rows: list[list[str | None]]
    """Real rows, in the order of `columns`, with long cells cut short."""
    roles: dict[str, str]
    """The field that each mapped column holds, or `slice`."""
    doubts: list[str]
    options: dict[str, list[str]]
    """For each field in doubt, the columns that it could be."""


class Recognised(Struct):
    """The files of one harness or provider format, which need no mapping."""

    format: str
    count: int
    paths: list[str]


class Proposal(Struct):
    spec: Spec
    """The spec in force, with a source for each group of results that it does not name."""
    spec_file: str | None
    """The text of the spec that is among the files, unless another was given."""
    problem: str | None
    """Why the given spec cannot be used as it is. Doubts are with their groups."""
    groups: list[FileGroup]
    recognised: list[Recognised]
    tasks: list[TaskSeen]
    whole: bool
    """Whether `tasks` covers every output, and not just the first of some files."""
    schemas: list[SchemaFile]
    reference_files: list[ReferenceFiles]
    reference_tables: list[ReferenceRows]
    passed_over: list[PassedOver]
    """The first few hundred."""


def propose(sources: Sequence[Source], spec: Spec | None, limits: Limits) -> Proposal:
    """Look at an upload without importing it. A doubt or a faulty spec is reported, not raised."""
    with unpack(sources, limits) as unpacked:
        inventory, problem = _take_stock(unpacked, sources, spec)
        readable = inventory.readable()
        parts: list[Part] = []
        try:
            parts = inventory.parts(readable)
        except InputError as error:
            problem = problem or str(error)
        seen = glimpse(parts, inventory, limits)
        read = [path for part in parts for path in part.files]
        spare = inventory.files.without(read)
        groups = [*inventory.groups, *_unnamed_groups(inventory, spare)]
        groups.sort(key=lambda group: (group not in readable, not group.source.files))
        return Proposal(
            spec=inventory.starter(readable),
            spec_file=None if spec else spec_text(unpacked, sources),
            problem=problem or seen.problem,
            groups=[_describe(g, g in readable, inventory) for g in groups[:_SHOWN_GROUPS]],
            recognised=_recognised(inventory.harness_parts),
            tasks=seen.tasks,
            whole=seen.whole,
            schemas=schema_files(spare),
            reference_files=reference_files(spare, seen.items),
            reference_tables=reference_rows(spare, seen.items, inventory.tasks.files),
            passed_over=inventory.unread(read)[:_SHOWN_PATHS],
        )


def _take_stock(
    unpacked: Unpacked, sources: Sequence[Source], spec: Spec | None
) -> tuple[Inventory, str | None]:
    """Under as much of the spec as can be used, with the reason why the rest cannot."""
    problem = None
    for usable in (spec, Spec(sources=spec.sources)) if spec and spec.tasks else (spec,):
        inventory = None
        try:
            inventory = Inventory(unpacked, sources, usable)
            with suppress(UnclearMappingError):
                check_mappings(inventory, inventory.readable())
            return inventory, problem
        except InputError as error:
            problem = problem or str(error)
        # Files that lack only a column of outputs are shown as the spec has them, to pick one.
        if inventory and inventory.groups and not any(group.fault for group in inventory.groups):
            return inventory, problem
    return Inventory(unpacked, sources, Spec()), problem


def _unnamed_groups(inventory: Inventory, spare: Files) -> list[Group]:
    """Tables that a spec's sources leave out, so that they can be taken in again."""
    if not (inventory.spec and inventory.spec.sources):
        return []
    known = [table.member.path for group in inventory.groups for table in group.tables]
    try:
        return sort_tables(spare.without([*known, *inventory.tasks.files]), SourceSpec()).groups
    except InputError:
        return []


def _describe(group: Group, included: bool, inventory: Inventory) -> FileGroup:
    used = group.mapping.used()
    names = [
        name
        for name, values in group.columns.values.items()
        if name in used or not (values and all(_holds_secret(name, value) for value in values))
    ]
    shown = {*sorted(names, key=lambda name: name.count("."))[:_SHOWN_COLUMNS], *used}
    columns = [name for name in names if name in shown]
    paths = list(dict.fromkeys(table.member.path for table in group.tables))
    is_shared = (
        bool(group.source.files) and sum(g.source is group.source for g in inventory.groups) > 1
    )
    return FileGroup(
        source=group.source if is_shared else source_of(group, inventory.locator),
        included=included,
        wanted=bool(group.source.files) and not included and not is_shared,
        count=len(paths),
        paths=paths[:_SHOWN_ROWS],
        columns=columns,
        rows=[[_cell(n, dig(row, n)) for n in columns] for row in group.sample[:_SHOWN_ROWS]],
        roles=group.mapping.roles(),
        doubts=group.mapping.doubts,
        options=group.mapping.options,
    )


def _holds_secret(name: str, value: Any) -> bool:
    if isinstance(value, dict):
        return any(_holds_secret(str(key), inner) for key, inner in value.items())
    if isinstance(value, list):
        return any(_holds_secret(name, entry) for entry in value)
    return isinstance(value, str) and not value.isdecimal() and bool(_SECRET.search(plain(name)))


def _cell(name: str, value: Any) -> str | None:
    if value is ABSENT or is_missing(value) or _holds_secret(name, value):
        return None
    # A key that the cut would split has to be seen whole to be known.
    text = without_secrets(as_text(value)[: _SHOWN_CHARACTERS * 2])
    text = text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}…"
    return text.encode("utf-8", "replace").decode()


def _recognised(parts: list[Part]) -> list[Recognised]:
    paths: dict[str, list[str]] = {}
    for part in parts:
        paths.setdefault(part.format, []).extend(part.files)
    return [Recognised(name, len(some), some[:_SHOWN_ROWS]) for name, some in paths.items()]
