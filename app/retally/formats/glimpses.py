"""The first outputs of an upload, to show what a spec would make of it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice, zip_longest

from msgspec import Struct, structs

from retally.contracts import Contract
from retally.errors import InputError
from retally.formats.finishing import Finisher
from retally.formats.homemade import cells
from retally.formats.inventory import Inventory
from retally.formats.materials import ListField, lists_in
from retally.formats.parts import Draft, Part
from retally.formats.pictures import Album
from retally.formats.spec import Spec
from retally.formats.tasks import Tasks
from retally.limits import Limits
from retally.outputs import UNNAMED, Output, Run

_PARTS = 30
_OUTPUTS_OF_A_PART = 1000
_CHARACTERS_OF_A_PART = 8 * 10**6
_SAMPLES = 30


class RunSeen(Struct):
    run: Run
    outputs: int


class Sample(Struct):
    run: int
    """A place in the task's `runs`."""
    output: Output


class TaskSeen(Struct):
    name: str
    named: bool
    """Whether the files name it, and not only the spec."""
    contract: Contract
    runs: list[RunSeen]
    referenced: int
    """How many of the outputs seen have a reference."""
    samples: list[Sample]
    """The first outputs, taken from each run in turn."""
    lists: list[ListField]
    """The lists in the references that semantic-match could compare."""


@dataclass
class Glimpse:
    tasks: list[TaskSeen] = field(default_factory=list)
    items: set[str] = field(default_factory=set)
    whole: bool = True
    problem: str | None = None


@dataclass
class _Kept:
    named: bool
    outputs: int = 0
    referenced: int = 0
    first: list[Output] = field(default_factory=list)


def glimpse(parts: list[Part], inventory: Inventory, limits: Limits) -> Glimpse:
    """Read the start of some parts. One whose references do not fit is shown without them."""
    step = (len(parts) - 1) // _PARTS + 1 if parts else 1
    seen = Glimpse(whole=step == 1)
    runs: dict[Draft, _Kept] = {}
    for part in parts[::step]:
        for tasks in (inventory.tasks, Tasks(Spec(), inventory.locator)):
            try:
                runs |= _read(part, Finisher(tasks, Album(inventory.locator), limits), seen)
                break
            except InputError as error:
                seen.problem = seen.problem or str(error)
    by_name: dict[str, dict[Draft, _Kept]] = {}
    for draft, kept in runs.items():
        by_name.setdefault(inventory.tasks.name_for(draft.run.task), {})[draft] = kept
    seen.tasks = [_task(name, some) for name, some in by_name.items()]
    return seen


def _read(part: Part, finisher: Finisher, seen: Glimpse) -> dict[Draft, _Kept]:
    runs: dict[Draft, _Kept] = {}
    start = replace(part, read=partial(_start, part, runs, seen))
    for draft, output in finisher.finish(start).read():
        kept = runs[draft]
        kept.outputs += 1
        kept.referenced += output.reference is not None
        seen.items.add(output.item)
        if len(kept.first) < _SAMPLES:
            kept.first.append(output)
    return runs


def _start(part: Part, runs: dict[Draft, _Kept], seen: Glimpse) -> Iterator[tuple[Draft, Output]]:
    characters = 0
    for number, (draft, output) in enumerate(part.read()):
        if number >= _OUTPUTS_OF_A_PART or characters > _CHARACTERS_OF_A_PART:
            seen.whole = False
            return
        characters += len(output.text)
        if draft not in runs:
            runs[draft] = _Kept(named=draft.run.task != UNNAMED)
        yield draft, structs.replace(output, prompt=(), images=())


def _task(name: str, runs: dict[Draft, _Kept]) -> TaskSeen:
    by_run = [[Sample(at, one) for one in kept.first] for at, kept in enumerate(runs.values())]
    samples = list(islice(filter(None, chain.from_iterable(zip_longest(*by_run))), _SAMPLES))
    contracts = [draft.contract for draft in runs if draft.contract]
    # One run's outputs cover more items than the first few of every run.
    outputs = [*next(iter(runs.values())).first, *(sample.output for sample in samples)]
    return TaskSeen(
        name=name,
        named=any(kept.named for kept in runs.values()),
        contract=max(contracts, key=lambda one: (not one.inferred, one.metric is not None)),
        runs=[RunSeen(draft.run, kept.outputs) for draft, kept in runs.items()],
        referenced=sum(kept.referenced for kept in runs.values()),
        samples=samples,
        lists=lists_in([cells.structure(output.reference) for output in outputs]),
    )
