"""What a spec says of each task, applied to runs of any format."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec import structs

from retally.contracts import NO_REFERENCES, Contract, default_metric
from retally.errors import InputError
from retally.formats import documents
from retally.formats.homemade import cells
from retally.formats.patterns import Locator
from retally.formats.references import Lookup, lookup_of, not_found, required
from retally.formats.spec import Spec, TaskSpec
from retally.outputs import UNNAMED, Output
from retally.reading import check_schema


def parse_values(spec: TaskSpec, output: Output) -> None:
    """Where answers are objects or lists, a table holds them as text."""
    if spec.implied_kind == "json" or spec.multiple:
        output.reference = cells.structure(output.reference)
        for verdict in output.verdicts.values():
            verdict.answer = cells.structure(verdict.answer)


def contract_under(
    spec: TaskSpec, schema: dict[str, Any] | None, base: Contract, *, referenced: bool
) -> Contract:
    """The log's or the inferred contract, under what the spec states."""
    if kind := spec.implied_kind:
        kept = base if base.kind == kind else Contract(kind=kind)
        metric = spec.metric or kept.metric or default_metric(kind)
        because = None
        if metric is None:
            because = "The spec gives the kind `free`, which has no answer to score."
        elif not referenced:
            metric, because = None, NO_REFERENCES
        base = structs.replace(kept, inferred=False, metric=metric, unscored_because=because)
    choices = dict.fromkeys(spec.choices, "") if isinstance(spec.choices, list) else spec.choices
    stated = {"choices": choices, "multiple": spec.multiple, "schema": schema}
    return structs.replace(base, **{k: v for k, v in stated.items() if v is not None})


@dataclass(eq=False)
class Task:
    spec: TaskSpec
    locator: Locator
    schema: dict[str, Any] | None

    @cached_property
    def lookup(self) -> Lookup | None:
        return lookup_of(self.spec, self.locator)

    def join(self, task: str, output: Output) -> bool:
        """Give an output what the spec knows of its item. False if its reference is missing."""
        known = self.lookup(task, output.item) if self.lookup else {}
        if known:
            output.reference = known.get("reference", output.reference)
            output.choices = output.choices or known.get("choices")
            output.prompt = output.prompt or known.get("prompt", ())
            output.images = output.images or known.get("images", ())
            output.slices = known.get("slices", {}) | output.slices
        parse_values(self.spec, output)
        return known is not None


class Tasks:
    def __init__(self, spec: Spec, locator: Locator) -> None:
        self.files: set[str] = set()
        """The schemas and references that the spec names."""
        self._spec = spec
        self._tasks = [self._prepare(task, locator) for task in spec.tasks]

    def _prepare(self, task: TaskSpec, locator: Locator) -> Task:
        schema = None
        if task.schema:
            member = required(locator, task.schema, "a schema")
            self.files.add(member.path)
            schema = documents.load(member)
            try:
                if not isinstance(schema, dict):
                    raise InputError("it is not a JSON object.")
                check_schema(schema)
            except InputError as error:
                raise InputError(f"{member.path}: {error}") from None
        if task.reference:
            if not (found := locator.glob(task.reference)):
                raise not_found(locator, task.reference, "the references")
            self.files.update(found)
        if task.references:
            self.files.add(required(locator, task.references.file, "the table of references").path)
        return Task(task, locator, schema)

    def name_for(self, task: str) -> str:
        """A spec's only task gives its name to runs that have none."""
        only = self._tasks[0].spec.name if len(self._tasks) == 1 else None
        return only if task == UNNAMED and only and "*" not in only else task

    def of(self, name: str) -> Task | None:
        stated = self._spec.task_for(name)
        return next((task for task in self._tasks if task.spec is stated), None)
