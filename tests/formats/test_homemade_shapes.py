"""Rows as evaluation scripts commonly write them."""

import pytest

from retally.formats.spec import UnclearMappingError
from retally.outputs import Verdict
from tests.formats.uploads import delimited, jsonl, read

RIGHT, WRONG = "Adding the two parts gives 42.", "Adding the two parts gives 41."
ASKED = {"question": "What is 40 plus 2?", "gold": "42"}
SAMPLES = [{"response": RIGHT, "correct": True}, {"response": WRONG, "correct": False}]


def run_of(folder, row, spec=None):
    (one,) = read(folder, {"r.jsonl": jsonl([row])}, spec)
    return one


@pytest.mark.parametrize(
    "files",
    [
        {"r.jsonl": jsonl([ASKED | {"samples": SAMPLES}])},
        {"r.json": {"results": [ASKED | {"samples": SAMPLES}]}},
        {
            "r.jsonl": jsonl(
                [ASKED | {"outputs": [RIGHT, WRONG], "scores": [1, 0], "correct": True}]
            )
        },
        {
            "r.jsonl": jsonl(
                [ASKED | {"code": [RIGHT, WRONG], "pred": ["42", "41"], "score": [1, 0]}]
            )
        },
        {"r.csv": delimited([ASKED | {"responses": [RIGHT, WRONG], "correct": [True, False]}])},
    ],
)
def test_several_generations_of_an_item_each_keep_their_score(tmp_path, files):
    (one,) = read(tmp_path, files)
    assert [output.repeat for output in one.outputs] == [0, 1]
    assert [(o.item, o.text, o.reference, o.verdicts[""].score) for o in one.outputs] == [
        ("0", RIGHT, "42", 1),
        ("0", WRONG, "42", 0),
    ]


def test_a_spec_names_a_field_of_every_entry_with_a_star(tmp_path):
    row = ASKED | {"tries": [{"said": RIGHT}, {"said": WRONG}]}
    assert run_of(tmp_path, row, '[source.fields]\noutput = "tries.*.said"').texts == [RIGHT, WRONG]


def test_rows_under_the_key_samples_are_items_and_not_repeats(tmp_path):
    rows = [ASKED | sample for sample in SAMPLES]
    (one,) = read(tmp_path, {"r.json": {"prompt": "Add these.", "samples": rows}})
    assert [output.item for output in one.outputs] == ["0", "1"]


@pytest.mark.parametrize(
    ("cell", "text"),
    [([{"role": "assistant", "content": RIGHT}], RIGHT), (["tin", "zinc"], "['tin', 'zinc']")],
)
def test_printed_messages_are_opened_and_a_reply_that_is_a_list_is_not(tmp_path, cell, text):
    (one,) = read(tmp_path, {"r.csv": delimited([ASKED | {"response": cell}])})
    assert one.texts == [text]


def test_a_long_printed_list_is_opened_too(tmp_path):
    texts = ["It's so. " * 30_000, RIGHT]
    (one,) = read(tmp_path, {"r.csv": delimited([ASKED | {"responses": texts}])})
    assert one.texts == texts


def test_a_providers_whole_message_gives_its_finish_reason(tmp_path):
    message = {"role": "assistant", "content": RIGHT, "stop_reason": "max_tokens"}
    (output,) = run_of(tmp_path, ASKED | {"response": message}).outputs
    assert (output.text, output.finish_reason) == (RIGHT, "max_tokens")


@pytest.mark.parametrize(
    ("fields", "score"),
    [
        ({"score": -1.0, "acc": False}, 0),
        ({"scores": [0.2, 0.8], "judgement": "yes"}, 1),
        ({"reward": {"format_reward": 0, "reward": 1}}, 1),
        ({"f1": 0.5}, 0.5),
    ],
)
def test_the_score_is_the_column_that_says_whether_the_reply_was_right(tmp_path, fields, score):
    (output,) = run_of(tmp_path, ASKED | {"response": RIGHT} | fields).outputs
    assert output.verdicts == {"": Verdict(score)}


@pytest.mark.parametrize(
    "fields",
    [
        {"correct": "42"},
        {"y_true": "42"},
        {"reward_model": {"ground_truth": "42"}},
        {"solution": r"Put the parts together for $\boxed{42}$."},
    ],
)
def test_the_reference_is_found_under_other_names(tmp_path, fields):
    (output,) = run_of(tmp_path, {"response": RIGHT} | fields).outputs
    assert (output.reference, output.verdicts) == ("42", {})


def test_options_are_taken_from_the_prompt(tmp_path):
    row = {"prompt": "Which is a metal?\nA. neon\nB. zinc", "gold": "B", "response": "Zinc"}
    assert run_of(tmp_path, row).outputs[0].choices == {"A": "neon", "B": "zinc"}


def test_a_short_text_beside_a_prompt_and_a_model_is_the_reply(tmp_path):
    row = {"question_id": 1, "prompt": "Is it zinc?", "text": "Yes", "model_id": "ash"}
    assert run_of(tmp_path, row).texts == ["Yes"]


def test_a_prediction_that_is_not_from_the_output_raises_a_doubt(tmp_path):
    with pytest.raises(UnclearMappingError, match="`output` and `prediction`"):
        run_of(tmp_path, {"instruction": "Add.", "output": "42", "prediction": "41"})


def test_no_credential_shows_in_a_name_a_slice_or_an_error(tmp_path):
    row = {
        "model": "https://me:hunter2@host.test/ash?api_key=hunter2&size=7b",
        "response": "",
        "error": "403 for https://host.test/v1?key=hunter2 with Bearer hunter2hunter2",
        "server": "https://host.test/hunter2",
        "openai_key": "hunter2",
        "note": "sk-hunter2hunter2",
        "language": "sk-SK",
    }
    one = run_of(tmp_path, row)
    assert "hunter2" not in repr(one)
    assert one.run.model == "https://[hidden]@host.test/ash?api_key=[hidden]&size=7b"
    assert one.outputs[0].slices == {"language": "sk-SK"}
