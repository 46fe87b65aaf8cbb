"""From an upload to parts that can be read, with an account of every file."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from retally.errors import InputError
from retally.formats import documents, harnesses, replies
from retally.formats.archives import Files, Member, PassedOver, Source, Unpacked, unpack
from retally.formats.finishing import Finisher
from retally.formats.homemade.groups import Group, sort_tables
from retally.formats.homemade.runs import Captured, parts_of, sheets_of
from retally.formats.homemade.starter import source_of
from retally.formats.homemade.vocabulary import candidates, rank
from retally.formats.parts import Part
from retally.formats.patterns import Locator, bases_of
from retally.formats.pictures import Album, media_type_of
from retally.formats.references import not_found
from retally.formats.spec import SourceSpec, Spec, UnclearMappingError
from retally.formats.tasks import Tasks
from retally.limits import Limits

SPEC_NAME = "retally.toml"
_SPEC_TABLE = re.compile(rb"(?m)^\s*\[\[?\s*(?:source|task)\s*[\].]")
_REASONS = {
    (".pkl", ".pickle", ".pt", ".pth", ".joblib", ".npy", ".bin"): (
        "A pickle or binary dump, which is never opened."
    ),
    (".py", ".sh", ".js", ".ipynb", ".r"): "Code, which is never run.",
    (
        ".md",
        ".rst",
        ".txt",
        ".pdf",
        ".html",
        ".docx",
        ".log",
    ): "A document, not a table of outputs.",
    (".yaml", ".yml", ".toml", ".ini", ".cfg"): "Settings, not outputs.",
    (
        ".xls",
        ".xlsb",
        ".ods",
        ".numbers",
    ): "This kind of workbook is not read. Save it as xlsx or CSV.",
    (".7z", ".rar"): "This kind of archive is not read. Pack it as zip or tar.",
}


@dataclass(frozen=True, slots=True)
class Survey:
    parts: list[Part]
    passed_over: list[PassedOver]
    spec: Spec | None
    files: Files
    check_tasks: Callable[[Iterable[str]], None]
    """Call with the task of every run once all parts are read: it refuses a spec's unused task."""


class Inventory:
    """All that can be told of an upload before its outputs are read, doubts included."""

    def __init__(self, unpacked: Unpacked, sources: Sequence[Source], spec: Spec | None) -> None:
        self.files = files = unpacked.files
        self.passed_over = list(unpacked.passed_over)
        bases = bases_of(files, unpacked.roots)
        spec_files = _spec_files(files, bases, sources)
        self.spec = spec or _read_spec(spec_files)
        if len(spec_files) == 1 and not spec:
            bases = sorted(bases, key=lambda base: base != f"{spec_files[0].folder}/")
        self.locator = Locator(files, bases)
        in_force = self.spec or Spec()
        self.tasks = Tasks(in_force, self.locator)
        self.groups: list[Group] = []
        self.harness_parts: list[Part] = []
        self.captured: Captured = {}
        self.faults: dict[str, InputError] = {}
        self.used = self.tasks.files | (set() if spec else {member.path for member in spec_files})

        left = files.without(member.path for member in spec_files)
        for source in in_force.sources:
            if source.files:
                left = left.without(self._claim(source, left))
        for find in (*harnesses.FINDERS, *replies.FINDERS):
            parts = list(find(left))
            self.harness_parts += parts
            left = left.without(path for part in parts for path in part.files)
        left = left.without(self.tasks.files)
        general = [source for source in in_force.sources if not source.files]
        for source in general or ([] if in_force.sources else [SourceSpec()]):
            sorting = sort_tables(left, source)
            self.faults |= sorting.faults
            self.groups += sorting.groups
            read = [group for group in sorting.groups if group.has_output]
            left = left.without(table.member.path for group in read for table in group.tables)

    def _claim(self, source: SourceSpec, left: Files) -> list[str]:
        matched: Captured = {}
        for pattern in source.patterns:
            if not (found := self.locator.glob(pattern)):
                raise not_found(self.locator, pattern, "`files`")
            matched |= found
        members = [left[p] for p in matched if p in left and p not in self.tasks.files]
        groups = sort_tables(members, source).groups
        self.groups += groups
        self.captured = matched | self.captured
        # Another source may name the workbook's other sheets.
        claimed = [] if source.sheet or source.rows else groups
        self.used.update(
            table.member.path for group in groups for table in group.tables if group.has_output
        )
        return [table.member.path for group in claimed for table in group.tables]

    def readable(self) -> list[Group]:
        """The groups to import. Beside clear results, a doubtful table must look like a run."""
        groups = [group for group in self.groups if group.has_output]
        if self.harness_parts or any(not group.mapping.doubts for group in groups):
            return [group for group in groups if _must_be_read(group)]
        return groups

    def parts(self, groups: list[Group]) -> list[Part]:
        sheets = sheets_of(groups, self.captured, self.spec or Spec())
        return [*self.harness_parts, *parts_of(sheets)]

    def unread(self, read: Iterable[str]) -> list[PassedOver]:
        shapes = {table.member.path: group for group in self.groups for table in group.tables}
        unread = self.files.without([*read, *self.used])
        found = [PassedOver(m.path, self._reason(m, shapes.get(m.path))) for m in unread]
        return sorted(self.passed_over + found, key=lambda entry: entry.path)

    def _reason(self, member: Member, group: Group | None) -> str:
        if fault := self.faults.get(member.path) or (group and group.fault):
            return str(fault).removeprefix(member.path).lstrip(",: ")
        if group and group.mapping.doubts:
            return f"It may be a set of questions. {group.mapping.doubts[0]} A spec can say."
        if group:
            return f"No column holds outputs, among: {', '.join(list(group.columns.top)[:12])}."
        if not member.head.strip():
            return "Empty."
        if member.head.startswith(b"version https://git-lfs"):
            return "A Git LFS pointer, not the file. Fetch it with `git lfs pull`."
        if media_type_of(member.head):
            return "An image. It is shown with any output that names it."
        known = (reason for suffixes, reason in _REASONS.items() if member.suffix in suffixes)
        unnamed = self.spec and self.spec.sources
        return next(
            known, "The spec does not name it." if unnamed else "It holds no rows of outputs."
        )


