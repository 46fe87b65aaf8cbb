import pickle

import pytest

from retally.formats import UnclearMappingError, propose
from retally.limits import Limits
from tests.formats.uploads import delimited, grid, jsonl, read, stored, workbook, zipped

LONG = "Taking it step by step, the answer is B."
REPLY = [{"id": 1, "response": LONG}]


def only(folder, row):
    (run,) = read(folder, {"results.jsonl": jsonl([row])})
    (output,) = run.outputs
    return output


@pytest.mark.parametrize(
    ("row", "answer"),
    [
        ({"response": LONG, "answer": "C"}, None),
        ({"answer": LONG, "gold_answer": "C"}, None),
        ({"prediction": LONG, "answer": "C"}, None),
        ({"Model Answer": LONG, "Correct Answer": "C"}, None),
        ({"modelOutput": LONG, "groundTruth": "C", "answer": "B"}, "B"),
        ({"raw_output": LONG, "output": "B", "target": "C"}, None),
        ({"completion": LONG, "label": "C", "prediction": "B", "correct": False}, "B"),
        ({"response": LONG, "correct": "C"}, None),
        ({"actual_output": LONG, "expected_output": "C"}, None),
        ({"final_response": LONG, "thinking_response": "Hm.", "labels": "C"}, None),
        ({"model": "ash", "prompt": "Why?", "text": LONG, "gold": "C"}, None),
        ({"model": "ash", "messages": [{"role": "assistant", "content": LONG}], "gt": "C"}, None),
        ({"response": LONG, "answer": "C", "correct": 0, "pred": "B"}, "B"),
        ({"generation": [LONG], "gt": "C", "pred": ["B"], "score": [False]}, "B"),
        ({"doc": {"answer": "C"}, "result": {"response": LONG, "extracted_answer": "B"}}, "B"),
        ({"response": {"text": LONG}, "expected": "C"}, None),
        ({"llm_output": LONG, "expected_output": "C", "judge_response": "Wrong, I fear."}, None),
        ({"output": [{"role": "assistant", "content": LONG}], "ideal": "C"}, None),
    ],
)
def test_clear_names_are_mapped(tmp_path, row, answer):
    output = only(tmp_path, row)
    verdict = output.verdicts.get("")
    assert (output.text, output.reference, verdict and verdict.answer) == (LONG, "C", answer)


def test_reply_nested_in_a_row_brings_its_details(tmp_path):
    choice = {"message": {"content": LONG, "reasoning_content": "Hm."}, "finish_reason": "length"}
    reply = {"choices": [choice], "usage": {"completion_tokens": 8}}
    output = only(tmp_path, {"qid": 4, "gold": "C", "api": reply, "params": {"max_new_tokens": 8}})
    assert (output.item, output.text, output.reasoning) == ("4", LONG, "Hm.")
    assert (output.finish_reason, output.output_tokens, output.max_tokens) == ("length", 8, 8)


@pytest.mark.parametrize(
    "cells",
    [
        {"options": ["tin", "it's zinc", "lead"]},
        {"options": "['tin', \"it's zinc\", 'lead']"},
        {"options": "['tin' \"it's zinc\"\n 'lead']"},
        {"options": ["A. tin", "B. it's zinc", "C. lead"]},
        {"choices": {"label": ["A", "B", "C"], "text": ["tin", "it's zinc", "lead"]}},
        {"choices": "tin | it's zinc | lead"},
        {"A": "tin", "B": "it's zinc", "C": "lead", "D": None},
        {"option_1": "tin", "option_2": "it's zinc", "option_3": "lead"},
    ],
)
def test_choices_in_every_usual_form(tmp_path, cells):
    assert only(tmp_path, REPLY[0] | cells).choices == {"A": "tin", "B": "it's zinc", "C": "lead"}


def test_slices_hold_no_reference_key_or_measurement(tmp_path):
    extras = {"answer_index": 2, "api_key": "sk-1", "latency_ms": 81, "subject": "ores"}
    assert only(tmp_path, REPLY[0] | {"answer": "C"} | extras).slices == {"subject": "ores"}


def test_several_generations_of_an_item_are_repeats(tmp_path):
    rows = [{"id": 1, "outputs": ["a", "b"], "score": [1, 0]}, {"id": 1, "outputs": ["c"]}]
    (run,) = read(tmp_path, {"r.jsonl": jsonl(rows)})
    assert [(o.repeat, o.text) for o in run.outputs] == [(0, "a"), (1, "b"), (2, "c")]
    assert [o.verdicts[""].score for o in run.outputs[:2]] == [1, 0]


@pytest.mark.parametrize(
    ("row", "doubt"),
    [
        ({"question": "Why?", "answer": "B"}, "Is `answer` the model's output or the reference"),
        ({"output": "B", "response": LONG}, "Which of `output` and `response`"),
        ({"output": "B", "predict": LONG}, "Which of `output` and `predict`"),
        ({"gold": "B", "pred": "B", "said": LONG}, "Which of `pred` and `said`"),
        ({"response": LONG, "answer": "B", "label": "C"}, "Is `answer` the reference, or"),
        ({"model": "ash", "id": 1, "antwort": LONG}, "Is the model's output in `antwort`"),
        ({"question": "Why?", "ash": LONG, "elm": LONG}, "Does each of `ash` and `elm`"),
    ],
)
def test_unclear_mapping_names_its_doubt_and_its_starter_spec_works(tmp_path, row, doubt):
    files = {"r.csv": delimited([row])}
    with pytest.raises(UnclearMappingError, match=f"r.csv: {doubt}") as raised:
        read(tmp_path, files)
    starter = pickle.loads(pickle.dumps(raised.value)).starter
    assert read(tmp_path, files, starter.to_toml())[0].texts[0] in row.values()


