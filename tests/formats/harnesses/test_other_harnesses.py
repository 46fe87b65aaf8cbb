from retally.outputs import Scorer, Verdict
from tests.formats.harnesses import samples
from tests.formats.harnesses.samples import HELM_RUN, OPTIONS, QUESTION, STAMP
from tests.support.harnesses import runs_of


def test_promptfoo_tells_a_failed_assertion_from_a_failed_request(tmp_path):
    (one,) = runs_of(tmp_path, samples.promptfoo())
    assert (one.run.task, one.run.variant) == ("Doubling", "Double {{word}}")
    assert [output.error for output in one.outputs] == [None, None, "Rate limit"]
    assert [(o.item, o.repeat, o.reference) for o in one.outputs] == [
        ("0", 0, "4"),
        ("0", 1, "4"),
        ("2", 0, "6"),
    ]
    assert [(o.output_tokens, o.max_tokens) for o in one.outputs[:2]] == [(None, 8), (8, 8)]
    assert (one.contract.kind, one.reported("pass")) == ("number", 1 / 3)


def test_promptfoo_rows_are_read_as_json_lines_and_a_rubric_gives_no_recount(tmp_path):
    rows = samples.promptfoo()["output.json"]["results"]["results"]
    rows[1]["testCase"]["assert"] = [{"type": "llm-rubric", "value": "Is polite"}]
    (one,) = runs_of(tmp_path, {"output.jsonl": rows})
    assert (len(one.outputs), one.contract.metric) == (3, None)


def test_helm_scores_each_split_by_its_headline_metric(tmp_path):
    test, valid = runs_of(tmp_path, samples.helm())
    assert (test.run.model, test.run.task) == ("acme/small", "metals:method=multiple_choice_joint")
    assert (test.run.variant, valid.run.variant) == ("test", "valid")
    assert test.run.scorers == [Scorer("exact_match", summary=0.5)]
    assert [o.verdicts["exact_match"].score for o in test.outputs] == [1, 0]
    output = test.outputs[1]
    assert (output.text, output.reference, output.choices) == ("The", "B", OPTIONS)
    assert (output.finish_reason, output.output_tokens, output.max_tokens) == ("length", 1, 1)


def test_helm_requests_for_each_option_make_one_output_without_text(tmp_path):
    files = samples.helm()
    state = files[f"{HELM_RUN}/scenario_state.json"]
    state["adapter_spec"]["method"] = "multiple_choice_separate_original"
    state["request_states"] *= 2
    test, _ = runs_of(tmp_path, files)
    assert [(output.loglikelihood, output.text) for output in test.outputs] == [(True, "")] * 2
    assert test.reported("exact_match") == 0.5


def test_helm_keeps_a_perturbed_instance_and_its_score_apart(tmp_path):
    files = samples.helm()
    typos = {"name": "typos", "prob": 0.05}
    state = files[f"{HELM_RUN}/scenario_state.json"]["request_states"][1]
    state["instance"] |= {"id": "id1", "perturbation": typos}
    files[f"{HELM_RUN}/per_instance_stats.json"][0] |= {"instance_id": "id1", "perturbation": typos}
    scores = {one.run.variant: one.reported("exact_match") for one in runs_of(tmp_path, files)}
    assert scores == {"test": 1, "test, typos": 0, "valid": 1}


def test_lighteval_takes_the_models_cap_over_the_tasks(tmp_path):
    (one,) = runs_of(tmp_path, samples.lighteval())
    (output,) = one.outputs
    assert (one.run.model, one.run.task, one.run.name) == ("acme/small-v2", "metals|0", STAMP)
    assert (output.item, output.reference, output.choices) == ("7", "B", OPTIONS)
    assert (output.reasoning, output.output_tokens, output.max_tokens) == ("Zinc.", 3, 32)
    assert output.verdicts == {"extractive_match": Verdict(1.0, "B", parsed=True)}


