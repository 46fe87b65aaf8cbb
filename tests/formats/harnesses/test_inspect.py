import json
import zipfile

import pytest

from retally.errors import InputError
from retally.formats.harnesses import inspect_ai
from retally.outputs import Message, Verdict
from tests.formats.harnesses import samples
from tests.formats.harnesses.samples import OPTIONS, QUESTION
from tests.support.harnesses import runs_in, runs_of


def with_first_sample(tmp_path, scorer="choice", **changes):
    files = samples.inspect()
    files["log.json"]["eval"]["scorers"] = [{"name": scorer}]
    files["log.json"]["samples"][0].update(changes)
    return runs_of(tmp_path, files)[0]


def entries():
    log = samples.inspect()["log.json"]
    own = {f"samples/{sample['id']}_epoch_1.json": sample for sample in log.pop("samples")}
    return {"_journal/start.json": log, **own}


def test_a_sample_gives_all_that_it_records(tmp_path):
    (one,) = runs_of(tmp_path, samples.inspect())
    output, failed = one.outputs
    assert (one.run.model, one.run.variant, one.run.planned) == ("acme/small", "cot=True", 4)
    assert (one.contract.kind, one.contract.inferred) == ("choice", False)
    assert (output.item, output.repeat, output.text) == ("q1", 1, "ANSWER: B")
    assert (output.reasoning, output.finish_reason) == ("Zinc.", "stop")
    assert (output.prompt, output.choices) == ((Message("user", QUESTION),), OPTIONS)
    assert output.images[0].media_type == "image/png"
    assert (output.max_tokens, output.stop) == (99, ("END",))
    assert output.slices == {"subject": "chemistry"}
    assert output.verdicts == {"choice": Verdict(1.0, "B", parsed=True)}
    assert (failed.error, failed.max_tokens, failed.verdicts) == ("Timed out", 500, {})


@pytest.mark.parametrize(("total", "written"), [(60, 50), (40, 30)])
def test_reasoning_is_counted_once_in_the_output_tokens(tmp_path, total, written):
    files = samples.inspect()
    files["log.json"]["samples"][0]["output"]["usage"]["total_tokens"] = total
    assert runs_of(tmp_path, files)[0].outputs[0].output_tokens == written


def test_the_cap_is_the_solvers_as_sent_and_never_the_graders(tmp_path):
    events = [
        {"event": "model", "config": {}, "call": {"request": {"max_tokens": 4096}}},
        {"event": "step", "name": "my_scorer", "type": "scorer"},
        {"event": "model", "config": {"max_tokens": 5}},
    ]
    one = with_first_sample(tmp_path, "my_scorer", events=events)
    assert one.outputs[0].max_tokens == 4096
    assert one.contract.metric is None
    assert "judged" in one.contract.unscored_because


@pytest.mark.parametrize(
    ("scorer", "score", "verdicts"),
    [
        ("includes", {"value": "P", "answer": "answer: b"}, {"includes": Verdict(0.5)}),
        ("pattern", {"value": "N"}, {"pattern": Verdict(0.0, parsed=False)}),
        ("mine", {"value": "yes", "answer": "B"}, {"mine": Verdict(1.0, "B", parsed=True)}),
        ("mine", {"value": [1, "I"], "answer": "looks fine"}, {"mine": Verdict(0.5)}),
        ("mine", {"value": float("nan")}, {"mine": Verdict()}),
        (
            "mine",
            {"value": {"a": True, "b": "0.25"}},
            {"mine/a": Verdict(1.0), "mine/b": Verdict(0.25)},
        ),
    ],
)
def test_scores_become_numbers_and_only_extractions_become_answers(
    tmp_path, scorer, score, verdicts
):
    assert (
        with_first_sample(tmp_path, scorer, scores={scorer: score}).outputs[0].verdicts == verdicts
    )


def test_an_unread_reply_to_shuffled_options_keeps_the_labels_that_the_model_saw(tmp_path):
    (output, _) = with_first_sample(
        tmp_path,
        attachments={"q": "Which is a metal?\nA) zinc\nB) neon"},
        scores={"choice": {"value": "I", "answer": "", "explanation": "Choices were shuffled"}},
    ).outputs
    assert (output.choices, output.reference) == ({"A": "zinc", "B": "neon"}, "A")


def test_a_json_log_is_the_same_streamed_as_whole(tmp_path, monkeypatch):
    whole = runs_of(tmp_path, samples.inspect())
    monkeypatch.setattr(inspect_ai, "_LARGEST_WHOLE_LOG", 0)
    assert runs_in(tmp_path) == whole


def test_an_unfinished_log_is_read_and_the_last_of_two_entries_wins(tmp_path):
    path = tmp_path / "renamed.bin"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in entries().items():
            archive.writestr(name, json.dumps(value))
        with pytest.warns(UserWarning, match="Duplicate name"):
            archive.writestr(name, json.dumps(value | {"error": {"message": "Again"}}))
    assert [output.error for output in runs_in(path)[0].outputs] == [None, "Again"]


def test_an_unpacked_log_is_read(tmp_path):
    (one,) = runs_of(tmp_path, {f"log/{name}": value for name, value in entries().items()})
    assert [output.item for output in one.outputs] == ["q1", "q2"]


def test_a_damaged_sample_is_refused_by_log_and_entry(tmp_path):
    with zipfile.ZipFile(tmp_path / "run.eval", "w") as archive:
        for name, value in entries().items():
            archive.writestr(name, json.dumps(value | {"output": 3}))
    with pytest.raises(InputError, match=r"run\.eval/samples/q1_epoch_1\.json.*output"):
        runs_in(tmp_path)
