"""The set-up form: the options that it offers, and the spec that its picks make."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import msgspec
from msgspec import structs

from retally import codec
from retally.audits.setup.columns import Picked, Shown, sources_from
from retally.contracts import SemanticMetric, default_metric
from retally.errors import InputError
from retally.formats import Proposal, Spec
from retally.formats.glimpses import TaskSeen
from retally.formats.materials import ReferenceFiles, ReferenceRows
from retally.formats.spec import TaskSpec, Values

T = TypeVar("T")

Form = Mapping[str, Sequence[str]]
Option = tuple[str, str]
"""A value and its label."""

KINDS = {
    "choice": "Choice: one or several options",
    "number": "Number",
    "math": "Math: an expression",
    "text": "Text: a short phrase",
    "json": "JSON",
    "free": "Free: nothing to extract",
}
_NUMBERS = {"index_base": int, "absolute_tolerance": float, "relative_tolerance": float}


def one(form: Form, name: str) -> str:
    return form[name][-1].replace("\r\n", "\n") if form.get(name) else ""


def as_value(value: object) -> str:
    """A structure that a control carries, to be sent back as it is."""
    return json.dumps(msgspec.to_builtins(value))


def _sent_back(form: Form, name: str, shape: type[T]) -> T:
    try:
        return codec.decode(one(form, name).encode(), shape)
    except (ValueError, msgspec.MsgspecError, RecursionError) as error:
        raise InputError(f"The form's field {name} cannot be used. Reload the page.") from error


def spec_text(form: Form) -> str:
    """The TOML as it was typed if it was, and otherwise with the picks applied."""
    typed, shown = one(form, "toml"), one(form, "shown")
    if one(form, "action") == "revert":
        return shown
    if typed.strip() != shown.strip():
        return typed
    before = Spec.from_toml(shown, "The spec")
    after = Spec(sources=sources_from(_groups(form)), tasks=_tasks(form, before))
    # While the spec's sources do not fit, the columns are a guess that counts once it is changed.
    guessed = [group.shown.source for group in _groups(form)]
    if "sources_as_typed" in form and after.sources == guessed:
        after.sources = before.sources
    return typed if after == before else after.to_toml()


def _groups(form: Form) -> Iterator[Picked]:
    for group in form.get("use", ()):
        shown, start = _sent_back(form, f"group.{group}", Shown), f"role.{group}."
        roles = {key.removeprefix(start): one(form, key) for key in form if key.startswith(start)}
        given = {
            name: one(form, key).strip() or None
            for name in Values.__struct_fields__
            if (key := f"value.{group}.{name}") in form
        }
        try:
            values = msgspec.convert(
                structs.asdict(shown.source.values) | given, Values, strict=False
            )
        except msgspec.ValidationError as error:
            raise InputError("Give the token cap as a whole number.") from error
        yield Picked(shown, roles, values)


def entry_for(spec: Spec, task: str) -> TaskSpec:
    """The settings that apply to a task, as the form shows them."""
    entry = spec.task_for(task) or TaskSpec()
    return structs.replace(entry, kind=entry.implied_kind)


def _tasks(form: Form, spec: Spec) -> list[TaskSpec]:
    """A task whose settings change gets an entry of its own, unless they are for every task."""
    if "editing" not in form:
        return spec.tasks
    editing = _sent_back(form, "editing", str)
    before = entry_for(spec, editing)
    data = {**_demands(form, before), **_references(form, before)}
    renamed = "name" in form and one(form, "name").strip() != editing
    data["name"] = (one(form, "name").strip() if renamed else editing) or None
    (after,) = Spec.from_dict({"task": data}, "The task").tasks
    if not renamed and structs.replace(after, name=before.name) == before:
        return spec.tasks
    others = [task for task in spec.tasks if task.name not in (editing or None, after.name)]
    return others if after == TaskSpec() else [*others, after]


def _demands(form: Form, before: TaskSpec) -> dict[str, Any]:
    kind, schema = one(form, "kind") or None, one(form, "schema") or None
    if kind != before.kind:
        return {"kind": kind, "schema": schema if kind == "json" else None}
    data: dict[str, Any] = {"kind": "json" if schema else kind, "schema": schema}
    if kind == "choice":
        typed = one(form, "choices").strip()
        same = typed == choices_text(before).strip()
        data["choices"] = before.choices if same else _choices(typed)
        data["multiple"] = True if "multiple" in form else before.multiple and None
    return data | {"metric": _metric(form, before)}


def choices_text(task: TaskSpec) -> str:
    if isinstance(task.choices, dict):
        return "\n".join(f"{label} = {text}" for label, text in task.choices.items())
    return ", ".join(task.choices or ())


def _choices(typed: str) -> list[str] | dict[str, str] | None:
    lines = [line for line in typed.splitlines() if line.strip()]
    if lines and all("=" in line for line in lines):
        return {a.strip(): b.strip() for a, _, b in (line.partition("=") for line in lines)}
    labels = lines if len(lines) > 1 else re.split(r"[,;]", typed)
    return [label.strip() for label in labels if label.strip()] or None


def _number(form: Form, name: str, shape: type[float]) -> float:
    try:
        return shape(one(form, name))
    except ValueError as error:
        raise InputError(f"Give the {name.replace('_', ' ')} as a number.") from error


def _metric(form: Form, before: TaskSpec) -> dict[str, Any] | None:
    picked = one(form, "metric")
    if picked != metric_value(before):
        return _sent_back(form, "metric", dict[str, Any]) if picked else None
    if isinstance(before.metric, SemanticMetric):
        if not (ticked := form.get("text")):
            raise InputError("Tick at least one field whose text is to be compared.")
        return {
            "name": "semantic-match",
            "list": before.metric.list,
            "text": before.metric.text if {*ticked} == {*before.metric.text} else list(ticked),
            "category": one(form, "category") or None,
            "model": one(form, "model").strip() or before.metric.model,
            "threshold": _number(form, "threshold", float),
        }
    given: dict[str, Any] = {n: _number(form, n, t) for n, t in _NUMBERS.items() if one(form, n)}
    if field := one(form, "field").strip():
        given["field"] = field
    is_default = before.kind and before.metric == default_metric(before.kind)
    return {"name": before.kind, **given} if given or (is_default and before.metric) else None


def name_options(blank: str, names: Iterable[str]) -> list[Option]:
    return [("", blank), *((name, name) for name in names)]


def metric_value(task: TaskSpec) -> str:
    return as_value(task.metric) if isinstance(task.metric, SemanticMetric) else ""


def metric_options(task: TaskSpec, seen: TaskSeen | None) -> list[Option]:
    """For the kind json. Each list in the references can be matched by meaning."""
    metrics = {
        one.path: SemanticMetric(
            one.path, tuple(one.prose or one.text[:1]), next(iter(one.category), None)
        )
        for one in (seen.lists if seen else ())
        if one.text
    }
    if isinstance(task.metric, SemanticMetric):
        metrics[task.metric.list] = task.metric
    semantic = [(as_value(m), f"Semantic match of “{path}”") for path, m in metrics.items()]
    return [("", "Equal to the reference"), *semantic]


def _references(form: Form, before: TaskSpec) -> dict[str, Any]:
    picked = one(form, "references")
    if picked != references_value(before):
        return _sent_back(form, "references", dict[str, Any]) if picked else {}
    if before.references:
        columns = {
            name: one(form, key) or None
            for name in ("item", "reference")
            if (key := f"table.{name}") in form
        }
        return {"references": msgspec.to_builtins(before.references) | columns}
    return {"reference": before.reference, "reference_field": one(form, "reference_field") or None}


def references_value(task: TaskSpec) -> str:
    if task.references:
        return as_value({"references": task.references})
    return as_value({"reference": task.reference}) if task.reference else ""


def _place_of(task: TaskSpec) -> str:
    if table := task.references:
        return ", ".join(filter(None, (table.file, table.sheet, table.rows)))
    return task.reference or ""


def reference_options(task: TaskSpec, proposal: Proposal) -> list[Option]:
    offers: list[tuple[TaskSpec, ReferenceFiles | ReferenceRows]] = [
        *((TaskSpec(reference=one.pattern), one) for one in proposal.reference_files),
        *((TaskSpec(references=one.table), one) for one in proposal.reference_tables),
    ]
    options = {"": ("", "With the outputs, in a column or the log")}
    if place := _place_of(task):
        options[place] = references_value(task), place
    for offered, offer in offers:
        place = _place_of(offered)
        value = options[place][0] if place in options else references_value(offered)
        options[place] = value, f"{place} ({offer.matched:,} of {offer.items:,} items)"
    return list(options.values())


def reference_columns(task: TaskSpec, proposal: Proposal) -> list[str]:
    """The columns of the picked table, or the fields of the picked files."""
    for rows in proposal.reference_tables:
        if _place_of(TaskSpec(references=rows.table)) == _place_of(task):
            return rows.columns
    return next((f.fields for f in proposal.reference_files if f.pattern == task.reference), [])
