"""Runs the code blocks of docs/recipes.md, as they stand, with scripted replies."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.harnesses import harness_python
from tests.support.needs import ROOT

HERE = Path(__file__).parent
BLOCKS = re.findall(
    r"^```\w+\n(?:# (\S+)\n)?(.*?)^```", (ROOT / "docs/recipes.md").read_text(), re.M | re.S
)
METALS = {"A": "copper", "B": "zinc", "C": "tin"}
REPLIES = [
    ("Steel is galvanised with it.\n\n**Answer: (B)**", "stop"),
    ("The answer is tin.", "stop"),
    ("<think>Perhaps the answer is B, but then again", "length"),
]


@pytest.fixture
def run(tmp_path):
    for name, code in BLOCKS:
        (tmp_path / name).write_text(code)

    def run(python, script, **files):
        for name, rows in files.items():
            (tmp_path / f"{name}.jsonl").write_text("".join(f"{json.dumps(r)}\n" for r in rows))
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join([str(ROOT / "app"), str(tmp_path)]),
            "HF_HUB_OFFLINE": "1",
            "HF_HOME": str(tmp_path / "hub"),
            "XDG_DATA_HOME": str(tmp_path / "data"),
        }
        done = subprocess.run(
            [python, script], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()[-1]

    return run


def test_every_block_is_a_named_file_of_at_most_ten_lines():
    names = ["score.py", "retally_scorer.py", "retally_filter.py", "quiz.yaml"]
    assert [name for name, _ in BLOCKS] == names
    assert max(len(list(filter(None, code.splitlines()))) for _, code in BLOCKS) <= 10


def test_plain_python_recipe_counts_right_answers_and_statuses(run):
    rows = [
        {"text": text, "finish_reason": finish, "choices": METALS, "reference": "B"}
        for text, finish in REPLIES
    ]
    printed = run(sys.executable, "score.py", replies=rows)
    assert printed == "1 of 3 right {'answered': 2, 'truncated': 1}"


def test_inspect_recipe_scores_a_real_evaluation(run):
    rows = [
        {"text": "12 boxes of 100.\n\nThe answer is **$1,200**.", "stop": "stop"},
        {"text": "The answer is 1100.", "stop": "stop"},
        {"text": "Twelve boxes of 100 would make 1200", "stop": "max_tokens"},
    ]
    result = json.loads(run(harness_python(), HERE / "run_inspect.py", replies=rows))
    assert result["scores"] == [
        ["C", "1200", "answered"],
        ["I", "1100", "answered"],
        ["I", None, "truncated"],
    ]
    assert result["accuracy"] == pytest.approx(1 / 3)


def test_lm_eval_recipe_scores_a_real_evaluation(run):
    questions = [
        {"question": "Which coats steel?", "choices": choices, "answer": "B", "reply": text}
        for (text, _), choices in zip(
            REPLIES, [METALS, METALS | {"D": "lead"}, METALS], strict=True
        )
    ]
    result = json.loads(run(harness_python(), HERE / "run_lm_eval.py", quiz=questions))
    assert result["answers"] == ["B", "C", "[invalid]"]
    assert result["accuracy"] == pytest.approx(1 / 3)
    assert result["request"] == ["Which coats steel?\nA. copper\nB. zinc\nC. tin\n", []]
