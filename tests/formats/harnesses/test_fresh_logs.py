"""Logs that the real harnesses write in this test, set against the scores that they publish."""

import os
import subprocess
from pathlib import Path

import pytest

from retally.outputs import Verdict
from tests.support.harnesses import harness_python, runs_in


def run_harness(script, folder):
    home = {name: str(folder) for name in ("HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "HF_HOME")}
    done = subprocess.run(
        [harness_python(), Path(__file__).parent / "fresh" / script, folder / "logs"],
        env={**os.environ, **home, "HF_HUB_OFFLINE": "1"},
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return folder / "logs"


def checked_scores(runs):
    scores = {}
    for one in runs:
        for scorer in one.run.scorers:
            assert one.reported(scorer.name) == pytest.approx(scorer.summary)
            scores[one.run.task, scorer.name] = round(scorer.summary, 2)
    return scores


def test_inspect_logs_of_both_kinds_import_with_matching_scores(tmp_path):
    logs = run_harness("run_inspect.py", tmp_path)
    for kind in ("eval", "json"):
        runs = {one.run.task: one for one in runs_in(logs / kind)}
        assert checked_scores(runs.values()) == {
            ("sums", "match"): 0.33,
            ("sums", "includes"): 0.67,
            ("elements", "choice"): 0.5,
            ("judged", "model_graded_qa"): 1.0,
        }
        sums = {(output.item, output.repeat): output for output in runs["sums"].outputs}
        assert len(sums) == runs["sums"].run.planned == 6
        assert (sums["1", 1].text, sums["1", 1].reasoning) == ("It is 42.", "Six sevens.")
        assert sums["1", 1].prompt[0].text.endswith("What is 6 x 7?")
        assert (sums["2", 0].finish_reason, sums["2", 0].max_tokens) == ("max_tokens", 7)
        assert sums["3", 0].verdicts["match"] == Verdict(0.0, "6", parsed=True)
        assert [runs[task].contract.kind for task in ("sums", "elements")] == ["number", "choice"]
        assert runs["judged"].contract.metric is None


def test_lm_eval_logs_with_two_filters_import_with_matching_scores(tmp_path):
    runs = {one.run.task: one for one in runs_in(run_harness("run_lm_eval.py", tmp_path))}
    assert checked_scores(runs.values()) == {
        ("small_sums", "strict"): 0.33,
        ("small_sums", "flexible"): 0.67,
        ("parity", "acc,none"): 0.33,
        ("parity", "acc_norm,none"): 0.33,
    }
    sums = runs.pop("small_sums")
    assert (sums.run.model, sums.contract.kind) == ("acme/scripted", "number")
    assert [(o.reference, o.max_tokens) for o in sums.outputs] == [
        ("42", 32),
        ("13", 32),
        ("5", 32),
    ]
    assert sums.outputs[1].verdicts == {
        "strict": Verdict(0.0, parsed=False),
        "flexible": Verdict(1.0, "13", parsed=True),
    }
    assert [output.loglikelihood for one in runs.values() for output in one.outputs] == [True] * 6
