"""Everything that the set-up screen shows, at first and after each change."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import structs

from retally.audits.setup import form as forms
from retally.audits.setup.form import Form
from retally.audits.setup.kept import Kept
from retally.audits.setup.looking import Look, Preview, first_look, look, preview
from retally.errors import InputError
from retally.formats import Proposal, Spec
from retally.formats.glimpses import TaskSeen
from retally.formats.proposals import FileGroup
from retally.formats.spec import ReferenceTable, TaskSpec
from retally.store.audits import Upload


@dataclass(frozen=True)
class Screen:
    proposal: Proposal
    problem: str | None
    blocks: bool
    """Whether the problem is certain. In the first rows alone, references may just be missing."""
    shown: str
    """The spec that the controls stand for, as TOML."""
    typed: str
    """The same, unless what was typed cannot be used."""
    sources_as_typed: bool
    """The spec's sources do not fit the files, so the columns shown are only a guess."""
    editing: str
    """The task whose settings are shown. Empty for every task, and for one without a name."""
    entry: TaskSpec
    seen: TaskSeen | None
    preview: Preview | None
    doubted: dict[str, FileGroup]
    """The groups that stopped the import, by their first path."""

    @property
    def usable(self) -> bool:
        return self.typed == self.shown

    @property
    def outputs(self) -> int:
        return sum(run.outputs for task in self.proposal.tasks for run in task.runs)


def first_screen(kept: Kept, task: str | None = None) -> Screen:
    found = first_look(kept)
    return _screen(kept, found, None, task, typed=found.unusable)


def next_screen(kept: Kept, form: Form) -> Screen:
    """A pick or a text that cannot be used is reported beside the spec as it stood."""
    task = forms.one(form, "task") if "task" in form else None
    try:
        text = forms.spec_text(form)
        spec = Spec.from_toml(text, "The spec")
    except InputError as error:
        shown = forms.one(form, "shown")
        found = look(kept, Spec.from_toml(shown, "The spec"))
        found.problem = str(error)
        return _screen(kept, found, shown, task, typed=forms.one(form, "toml"))
    found = look(kept, spec)
    if fresh := [one for one in kept.added if str(one.id) in form.get("fresh", ())]:
        found = look(kept, _using(fresh, found, _editing(found, task)))
    return _screen(kept, found, text if found.spec == spec else None, task)


def _editing(found: Look, asked: str | None) -> str:
    tasks = found.proposal.tasks
    names = [task.name for task in tasks]
    if asked is not None and len(names) > 1 and asked in ("", *names):
        return asked
    return min(tasks, key=lambda task: task.contract.metric is not None).name if tasks else ""


def _using(fresh: Sequence[Upload], found: Look, editing: str) -> Spec:
    """A file that was just added is meant as the task's schema or its references."""
    entry = structs.replace(forms.entry_for(found.spec, editing), name=editing or None)
    schemas = {schema.path for schema in found.proposal.schemas}
    tables = {rows.table.file: rows.table for rows in reversed(found.proposal.reference_tables)}
    for upload in fresh:
        if upload.name in schemas:
            kept = (
                entry
                if entry.kind == "json"
                else TaskSpec(
                    name=entry.name, reference=entry.reference, references=entry.references
                )
            )
            entry = structs.replace(kept, kind="json", schema=upload.name)
        elif not upload.name.endswith(".zip"):
            table = tables.get(upload.name, ReferenceTable(file=upload.name))
            entry = structs.replace(entry, references=table, reference=None, reference_field=None)
    names = {upload.name for upload in fresh}
    sources = [source for source in found.spec.sources if not names & {*source.patterns}]
    return Spec(
        sources=sources, tasks=[*(t for t in found.spec.tasks if t.name != entry.name), entry]
    )


def _screen(
    kept: Kept, found: Look, text: str | None, task: str | None, typed: str | None = None
) -> Screen:
    proposal, editing = found.proposal, _editing(found, task)
    seen = next((one for one in proposal.tasks if one.name == editing), None)
    seen = seen or next(iter(proposal.tasks), None)
    shown = found.spec.to_toml() if text is None else text
    first = first_look(Kept(kept.access, kept.job, kept.own, [])).proposal
    return Screen(
        proposal=proposal,
        problem=found.problem,
        blocks=bool(found.problem) and (proposal.whole or typed is not None),
        shown=shown,
        typed=shown if typed is None else typed,
        sources_as_typed=found.spec.sources != proposal.spec.sources
        and not any(g.wanted for g in proposal.groups),
        editing=editing,
        entry=forms.entry_for(found.spec, editing),
        seen=seen,
        preview=preview(found.spec, seen) if seen else None,
        doubted={group.paths[0]: group for group in first.groups if group.doubts},
    )