def _must_be_read(group: Group) -> bool:
    mapping = group.mapping
    if "output" not in mapping.options or group.speaks_of_a_run or group.source.files:
        return True
    return all(rank("output", name) is not None for name in mapping.options["output"])


def _spec_files(files: Files, bases: list[str], sources: Sequence[Source]) -> list[Member]:
    """Those uploaded beside the data, under any name, or else those at an archive's root."""
    loose = [files.get(source.name) for source in sources if source.name.lower().endswith(".toml")]
    beside = [
        m for m in loose if m and "/" not in m.path and _SPEC_TABLE.search(documents.opening(m))
    ]
    inside = [member for base in bases if (member := files.get(base + SPEC_NAME))]
    nearest_root = [m for m in inside if m.path.count("/") == inside[0].path.count("/")]
    return beside or nearest_root


def _read_spec(members: list[Member]) -> Spec | None:
    specs = []
    for member in members:
        if member.size > member.limits.max_output_bytes:
            raise member.limits.refusal("max_output_bytes", member.path)
        try:
            specs.append(Spec.from_toml(member.read().decode(), member.path))
        except UnicodeDecodeError as error:
            raise documents.not_utf8(member.path) from error
    if any(spec != specs[0] for spec in specs):
        paths = " and ".join(member.path for member in members)
        raise InputError(
            f"{paths} are different specs. Upload each with its own files, or merge them."
        )
    return specs[0] if specs else None


@contextmanager
def survey(sources: Sequence[Source], spec: Spec | None, limits: Limits) -> Iterator[Survey]:
    """The parts of an upload, in the same order every time. They can be read inside the block."""
    with unpack(sources, limits) as unpacked:
        inventory = Inventory(unpacked, sources, spec)
        groups = inventory.readable()
        check_mappings(inventory, groups)
        parts = inventory.parts(groups)
        passed_over = inventory.unread(path for part in parts for path in part.files)
        if not parts:
            raise next(iter(inventory.faults.values()), None) or _nothing_usable(passed_over)
        finisher = Finisher(inventory.tasks, Album(inventory.locator), limits)
        finished = [finisher.finish(part) for part in parts]
        yield Survey(
            finished, passed_over, inventory.spec, inventory.files, inventory.tasks.check_used
        )


def check_mappings(inventory: Inventory, groups: list[Group]) -> None:
    for source in inventory.spec.sources if inventory.spec else ():
        own = [group for group in inventory.groups if group.source is source]
        fitting = any(group.has_output for group in own)
        for group in own:
            output = source.fields.output
            # A glob may also catch a summary, which has no outputs. A file with outputs must fit.
            holds_outputs = bool(output and group.columns.find(output)) or (
                source.files and candidates("output", group.columns)
            )
            if group.fault and (holds_outputs or not fitting):
                raise group.fault
        if source.files and not fitting:
            raise InputError(
                f"No rows of outputs were found in {', '.join(source.patterns)}. Check `sheet` and "
                "`rows`, and give the output's column under [source.fields]."
            )
    if unclear := [group for group in groups if group.mapping.doubts]:
        doubts = [f"{g.tables[0].path}: {' '.join(g.mapping.doubts)}" for g in unclear[:5]]
        sources = [source_of(group, inventory.locator) for group in groups]
        starter = Spec(sources=sources, tasks=inventory.spec.tasks if inventory.spec else [])
        raise UnclearMappingError(f"{' '.join(doubts)} Say so in a spec.", starter)


def _nothing_usable(passed_over: list[PassedOver]) -> InputError:
    counts = Counter(entry.reason for entry in passed_over)
    first = {entry.reason: entry.path for entry in reversed(passed_over)}
    seen = [
        f"{first[reason]}{f' and {count - 1:,} more' if count > 1 else ''}: {reason}"
        for reason, count in counts.most_common(6)
    ]
    return InputError(
        f"No model outputs were found. {' '.join(seen) or 'The upload holds no files.'} Upload a "
        "harness's logs with their samples, or a table with an `output` column, or name that "
        "column in a spec."
    )
