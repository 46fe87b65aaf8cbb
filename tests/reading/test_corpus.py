import json
import zipfile
from collections import Counter
from hashlib import sha256
from pathlib import PurePosixPath

import pytest

from retally import RuleSet, canonical_number, read


def rows_of(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def test_every_labelled_case_is_read_as_labelled(corpus):
    cases = rows_of(corpus / "reading" / "cases.jsonl")
    found = {}
    for case in cases:
        task = {key: case[key] for key in ("kind", "choices", "schema", "finish_reason")}
        reading = read(case["output"], **task)
        found[case["id"]] = {"status": reading.status, "answer": reading.answer}
    assert len(found) == 90
    assert found == {case["id"]: case["expect"] for case in cases}


def test_the_study_is_recovered_by_its_two_rules_and_not_without_them(corpus):
    folder = corpus / "risk-register"
    expected = json.loads((folder / "expected.json").read_bytes())
    rules = RuleSet.from_toml((folder / "rules.toml").read_text(encoding="utf-8"))
    with zipfile.ZipFile(folder / "study.zip") as study:
        schema = json.loads(study.read("prompts/output_schema.json"))
        paths = [PurePosixPath(name) for name in study.namelist()]
        rows = {
            p.name: json.loads(study.read(str(p))) for p in paths if p.match("raw_outputs/*.json")
        }

    def statuses(rule_set):
        return {
            name: read(
                row["raw_response_text"],
                kind="json",
                schema=schema,
                rules=rule_set,
                metadata={"item": row["project_id"]},
            ).status
            for name, row in rows.items()
        }

    assert len(rows) == 392
    assert statuses(rules) == dict.fromkeys(rows, "answered") | expected["not_answered_after"]
    unread = {name for name, status in statuses(None).items() if status != "answered"}
    assert unread == {*expected["recovered"], *expected["not_answered_after"]}


def is_held_out(row):
    """A third of the rows, set aside while the reader was first built."""
    return sha256(row["id"].encode()).digest()[0] % 3 == 0


def shares(corpus, kind, held_out):
    """The shares of MathVista rows on which the reader agrees, and gives another answer."""
    tally = Counter()
    for row in rows_of(corpus / "reading" / "mathvista.jsonl"):
        if row["kind"] == kind and is_held_out(row) == held_out:
            label = row["label"] and (
                canonical_number(row["label"]) if kind == "number" else row["label"]
            )
            answer = read(row["output"], kind=kind, choices=row["choices"]).answer
            tally["agrees" if answer == label else "silent" if answer is None else "wrong"] += 1
    return tally["agrees"] / tally.total(), tally["wrong"] / tally.total()


@pytest.mark.parametrize("held_out", [False, True])
def test_numbers_in_real_outputs_are_found_and_seldom_invented(corpus, held_out):
    agrees, wrong = shares(corpus, "number", held_out)
    assert agrees >= 0.94
    assert wrong <= 0.025


@pytest.mark.parametrize("held_out", [False, True])
def test_choices_in_real_outputs_are_seldom_invented(corpus, held_out):
    assert shares(corpus, "choice", held_out)[1] <= 0.025


@pytest.mark.parametrize("held_out", [False, True])
def test_choices_in_real_outputs_are_found_as_often_as_before(corpus, held_out):
    # The aim is 95%, and is not met. About 5% of the labels pick from an echoed list of options,
    # from a run-on, or between a letter and a text that disagree, which the reader must not do.
    assert shares(corpus, "choice", held_out)[0] >= 0.943
