import base64

import pytest
from msgspec import structs

from retally.contracts import ChoiceMetric
from retally.errors import InputError
from retally.formats import propose
from retally.limits import Limits
from retally.outputs import Image, Message, Output, Scorer, Verdict
from tests.formats.uploads import PNG, jsonl, passed_over, read, stored, zipped


def test_every_field_arrives(tmp_path):
    same = {
        "item": "q1",
        "repeat": 2,
        "choices": {"A": "copper", "B": "zinc"},
        "reference": "B",
        "reasoning": "Hm.",
        "finish_reason": "length",
        "output_tokens": 9,
        "reasoning_tokens": 4,
        "max_tokens": 9,
        "error": "timed out",
    }
    row = same | {"model": "ash", "task": "metals", "variant": "cot", "prompt": "Which?"}
    row |= {"output": " B\0\ud800\r\n", "images": ["https://example.org/a.png"], "topic": "ores"}
    row |= {"harness_answer": "A", "harness_score": 0, "harness_error": None, "note": "x" * 200}
    (run,) = read(tmp_path, {"r.jsonl": jsonl([row])})
    assert (run.names, run.run.format) == (("ash", "metals", "cot"), "retally")
    assert run.outputs == [
        Output(
            text=" B\0\ud800\r\n",
            prompt=(Message("user", "Which?"),),
            images=(Image("https://example.org/a.png"),),
            slices={"topic": "ores"},
            verdicts={"": Verdict(score=0.0, answer="A", parsed=True)},
            origin="r.jsonl, line 1",
            **same,
        )
    ]
    assert run.run.scorers == [Scorer()]
    assert (run.contract.metric, run.contract.inferred) == (ChoiceMetric(), True)


def test_other_fields_are_slices_whatever_they_are_called(tmp_path):
    others = {"method": "a", "dataset": "b", "seed": "1", "answer_type": "integer"}
    files = {"results.jsonl": jsonl([{"item": "q", "output": "x"} | others])}
    (run,) = read(tmp_path, files)
    assert (run.names, run.outputs[0].slices) == (("", "", ""), others)
    assert read(tmp_path, files, propose(stored(tmp_path, files), None, Limits()).spec) == [run]


def test_output_alone_is_enough(tmp_path):
    (run,) = read(tmp_path, {"results.jsonl": jsonl([{"output": "a"}, {"output": None}])})
    assert run.names == ("", "", "")
    assert [(o.item, o.text, o.verdicts) for o in run.outputs] == [("0", "a", {}), ("1", "", {})]


def test_fields_that_first_appear_late_are_read(tmp_path):
    late = {"error": "overloaded", "model": "elm", "harness_error": "no JSON", "region": "north"}
    _, run = read(tmp_path, {"results.jsonl": jsonl([{"output": "a"}] * 500 + [late])})
    (output,) = run.outputs
    assert (run.run.model, output.error, output.slices) == (
        "elm",
        "overloaded",
        {"region": "north"},
    )
    assert output.verdicts[""] == Verdict(error="no JSON", parsed=False)


def test_saved_null_answer_is_a_failed_parse_and_an_absent_one_is_unknown(tmp_path):
    rows = [{"output": "a", "harness_answer": None}, {"output": "b", "harness_score": 1}]
    (run,) = read(tmp_path, {"r.jsonl": jsonl(rows)})
    assert [output.verdicts[""].parsed for output in run.outputs] == [False, None]


def test_scores_in_another_unit_have_no_known_maximum(tmp_path):
    rows = [{"output": "a", "harness_score": score} for score in (1, 7)]
    assert read(tmp_path, {"r.jsonl": jsonl(rows)})[0].run.scorers == [Scorer(maximum=None)]


def test_kind_is_inferred_from_all_over_a_sorted_file(tmp_path):
    rows = [{"output": "a", "reference": 7 if n < 1000 else f"town {n}"} for n in range(3000)]
    assert read(tmp_path, {"r.jsonl": jsonl(rows)})[0].contract.kind == "text"


def test_images_come_from_the_archive_or_the_row(tmp_path):
    names = ["../pics/a.png", "/home/me/work/pics/a.png", "gone.png", "pics/b.svg"]
    inline = "data:image/png;base64," + base64.b64encode(PNG).decode()
    rows = jsonl([{"output": "x", "images": [*names, inline]}])
    files = {"runs/r.jsonl": rows, "pics/a.png": PNG, "pics/b.svg": "<svg/>"}
    (run,) = read(tmp_path, {"u.zip": zipped(files)})
    assert [image.data for image in run.outputs[0].images] == [PNG, PNG, None, None, PNG]


def test_name_of_the_archive_changes_nothing(tmp_path):
    archive = zipped({"results.jsonl": jsonl([{"output": "a"}])})
    assert read(tmp_path, {"elm-7b.zip": archive}) == read(tmp_path, {"oak.zip": archive})


def test_name_of_a_lone_file_changes_only_run_name_and_origin(tmp_path):
    rows = jsonl([{"model": "ash", "output": "a"}])
    (one,), (two,) = (read(tmp_path, {name: rows}) for name in ("quiz_cot.jsonl", "copy.jsonl"))
    assert structs.replace(one.run, name="") == structs.replace(two.run, name="")


def test_other_files_are_passed_over_with_a_reason(tmp_path):
    others = {
        "README.md": "# Study",
        "run.py": "raise SystemExit",
        "cache.pkl": b"\x80\x04cos\nabort\n(tR.",
        "config.json": {"model": "ash", "prompt": "Solve it", "output": "results/out.jsonl"},
        "tsconfig.json": "{ // not JSON\n}",
        "schema.json": {"type": "object", "properties": {"output": {"type": "string"}}},
        "questions.csv": "id,question,answer\n1,Why?,Because\n",
        "summary.csv": "model,accuracy\nash,0.5\n",
        "counts.csv": "model,responses,accuracy\nash,500,0.5\n",
        "index.csv": "model,output\nash,out/ash.jsonl\n",
        "models.csv": "model,about\nash,A small model that we trained ourselves\n",
        "board.csv": "id,ash-7b,elm-2b\nquiz,0.5,0.25\n",
        "names.csv": "name\nRené\n".encode("cp1252"),
        "empty.jsonl": "",
        "__MACOSX/._r.jsonl": b"\0\5",
    }
    reasons = passed_over(tmp_path, {"u.zip": zipped({"r.jsonl": '{"output": "a"}', **others})})
    assert reasons.keys() == {path.partition("/")[0] for path in others}
    assert "never opened" in reasons["cache.pkl"]
    assert "set of questions" in reasons["questions.csv"]


def test_nothing_usable_says_what_was_seen(tmp_path):
    with pytest.raises(InputError, match=r"No model outputs.*a\.md and 1 more.*among: city, size"):
        read(tmp_path, {"a.md": "x", "b.md": "y", "c.csv": "city,size\nOslo,3\n"})
