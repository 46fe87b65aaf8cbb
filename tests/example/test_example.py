import json
from collections import Counter

import pytest

from retally import example, read
from retally.contracts import JsonMetric
from retally.reading import STANDARD, FillFromMetadata, KeySynonym, RuleSet
from retally.scoring import check_rules
from tests.scoring.batches import contract

KINDS = {"science-exam": "choice", "word-problems": "number", "ticket-triage": "json"}
CAPPED = (example.RERUN_MODEL, example.RERUN_TASK, example.RERUN_VARIANT)
UNPARSED = ("brindle-8b", "ticket-triage", "structured")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return {path.name: path for path in example.write_example(tmp_path_factory.mktemp("example"))}


@pytest.fixture(scope="module")
def schema(files):
    return json.loads(files["triage-schema.json"].read_text())


@pytest.fixture(scope="module")
def cells(files):
    cells = {}
    for path in files.values():
        for line in path.read_text().splitlines() if path.suffix == ".jsonl" else ():
            row = json.loads(line)
            cells.setdefault((row["model"], row["task"], row["variant"]), []).append(row)
    return cells


def reading(row, schema, rules=STANDARD):
    kind = KINDS[row["task"]]
    return read(
        row["output"],
        kind=kind,
        choices=row.get("choices"),
        schema=schema if kind == "json" else None,
        finish_reason=row["finish_reason"],
        rules=rules,
        metadata={"item": row["item"]},
    )


def test_the_same_bytes_each_time_and_labelled_synthetic(files, tmp_path):
    again = example.write_example(tmp_path / "new")
    assert {path.name: path.read_bytes() for path in again} == {
        name: path.read_bytes() for name, path in files.items()
    }
    assert "synthetic" in files["retally.toml"].read_text(encoding="utf-8")
    assert all("synthetic" in name for name in files if name.endswith(".jsonl"))


def test_the_token_cap_case(cells, schema):
    rows = cells[CAPPED]
    answered = [row for row in rows if reading(row, schema).status == "answered"]
    cut = [row for row in rows if reading(row, schema).status == "truncated"]
    assert (len(rows), len(cut), len(answered)) == (100, 64, 36)
    assert {row["output_tokens"] for row in cut} == {1024}
    assert sum(reading(row, schema).answer == row["reference"] for row in answered) == 31
    assert sum(row["harness_score"] for row in rows) == 31
    asked, done = (Counter(row["category"] for row in some) for some in (rows, answered))
    shares = sorted((done[category], count) for category, count in asked.items())
    assert shares == [(0, 3), (0, 8), (1, 11), (3, 12), (32, 66)]
    assert len({row["prompt"].partition("\n")[0] for row in rows}) == 100
    assert all(len(set(row["choices"].values())) == 4 for row in rows)


def test_the_rerun_gets_70_of_100(cells):
    replies = {item: r["message"]["content"] for item, r in example.rerun_replies().items()}
    assert replies.keys() == {row["item"] for row in cells[CAPPED]}
    right = [json.loads(replies[r["item"]]) == {"answer": r["reference"]} for r in cells[CAPPED]]
    assert sum(right) == 70


def test_the_parser_case_needs_standard_and_suggested_rules_and_keeps_content_errors(cells, schema):
    rows = cells[UNPARSED]
    assert all(row["harness_score"] == 0 and row["harness_error"] for row in rows)
    assert Counter(reading(row, schema).status for row in rows) == {"answered": 20, "invalid": 28}
    rules = RuleSet(
        (FillFromMetadata("ticket_id", "item"), KeySynonym("category", "predicted_category"))
    )
    check_rules(rules, contract("json", schema=schema, metric=JsonMetric("category")))
    amended = [reading(row, schema, rules) for row in rows]
    assert Counter(one.status for one in amended) == {"answered": 42, "invalid": 6}
    assert {problem.code for one in amended for problem in one.problems} == {"enum"}


def test_every_other_cell_is_healthy_and_no_text_looks_like_a_loop(cells, schema):
    assert len(cells) == 20
    for cell, rows in cells.items():
        readings = [reading(row, schema) for row in rows]
        assert not any(one.degenerate for one in readings)
        if cell not in (CAPPED, UNPARSED):
            assert [one.answer for one in readings] == [row["harness_answer"] for row in rows]
            assert 0.3 < sum(row["harness_score"] for row in rows) / len(rows) < 1