def test_output_saved_as_an_object_is_one_output(tmp_path):
    row = {"response": {"name": "x", "age": 3}, "expected": {"name": "x", "age": 4}}
    assert only(tmp_path, row).text == '{"name": "x", "age": 3}'


def test_two_columns_of_one_name_are_a_doubt(tmp_path):
    with pytest.raises(UnclearMappingError, match="Two columns are named `response`"):
        read(tmp_path, {"r.csv": "id,response,response\n1,a,b\n"})


def record(model, item, **more):
    return {"model": model, "question_id": item, "response": LONG, **more}


NAMED = jsonl([record("ash", 1)])
LAYOUTS = {
    "file names": (
        {"outputs_ash-2.5-mini_5shot.json": REPLY, "elm_results.json": REPLY},
        [("ash-2.5-mini", "", "5shot", 1), ("elm", "", "", 1)],
    ),
    "task and model in a name": (
        {"quiz8k_Ash-3_1-8B_cot_seed1.json": REPLY},
        [("Ash-3_1-8B", "quiz8k", "cot", 1)],
    ),
    "model folders": (
        {"out/ash/quiz.json": REPLY, "out/elm/quiz.json": REPLY},
        [("ash", "quiz", "", 1), ("elm", "quiz", "", 1)],
    ),
    "folders alone": (
        {"ash/predictions.json": REPLY, "elm/predictions.json": REPLY},
        [("ash", "", "", 1), ("elm", "", "", 1)],
    ),
    "sheets": (
        {"r.xlsx": workbook({"ash": grid(REPLY), "elm": grid(REPLY), "Key": [["a"], ["b"]]})},
        [("ash", "", "", 1), ("elm", "", "", 1)],
    ),
    "keys": ({"r.json": {"ash": REPLY, "elm": REPLY}}, [("ash", "", "", 1), ("elm", "", "", 1)]),
    "task files": (
        {"ash_sums.jsonl": NAMED, "ash_ores.jsonl": NAMED},
        [("ash", "ores", "", 1), ("ash", "sums", "", 1)],
    ),
    "re-runs": ({"run1.jsonl": NAMED, "run2.jsonl": NAMED}, [("ash", "", "", 1)] * 2),
    "shards": ({"r.shard0.jsonl": NAMED, "r.shard1.jsonl": NAMED}, [("ash", "", "", 2)]),
    "one file an output": (
        {
            "o/1.json": record("ash", 1),
            "o/2.json": record("ash", 2, cached=True),
            "o/3.json": {"model": "ash", "question_id": 3, "error": "timed out"},
        },
        [("ash", "", "", 3)],
    ),
    "one file an output, by model": (
        {f"{model}/{n}.json": {"response": LONG} for model in ("ash", "elm") for n in (1, 2)},
        [("ash", "", "", 2), ("elm", "", "", 2)],
    ),
    "one file an output, by item": (
        {f"q{n}/{m}.json": record(m, f"q{n}") for m in ("ash", "elm") for n in (1, 2)},
        [("ash", "", "", 2), ("elm", "", "", 2)],
    ),
    "one file an output, run twice": (
        {f"{day}/{n}.json": record("ash", n) for day in ("mon", "tue") for n in (1, 2)},
        [("ash", "", "", 2)] * 2,
    ),
    "wide": (
        {"r.csv": "id,ash_response,elm_response\n1,a,b\n2,c,\n"},
        [("ash", "", "", 2), ("elm", "", "", 1)],
    ),
    "wide, by model names": (
        {"r.csv": "id,question,answer,ash-7b,elm-2.1\n1,Why?,A,A,B\n"},
        [("ash-7b", "", "", 1), ("elm-2.1", "", "", 1)],
    ),
    "wide, nested": (
        {"r.json": [{"id": 1, "responses": {"ash-2.5": "a", "elm": ""}}]},
        [("ash-2.5", "", "", 1), ("elm", "", "", 1)],
    ),
    "wide, by side": (
        {"r.csv": "id,model_a,model_b,response_a,response_b\n1,ash,elm,a,b\n2,ash,oak,c,d\n"},
        [("ash", "", "", 2), ("elm", "", "", 1), ("oak", "", "", 1)],
    ),
    "wide, by repeat": ({"ash.csv": "id,output_1,output_2\n1,a,b\n"}, [("ash", "", "", 2)]),
    "one named column": ({"r.csv": "id,ash-7b_output\n1,a\n2,\n"}, [("ash-7b", "", "", 2)]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_runs_are_told_apart_and_the_proposed_spec_gives_the_same(tmp_path, layout):
    files, expected = LAYOUTS[layout]
    upload = {"u.zip": zipped(files)}
    runs = read(tmp_path, upload)
    assert sorted((*run.names, len(run.outputs)) for run in runs) == expected
    assert len({(run.names, run.run.name) for run in runs}) == len(runs)
    spec = propose(stored(tmp_path, upload), None, Limits()).spec
    assert read(tmp_path, upload, spec.to_toml()) == runs


def test_each_model_of_a_wide_table_gets_its_own_verdict(tmp_path):
    table = "id,gold,ash_output,ash_answer,ash_correct,elm_output,elm_answer,elm_correct\n"
    ash, elm = read(tmp_path, {"r.csv": table + "1,A,It is A,A,TRUE,It is B,B,FALSE\n"})
    verdicts = [run.outputs[0].verdicts[""] for run in (ash, elm)]
    assert [(verdict.answer, verdict.score) for verdict in verdicts] == [("A", 1), ("B", 0)]
