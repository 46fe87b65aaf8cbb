"""The cells of an audit, set against the corpus's expected.json."""

import json

from tests.support.needs import corpus_folder

TOLERANCE = 0.001

DIFFERENCES = {
    # n counts failed requests, and they join their file's run.
    "anthropic-batch--mixed-results": lambda cells: [{**cells[0], "n": 5}],
    "openai-batch--responses-api-handwritten": lambda cells: [{**cells[0], "n": 3}],
    "openai-batch--error-file": lambda _: [{"n": 2}],
    "inspect--zstd-all-errors": lambda _: [
        {"model": "google/gemini-3.5-flash", "task": "a2ui_v1_0_eval", "n": 27}
    ],
    # The joined request names the model of the Bedrock reply and of the two failed requests.
    "api-responses--cut-off-seven-apis": lambda cells: [
        *(
            {**cell, "model": cell["model"] or "us.anthropic.claude-haiku-4-5-20251001-v1:0"}
            for cell in cells
        ),
        {"model": "gpt-5-nano", "n": 2},
    ],
    # Two batches that use the same ids for other prompts are two runs, which are never pooled.
    "openai-batch--responses-api-wrapped": lambda cells: [{**cells[0], "n": 2}] * 2,
    # expected.json leaves out the second metric of the log-likelihood task.
    "lm-eval--pre-0.4-2023": lambda cells: [
        *cells,
        {"task": "mathqa", "n": 16, "reported_score": 3 / 16},
    ],
}
"""By archive: how Retally's cells are meant to differ from those in expected.json."""


def _described():
    return json.loads((corpus_folder() / "harness-logs" / "expected.json").read_text("utf-8"))


def expected_cells(archive):
    """`archive` is the name without ".zip"."""
    cells = _described()[archive].get("cells", [])
    return DIFFERENCES[archive](cells) if archive in DIFFERENCES else cells


def expected_outputs(archive):
    described = _described()[archive]
    failed = 0 if archive.startswith("homemade") else described.get("errors", 0)
    return described["generations"] + failed + described.get("loglikelihood_items", 0)


def assert_expected_cells(archive, cells):
    """`cells` is the list that `retally audit --json` prints. Each must be expected, and once."""
    expected = expected_cells(archive)
    owners = {}

    def place(index, tried):
        # An expected cell may fit several, so one that was placed earlier may have to move.
        for at, cell in enumerate(cells):
            if at not in tried and _fits(archive, expected[index], cell):
                tried.add(at)
                if at not in owners or place(owners[at], tried):
                    owners[at] = index
                    return True
        return False

    absent = [expected[index] for index in range(len(expected)) if not place(index, set())]
    surplus = [cell for at, cell in enumerate(cells) if at not in owners]
    assert not absent and not surplus, f"{archive}: absent {absent}, not expected {surplus}"


def _fits(archive, expected, cell):
    score, reported = expected.get("reported_score"), cell["reported"]
    if expected["n"] != cell["n"] or (score is None) != (reported is None):
        return False
    if score is not None and abs(score - reported) > TOLERANCE:
        return False
    if archive.startswith("homemade"):
        # Such files do not say which of their names is the model and which the task.
        names = " ".join(cell[key] or "" for key in ("model", "task", "variant", "run"))
        return (expected.get("model") or "") in names
    label = expected.get("scorer_or_variant")
    # A filter that feeds several metrics gives scorers named "metric,filter".
    labels = (cell["variant"], cell["scorer"], (cell["scorer"] or "").rpartition(",")[2])
    return (
        (expected.get("model") or "") == (cell["model"] or "")
        and expected.get("task") in (None, cell["task"])
        and expected.get("split") in (None, cell["variant"])
        and expected.get("run") in (None, cell["run"])
        and (label is None or label in labels)
    )