def test_early_lighteval_spells_its_lists_as_python_does(tmp_path):
    row = {
        "full_prompt": "6 x 7?",
        "predictions": "['It is 42']",
        "gold": "['Multiply. #### 42']",
        "cont_tokens": "[[1, 2, 3]]",
        "metrics": "{'qem': 1}",
    }
    name = f"details/acme/small/{STAMP}/details_suite|sums|0_{STAMP}.parquet"
    (one,) = runs_of(tmp_path, {name: [row]})
    (output,) = one.outputs
    assert (one.run.model, one.run.task, one.reported("qem")) == ("acme/small", "suite|sums|0", 1)
    assert (output.item, output.text, output.reference) == ("0", "It is 42", "42")


def test_opencompass_joins_the_files_of_a_split_task_to_its_results(tmp_path):
    (one,) = runs_of(tmp_path, samples.opencompass())
    assert (one.run.model, one.run.task) == ("small", "metals")
    assert one.run.scorers == [Scorer("accuracy", summary=0.5)]
    assert [(o.item, o.choices, o.verdicts["accuracy"]) for o in one.outputs] == [
        ("0", OPTIONS, Verdict(1.0, "B", parsed=True)),
        ("1", OPTIONS, Verdict(0.0, parsed=False)),
    ]


def test_opencompass_repeats_go_through_the_items_again(tmp_path):
    predictions = {str(at): {"origin_prompt": "?", "prediction": f"It is {at}"} for at in range(4)}
    details = [
        {"pred": ["0", "2"], "answer": ["2", "2"], "correct": [False, True]},
        {"pred": ["1", "3"], "answer": ["1", "1"], "correct": [True, False]},
    ]
    files = {"predictions/m/sums.json": predictions, "results/m/sums.json": {"details": details}}
    (one,) = runs_of(tmp_path, files)
    assert [(o.item, o.repeat, o.reference, o.verdicts["accuracy"].score) for o in one.outputs] == [
        ("0", 0, "2", 0),
        ("1", 0, "1", 1),
        ("0", 1, "2", 1),
        ("1", 1, "1", 0),
    ]


def test_opencompass_perplexity_runs_have_no_text(tmp_path):
    item = {"in-context examples": "", "label: A": {"PPL": 2.0}, "prediction": 0, "gold": 1}
    (one,) = runs_of(tmp_path, {"predictions/m/quiz.json": {"0": item}})
    assert one.outputs[0].loglikelihood


def test_vlmevalkit_counts_each_output_once_and_marks_guesses(tmp_path):
    (one,) = runs_of(tmp_path, samples.vlmevalkit())
    read, failed, guessed = one.outputs
    assert (one.run.model, one.run.task, one.run.variant) == ("small_vl", "Ores_DEV", "")
    assert one.run.scorers == [Scorer(summary=0.6667)]
    assert (read.item, read.choices, read.slices) == ("1", OPTIONS, {"category": "ores"})
    assert read.prompt[0].text == QUESTION.removesuffix("\nAnswer:")
    assert read.verdicts == {"": Verdict(1.0)}
    assert (failed.error, failed.verdicts[""].parsed) == (failed.text, False)
    assert (guessed.verdicts[""].guessed, guessed.verdicts[""].score) == (True, 1.0)


def test_vlmevalkit_circular_scoring_gives_no_recount(tmp_path):
    files = samples.vlmevalkit()
    rows = files["small_vl/small_vl_Ores_DEV.xlsx"]
    rows.append(rows[0] | {"index": 1_000_001})
    (one,) = runs_of(tmp_path, files)
    assert (one.contract.kind, one.contract.metric) == ("choice", None)


def test_a_lone_scored_vlmevalkit_table_is_a_whole_run(tmp_path):
    name, rows = list(samples.vlmevalkit().items())[1]
    (one,) = runs_of(tmp_path, {name.partition("/")[2]: rows})
    assert (one.run.model, one.run.task, one.reported("")) == ("small_vl", "Ores_DEV", 2 / 3)
