import json

import pytest

from retally.reading import finish_of
from tests.support.expected_cells import assert_expected_cells, expected_outputs
from tests.support.harnesses import runs_in

FORMATS = (
    "anthropic-batch",
    "api-responses",
    "gemini-batch",
    "helm",
    "inspect",
    "lighteval",
    "lm-eval",
    "openai-batch",
    "opencompass",
    "promptfoo",
    "vlmevalkit",
)


def cells_of(runs):
    return [
        {
            "model": one.run.model,
            "task": one.run.task,
            "variant": one.run.variant,
            "scorer": scorer.name,
            "run": one.run.name,
            "n": len(one.outputs),
            "reported": one.reported(scorer.name),
        }
        for one in runs
        for scorer in one.run.cell_scorers
    ]


@pytest.mark.parametrize("name", FORMATS)
def test_real_archives_give_their_counts_and_reported_scores(corpus, name):
    described = json.loads((corpus / "harness-logs" / "expected.json").read_text("utf-8"))
    archives = sorted((corpus / "harness-logs").glob(f"{name}--*.zip"))
    assert archives
    for archive in archives:
        runs, expected = runs_in(archive), described[archive.stem]
        outputs = [output for one in runs for output in one.outputs]
        assert_expected_cells(archive.stem, cells_of(runs))
        assert len(outputs) == expected_outputs(archive.stem)
        assert sum(bool(output.error) for output in outputs) == expected.get("errors", 0)
        assert sum(o.loglikelihood for o in outputs) == expected.get("loglikelihood_items", 0)
        cut_off = sum(finish_of(output.finish_reason) == "length" for output in outputs)
        assert cut_off == (expected["cut_off_by_finish_reason"] or 0)
        unread = sum(v.parsed is False for output in outputs for v in output.verdicts.values())
        if name == "lm-eval":
            assert unread == sum(cell.get("invalid", 0) for cell in expected["cells"])


@pytest.mark.parametrize("change", [{"n": 1}, {"reported": 0.5}, {"model": "another"}])
def test_the_comparison_notices_a_wrong_cell(corpus, change):
    archive = corpus / "harness-logs" / "lm-eval--gsm8k-trimmed.zip"
    first, *rest = cells_of(runs_in(archive))
    with pytest.raises(AssertionError, match="not expected"):
        assert_expected_cells(archive.stem, [first | change, *rest])
