"""What the set-up screen shows: a spec to start from, and what else could be picked."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from msgspec import Struct

from retally.errors import InputError
from retally.formats.archives import PassedOver, Source, unpack
from retally.formats.homemade.columns import ABSENT, dig, is_missing, plain
from retally.formats.homemade.groups import Group
from retally.formats.homemade.starter import source_of
from retally.formats.homemade.vocabulary import SECRET
from retally.formats.inference import infer_contract
from retally.formats.inventory import Inventory
from retally.formats.materials import (
    ReferenceFiles,
    ReferenceRows,
    SchemaFile,
    reference_files,
    reference_rows,
    schema_files,
)
from retally.formats.parts import Draft, Part
from retally.formats.records import as_text
from retally.formats.spec import SourceSpec, Spec, UnclearMappingError
from retally.formats.surveying import check_mappings
from retally.limits import Limits
from retally.outputs import Output
from retally.reading import Kind

_SHOWN_ROWS = 5
_SHOWN_COLUMNS = 150
_SHOWN_CHARACTERS = 300
_SHOWN_PATHS = 200
_PEEKED_PARTS = 30
_PEEKED_OUTPUTS = 1000


class FileGroup(Struct):
    """Home-made files of one shape."""

    source: SourceSpec
    """The files' glob and the proposed mapping."""
    included: bool
    """Whether `source` is in the proposed spec."""
    count: int
    paths: list[str]
    """The first few."""
    columns: list[str]
    """Nested ones by their dotted paths."""
    rows: list[list[str | None]]
    """Real rows, in the order of `columns`, with long cells cut short."""
    slices: list[str]
    doubts: list[str]
    options: dict[str, list[str]]
    """For each field in doubt, the columns that it could be."""


class Recognised(Struct):
    """The files of one harness or provider format, which need no mapping."""

    format: str
    count: int
    paths: list[str]


class TaskSeen(Struct):
    """A task as the first outputs show it under the proposed spec."""

    name: str
    kind: Kind
    models: list[str]
    variants: list[str]
    has_references: bool


class Proposal(Struct):
    spec: Spec
    """The spec in force, with a source for each group of results that it does not name."""
    problem: str | None
    """Why the given spec cannot be used as it is. Doubts are with their groups."""
    groups: list[FileGroup]
    recognised: list[Recognised]
    tasks: list[TaskSeen]
    schemas: list[SchemaFile]
    reference_files: list[ReferenceFiles]
    reference_tables: list[ReferenceRows]
    passed_over: list[PassedOver]
    """The first few hundred."""


def propose(sources: Sequence[Source], spec: Spec | None, limits: Limits) -> Proposal:
    """Look at an upload without importing it. A doubt or a faulty spec is reported, not raised."""
    with unpack(sources, limits) as unpacked:
        problem = None
        try:
            inventory = Inventory(unpacked, sources, spec)
            with suppress(UnclearMappingError):
                check_mappings(inventory, inventory.readable())
        except InputError as error:
            problem = str(error)
            inventory = Inventory(unpacked, sources, Spec())
        readable = inventory.readable()
        shown = sorted(inventory.groups, key=lambda group: group not in readable)[:_SHOWN_PATHS]
        parts: list[Part] = []
        runs: dict[Draft, list[Output]] = {}
        try:
            parts = inventory.parts(readable)
            for draft, output in _peek(parts):
                runs.setdefault(draft, []).append(output)
        except InputError as error:
            problem = problem or str(error)
        items = {output.item for outputs in runs.values() for output in outputs}
        read = [path for part in parts for path in part.files]
        spare = inventory.files.without(read)
        return Proposal(
            spec=inventory.starter(readable),
            problem=problem,
            groups=[_describe(group, group in readable, inventory) for group in shown],
            recognised=_recognised(inventory.harness_parts),
            tasks=_tasks(runs, inventory),
            schemas=schema_files(spare),
            reference_files=reference_files(spare, items),
            reference_tables=reference_rows(spare, items),
            passed_over=inventory.unread(read)[:_SHOWN_PATHS],
        )


def _peek(parts: list[Part]) -> Iterator[tuple[Draft, Output]]:
    for part in parts[:: len(parts) // _PEEKED_PARTS + 1]:
        yield from islice(part.read(), _PEEKED_OUTPUTS)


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
    return FileGroup(
        source=source_of(group, inventory.locator),
        included=included,
        count=len(paths),
        paths=paths[:_SHOWN_ROWS],
        columns=columns,
        rows=[[_cell(n, dig(row, n)) for n in columns] for row in group.sample[:_SHOWN_ROWS]],
        slices=group.mapping.slices,
        doubts=group.mapping.doubts,
        options=group.mapping.options,
    )


def _holds_secret(name: str, value: Any) -> bool:
    if isinstance(value, dict):
        return any(_holds_secret(str(key), inner) for key, inner in value.items())
    if isinstance(value, list):
        return any(_holds_secret(name, entry) for entry in value)
    return isinstance(value, str) and not value.isdecimal() and bool(SECRET.search(plain(name)))


def _cell(name: str, value: Any) -> str | None:
    if value is ABSENT or is_missing(value) or _holds_secret(name, value):
        return None
    text = as_text(value)
    text = text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}…"
    return text.encode("utf-8", "replace").decode()


def _recognised(parts: list[Part]) -> list[Recognised]:
    paths: dict[str, list[str]] = {}
    for part in parts:
        paths.setdefault(part.format, []).extend(part.files)
    return [Recognised(name, len(some), some[:_SHOWN_ROWS]) for name, some in paths.items()]


def _tasks(runs: dict[Draft, list[Output]], inventory: Inventory) -> list[TaskSeen]:
    by_name: dict[str, list[Draft]] = {}
    for draft in runs:
        by_name.setdefault(inventory.tasks.name_for(draft.run.task), []).append(draft)
    seen = []
    for name, drafts in by_name.items():
        first, stated = drafts[0], inventory.tasks.of(name)
        contract = first.contract or infer_contract(first.run, runs[first])
        seen.append(
            TaskSeen(
                name=name,
                kind=(stated and stated.kind) or contract.kind,
                models=sorted({draft.run.model for draft in drafts}),
                variants=sorted({draft.run.variant for draft in drafts}),
                has_references=any(o.reference is not None for d in drafts for o in runs[d]),
            )
        )
    return seen
