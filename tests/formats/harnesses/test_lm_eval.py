import json

import pytest

from retally.errors import InputError
from retally.outputs import Message, Scorer, Verdict
from tests.formats.harnesses import samples
from tests.formats.harnesses.samples import LM_EVAL_RESULTS, LM_EVAL_SAMPLES, OPTIONS, lm_eval_row
from tests.support.harnesses import runs_of


def config_in(files):
    return files[LM_EVAL_RESULTS]["configs"]["metal_quiz"]


def test_two_filters_are_two_scorers_of_one_generation(tmp_path):
    (one,) = runs_of(tmp_path, samples.lm_eval())
    assert (one.run.model, one.run.task, one.run.planned) == ("acme/small-chat", "metal_quiz", 2)
    assert one.run.scorers == [Scorer("strict", summary=0.5), Scorer("loose", summary=1.0)]
    assert [output.text for output in one.outputs] == ["Answer: B", "I pick B"]
    assert one.outputs[1].verdicts == {
        "strict": Verdict(0.0, parsed=False),
        "loose": Verdict(1.0, "B", parsed=True),
    }


def test_an_output_has_the_cap_and_stops_that_applied(tmp_path):
    output = runs_of(tmp_path, samples.lm_eval())[0].outputs[0]
    assert (output.max_tokens, output.stop) == (64, tuple("uvwx"))
    assert (output.choices, output.slices) == (OPTIONS, {"subject": "chemistry"})
    assert (output.finish_reason, output.output_tokens) == (None, None)


@pytest.mark.parametrize(
    ("config", "cap"),
    [
        ({"model": "hf", "model_args": {"max_gen_toks": 700}}, 700),
        ({"model": "vllm"}, 256),
        ({"model": "my-own-backend"}, None),
    ],
)
def test_a_request_without_a_cap_gets_the_backends(tmp_path, config, cap):
    files = samples.lm_eval()
    files[LM_EVAL_RESULTS]["config"] = config
    files[LM_EVAL_SAMPLES][0]["arguments"]["gen_args_0"]["arg_1"] = {}
    assert runs_of(tmp_path, files)[0].outputs[0].max_tokens == cap


def test_filters_are_merged_in_any_order_and_duplicates_stay(tmp_path):
    a, b, c, d = samples.lm_eval()[LM_EVAL_SAMPLES]
    (one,) = runs_of(tmp_path, {LM_EVAL_SAMPLES: [a, c, b, d, b, d]})
    assert one.run.model == "acme/small"
    assert [(output.item, len(output.verdicts)) for output in one.outputs] == [
        ("0", 2),
        ("1", 2),
        ("1", 2),
    ]


def test_the_array_layout_does_not_guess_which_filter_a_row_shows(tmp_path):
    files = samples.lm_eval()
    for row in files[LM_EVAL_SAMPLES]:
        del row["filter"], row["metrics"]
        row["arguments"] = [list(row["arguments"]["gen_args_0"].values())]
    (one,) = runs_of(
        tmp_path,
        {
            "pretrained__acme__small_metal_quiz.jsonl": json.dumps(files[LM_EVAL_SAMPLES]),
            "results.json": files[LM_EVAL_RESULTS],
        },
    )
    assert (one.run.task, len(one.outputs), one.outputs[0].max_tokens) == ("metal_quiz", 2, 64)
    assert (one.reported("filter 1"), one.reported("filter 2")) == (0.5, 1.0)


def test_without_a_filter_no_extraction_is_claimed(tmp_path):
    row = lm_eval_row(0, " B", "none", " B")
    row["arguments"]["gen_args_0"]["arg_0"] = ['[{"role": "system", "content": "Be brief."}]']
    (output,) = runs_of(tmp_path, {"renamed.jsonl": [row]})[0].outputs
    assert output.verdicts == {"none": Verdict(0.0)}
    assert output.prompt == (Message("system", "Be brief."),)


@pytest.mark.parametrize(
    ("steps", "scores", "recounted"),
    [(["take_first"], [1.0, None], True), (["majority_vote", "take_first"], [1.0, 1.0], False)],
)
def test_repeats_get_the_score_only_if_it_is_theirs(tmp_path, steps, scores, recounted):
    files = samples.lm_eval()
    functions = [{"function": step} for step in ("regex", *steps)]
    config_in(files)["filter_list"] = [{"name": "strict", "filter": functions}]
    files[LM_EVAL_SAMPLES] = [lm_eval_row(0, "", "strict", "B") | {"resps": [["B", "A"]]}]
    (one,) = runs_of(tmp_path, files)
    assert [(output.repeat, output.text) for output in one.outputs] == [(0, "B"), (1, "A")]
    assert [output.verdicts.get("strict", Verdict()).score for output in one.outputs] == scores
    assert (one.contract.metric is not None) == recounted


@pytest.mark.parametrize(
    ("metric", "because"),
    [("f1", "overlap"), ("prompt_level_strict_acc", "instructions"), ("llm_judge", "judged")],
)
def test_a_measure_that_cannot_be_repeated_gives_no_recount(tmp_path, metric, because):
    row = lm_eval_row(0, "B", "none", "B") | {"metrics": [metric], metric: 0.5}
    (one,) = runs_of(tmp_path, {LM_EVAL_SAMPLES: [row]})
    assert one.contract.metric is None
    assert because in one.contract.unscored_because


def test_a_score_past_1_has_no_known_maximum(tmp_path):
    row = lm_eval_row(0, "B", "none", "B") | {"metrics": ["bleu_max"], "bleu_max": 37.5}
    assert runs_of(tmp_path, {LM_EVAL_SAMPLES: [row]})[0].run.scorers[0].maximum is None


def test_a_file_cut_inside_a_row_is_refused_with_its_line(tmp_path):
    text = "\n".join(map(json.dumps, samples.lm_eval()[LM_EVAL_SAMPLES]))
    with pytest.raises(InputError, match=r"samples_metal_quiz.*, line 4"):
        runs_of(tmp_path, {LM_EVAL_SAMPLES: text[:-40]})


def test_lmms_eval_gives_tokens_images_and_the_answer_inside_a_metric(tmp_path):
    (one,) = runs_of(tmp_path, samples.lmms_eval())
    first, second = one.outputs
    assert (one.run.format, one.run.model, one.run.task) == (
        "lmms-eval",
        "acme/eyes",
        "pictures_val",
    )
    assert (first.text, second.text) == ("<think>Zinc.</think> B", "Hm")
    assert (first.output_tokens, first.reasoning_tokens, first.max_tokens) == (9, 6, 16)
    assert first.verdicts == {"quiz_acc": Verdict(None, "B", parsed=True), "judged": Verdict(1.0)}
    assert first.images[0].name == "pictures/0.png"
    assert first.choices == second.choices == OPTIONS


def test_early_lmms_eval_keeps_rows_and_configuration_in_one_file(tmp_path):
    row = {"doc_id": 0, "target": "B", "resps": [["B"]], "filtered_resps": ["B"], "acc": 1}
    log = {
        "args": {"model": "llava", "model_args": "pretrained=acme/eyes"},
        "model_configs": {"task": "pictures", "doc_to_text": "<function>"},
        "logs": [row],
    }
    (one,) = runs_of(tmp_path, {"pictures.json": log})
    assert (one.run.model, one.run.task, one.reported("acc")) == ("acme/eyes", "pictures", 1.0)
