import json
from statistics import mean

import pytest

from retally.contracts import SemanticMetric
from retally.formats import Source, Spec, propose
from retally.formats.spec import TaskSpec
from retally.limits import Limits
from tests.formats.uploads import read_sources


def reported(run):
    """The harness's score, or else whether its saved answer is the reference."""
    pairs = [(output.verdicts[""], output) for output in run.outputs if output.verdicts]
    scores = [v.answer == o.reference if v.score is None else v.score for v, o in pairs]
    return mean(scores) if scores else None


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("csv-four-models", "choice"),
        ("json-array-in-zip", "choice"),
        ("jsonl-openrouter", "free"),
        ("mmlu-pro", "choice"),
        ("mmmu-pro", "choice"),
        ("xlsx-sheet-per-model", "free"),
        ("zeroeval-math", "math"),
    ],
)
def test_archive_imports_with_no_spec(corpus, name, kind):
    folder = corpus / "harness-logs"
    expected = json.loads((folder / "expected.json").read_text())[f"homemade--{name}"]
    sources = [Source("upload.zip", folder / f"homemade--{name}.zip")]
    runs = read_sources(sources)
    assert sum(len(run.outputs) for run in runs) == expected["generations"]
    assert len({run.names for run in runs}) == len(expected["cells"])
    assert {run.contract.kind for run in runs} == {kind}
    assert read_sources(sources, propose(sources, None, Limits()).spec.to_toml()) == runs
    for cell in expected["cells"]:
        (run,) = (
            run
            for run in runs
            if run.run.name == cell.get("file")
            or (run.run.model == cell.get("model") and run.run.task in ("", cell["task"]))
        )
        assert len(run.outputs) == cell["n"]
        assert reported(run) == pytest.approx(cell["reported_score"], abs=1e-6)


def test_study_is_one_run_a_cell_and_can_be_set_up_by_picking(corpus):
    folder = corpus / "risk-register"
    study = [Source("study.zip", folder / "study.zip")]
    runs = read_sources([*study, Source("retally.toml", folder / "retally.toml")])
    cells = json.loads((folder / "expected.json").read_text())["cells"]
    assert sorted((r.run.model, r.run.variant, len(r.outputs)) for r in runs) == sorted(
        (cell["model"], cell["variant"], cell["n"]) for cell in cells
    )
    assert sum(not o.verdicts[""].parsed for run in runs for o in run.outputs) == 88

    proposal = propose(study, None, Limits())
    references = proposal.reference_files[0]
    joined = Spec(tasks=[TaskSpec(reference=references.pattern)])
    entries = propose(study, joined, Limits()).tasks[0].lists[0]
    metric = SemanticMetric(entries.path, tuple(entries.prose), entries.category[0])
    proposal.spec.tasks = [
        TaskSpec(
            name="risk-register",
            kind="json",
            schema=proposal.schemas[0].path,
            reference=references.pattern,
            metric=metric,
        )
    ]
    assert proposal.spec == Spec.from_toml((folder / "retally.toml").read_text())
