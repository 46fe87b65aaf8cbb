"""What a spec would make of kept files, without importing them."""

from collections import Counter
from copy import deepcopy

from msgspec import Struct, structs

from retally import codec
from retally.audits.counts import latest_count
from retally.audits.setup.kept import Kept, spec_of
from retally.contracts import Contract, read_output
from retally.errors import InputError
from retally.formats import Proposal, Spec, propose
from retally.formats.glimpses import TaskSeen
from retally.formats.spec import TaskSpec
from retally.formats.tasks import contract_under, parse_values
from retally.outputs import Output, Run
from retally.reading import STANDARD, Reading
from retally.scoring import describe_metric, show_reference

_DECODED_GROWTH = 4


class Example(Struct):
    run: Run
    item: str
    text: str
    reading: Reading | None
    reference: str | None


class Preview(Struct):
    """How a task's first outputs read under the standard rules. It holds no score."""

    task: str
    contract: Contract
    scoring: str
    """What the metric counts as right, or why there is none."""
    statuses: dict[str, int]
    examples: list[Example]


class Look(Struct):
    spec: Spec
    """The one given, with the mapping of each group of files written out."""
    problem: str | None
    """Why an import under `spec` would fail."""
    proposal: Proposal
    """Made without the tasks' kinds and metrics. `preview` applies them."""
    unusable: str | None = None
    """The import's spec, if it could not be read at all."""


def first_look(kept: Kept) -> Look:
    """Under the spec that the import had."""
    text = spec_of(kept.job) or _proposal(kept, None).spec_file
    try:
        spec = Spec.from_toml(text, "The spec") if text else None
    except InputError as error:
        return structs.replace(look(kept, None), problem=str(error), unusable=text)
    return look(kept, spec)


def look(kept: Kept, spec: Spec | None) -> Look:
    proposal = _proposal(kept, spec and _about_files(spec))
    spec = spec or proposal.spec
    sources = spec.sources if proposal.problem and spec.sources else proposal.spec.sources
    problem = proposal.problem
    if wanted := next((group for group in proposal.groups if group.wanted), None):
        problem = f"No column of {wanted.paths[0]} is marked as the raw output. Mark one."
    elif not proposal.tasks and not problem:
        problem = (
            "No outputs were found. Tick the files that hold them, and mark the output's column."
        )
    return Look(Spec(sources=sources, tasks=spec.tasks), problem, proposal)


def _about_files(spec: Spec) -> Spec:
    """The part of a spec that decides what is read. The rest can change with no new survey."""
    tasks = [
        structs.replace(task, kind=None, choices=None, multiple=None, metric=None)
        for task in spec.tasks
    ]
    return Spec(sources=spec.sources, tasks=[task for task in tasks if task != TaskSpec()])


def _proposal(kept: Kept, spec: Spec | None) -> Proposal:
    workspace = kept.access.workspace
    files = tuple((upload.name, upload.sha256) for upload in kept.uploads)

    def survey() -> tuple[Proposal, int]:
        made = propose(kept.sources, spec, workspace.limits)
        sized = made, len(codec.encode(made)) * _DECODED_GROWTH
        if not made.problem and not any(group.doubts for group in made.groups if group.included):
            # The next request brings the spec back as it was written out here.
            workspace.remember(("proposal", files, codec.encode(made.spec)), lambda: sized)
        return sized

    return workspace.remember(("proposal", files, codec.encode(spec)), survey)


def preview(spec: Spec, task: TaskSeen) -> Preview:
    stated = spec.task_for(task.name) or TaskSpec()
    contract = contract_under(stated, None, task.contract, referenced=bool(task.referenced))
    examples = []
    for sample in task.samples:
        output = deepcopy(sample.output)
        parse_values(stated, output)
        examples.append(_example(output, task.runs[sample.run].run, contract))
    statuses = Counter(str(one.reading.status) for one in examples if one.reading)
    scoring = describe_metric(contract.metric) if contract.metric else contract.unscored_because
    return Preview(task.name, contract, scoring or "", dict(statuses), examples)


def _example(output: Output, run: Run, contract: Contract) -> Example:
    reference = None
    if output.reference is not None:
        reference = show_reference(output.reference, output.choices, contract)
    reading = read_output(output, run, contract, STANDARD)
    return Example(run, output.item, output.text, reading, reference)


def needs_setup(kept: Kept) -> bool:
    """Whether an import stopped on a doubt, or left unused the references that would score it."""
    job = kept.job
    if job.state != "done":
        return "starter_spec" in job.result
    count = latest_count(kept.access.workspace, job.audit_id)
    if job.result.get("spec") or not job.result.get("passed_over_total") or count is None:
        return False
    if any(contract.metric for contract in count.basis.contracts.values()):
        return False
    proposal = first_look(kept).proposal
    has_offers = bool(proposal.reference_files or proposal.reference_tables)
    return has_offers and not any(task.referenced for task in proposal.tasks)
