"""A small log of each harness, as files by path. Each call builds a fresh one to change."""

SECRET = "sk-do-not-show-0123456789"
PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJ"
    "AAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
)
STAMP = "2026-03-04T05-06-07.123456"
QUESTION = "Which is a metal?\nA. neon\nB. zinc\nAnswer:"
OPTIONS = {"A": "neon", "B": "zinc"}

LM_EVAL_SAMPLES = f"acme__small/samples_metal_quiz_{STAMP}.jsonl"
LM_EVAL_RESULTS = f"acme__small/results_{STAMP}.json"
HELM_RUN = "runs/v1/metals:method=multiple_choice_joint,model=acme_small"


def lm_eval_row(doc_id, text, name, answer):
    settings = {"until": list("uvwxy"), "max_new_tokens": 4096, "max_gen_toks": 64}
    return {
        "doc_id": doc_id,
        "doc": {"question": "Which?", "answer": "B", "subject": "chemistry", "api_key": SECRET},
        "target": "B",
        "arguments": {"gen_args_0": {"arg_0": QUESTION, "arg_1": settings}},
        "resps": [[text]],
        "filtered_resps": [answer],
        "filter": name,
        "metrics": ["exact_match"],
        "exact_match": float(answer == "B"),
    }


def lm_eval():
    steps = [{"function": "regex", "regex_pattern": "(.)"}, {"function": "take_first"}]
    filters = [{"name": name, "filter": steps} for name in ("strict", "loose")]
    return {
        LM_EVAL_SAMPLES: [
            lm_eval_row(0, "Answer: B", "strict", "B"),
            lm_eval_row(1, "I pick B", "strict", "[invalid]"),
            lm_eval_row(0, "Answer: B", "loose", "B"),
            lm_eval_row(1, "I pick B", "loose", "B"),
        ],
        LM_EVAL_RESULTS: {
            "results": {"metal_quiz": {"exact_match,strict": 0.5, "exact_match,loose": 1.0}},
            "configs": {"metal_quiz": {"filter_list": filters, "num_fewshot": 0}},
            "n-samples": {"metal_quiz": {"effective": 2}},
            "config": {
                "model": "local-chat-completions",
                "model_args": f"model=acme/small-chat,api_key={SECRET}",
            },
            "model_name": "",
        },
    }


def lmms_eval():
    row = {
        "doc_id": 0,
        "target": "B",
        "resps": ["<think>Zinc.</think> B"],
        "filtered_resps": "B",
        "token_counts": [{"output_tokens": 9, "reasoning_tokens": 6}],
        "input_media": ["pictures/0.png"],
        "quiz_acc": {"parsed_pred": ["B"], "answer": "B"},
        "judged": {"score": 1},
        "submission": {"0": "B"},
        "input": QUESTION,
    }
    plain = {"doc_id": 1, "target": "(B) zinc", "filtered_resps": ["Hm"], "input": QUESTION}
    return {
        "out/20260304_050607_samples_pictures_val.jsonl": [row, plain],
        "out/20260304_050607_results.json": {
            "results": {"pictures_val": {}},
            "configs": {"pictures_val": {"generation_kwargs": {"max_new_tokens": 16}}},
            "model_name": "acme/eyes",
        },
    }


def inspect():
    picture = {"type": "image", "image": "attachment://picture"}
    asked = {"role": "user", "content": [{"type": "text", "text": "attachment://q"}, picture]}
    thought = {"type": "reasoning", "reasoning": "Q2lwaGVy", "summary": "Zinc.", "redacted": True}
    reply = {"role": "assistant", "content": [thought, {"type": "text", "text": "ANSWER: B"}]}
    usage = {"input_tokens": 10, "output_tokens": 30, "reasoning_tokens": 20, "total_tokens": 60}
    answered = {
        "id": "q1",
        "epoch": 2,
        "input": "Which is a metal?",
        "choices": ["neon", "zinc"],
        "target": "B",
        "messages": [asked, reply],
        "output": {"choices": [{"message": reply, "stop_reason": "stop"}], "usage": usage},
        "scores": {"choice": {"value": "C", "answer": "B"}},
        "metadata": {"subject": "chemistry", "note": SECRET, "output_tokens": 30},
        "events": [
            {"event": "model", "config": {"max_tokens": 99, "stop_seqs": ["END"]}},
            {"event": "span_begin", "name": "scorers", "type": "scorers"},
            {"event": "span_begin", "name": "choice", "type": "scorer"},
        ],
        "attachments": {"q": QUESTION, "picture": f"data:image/png;base64,{PIXEL}"},
    }
    failed = {"id": "q2", "input": "Which?", "target": "A", "error": {"message": "Timed out"}}
    spec = {
        "task": "metals",
        "model": "acme/small",
        "created": "2026-03-04T05:06:07",
        "task_args_passed": {"cot": True, "api_key": SECRET},
        "model_args": {"api_key": SECRET},
        "dataset": {"sample_ids": ["q1", "q2"]},
        "config": {"epochs": 2},
        "scorers": [{"name": "choice"}],
    }
    plan = {"config": {"max_tokens": 500, "extra_headers": {"Authorization": SECRET}}}
    log = {"version": 2, "status": "started", "eval": spec, "plan": plan}
    return {"log.json": {**log, "samples": [answered, failed]}}


def promptfoo():
    def result(index, word, response, success, **more):
        checks = [{"type": "equals", "value": "{{ expected }}"}]
        return {
            "prompt": {"raw": f"Double {word}", "label": "Double {{word}}"},
            "provider": {"id": "openai:chat:small", "label": ""},
            "response": response,
            "success": success,
            "testCase": {"vars": {"word": word, "expected": 2 * word}, "assert": checks},
            "promptIdx": 0,
            "testIdx": index,
            **more,
        }

    cut = {"output": "Twice", "finishReason": "length", "tokenUsage": {"completion": 8}}
    results = [
        result(0, 2, {"output": "4", "tokenUsage": {"completion": 0}, "cached": True}, True),
        result(1, 2, cut, False, error="Expected 4", failureReason=1),
        result(2, 3, {"error": "Rate limit"}, False, error="Rate limit", failureReason=2),
    ]
    provider = {"id": "openai:chat:small", "config": {"max_tokens": 8, "apiKey": SECRET}}
    return {
        "output.json": {
            "evalId": "eval-1",
            "results": {"version": 3, "results": results},
            "config": {"description": "Doubling", "providers": [provider]},
        }
    }


def helm():
    def state(instance_id, split, text):
        references = [
            {"output": {"text": "neon"}, "tags": []},
            {"output": {"text": "zinc"}, "tags": ["correct"]},
        ]
        completion = {
            "text": text,
            "tokens": [{"text": text}],
            "finish_reason": {"reason": "length"},
        }
        return {
            "instance": {"id": instance_id, "split": split, "references": references},
            "train_trial_index": 0,
            "output_mapping": dict(OPTIONS),
            "request": {"prompt": QUESTION, "max_tokens": 1, "stop_sequences": ["\n"]},
            "result": {"success": True, "completions": [completion]},
        }

    def stats(instance_id, score):
        names = ("num_references", "quasi_exact_match", "exact_match", "exact_match@5")
        return {
            "instance_id": instance_id,
            "train_trial_index": 0,
            "stats": [{"name": {"name": name}, "mean": score} for name in names],
        }

    adapter = {"method": "multiple_choice_joint", "model": "acme/small"}
    states = [state("id1", "test", "B"), state("id2", "test", "The"), state("id3", "valid", "B")]
    worst = {"name": "robustness", "computed_on": "worst"}
    return {
        f"{HELM_RUN}/scenario_state.json": {"adapter_spec": adapter, "request_states": states},
        f"{HELM_RUN}/run_spec.json": {"name": HELM_RUN.rpartition("/")[2], "adapter_spec": adapter},
        f"{HELM_RUN}/per_instance_stats.json": [stats("id2", 0), stats("id1", 1), stats("id3", 1)],
        f"{HELM_RUN}/stats.json": [
            {"name": {"name": "exact_match", "split": "test"}, "mean": 0.5},
            {"name": {"name": "exact_match", "split": "test", "perturbation": worst}, "mean": 0.0},
        ],
    }


def lighteval():
    doc = {
        "id": "7",
        "task_name": "metals|0",
        "query": QUESTION,
        "choices": ["A", "B"],
        "gold_index": 1,
        "generation_size": 256,
        "stop_sequences": ["Question:"],
        "specific": {"extracted_predictions": ["B"], "level": "easy"},
    }
    response = {"text": ["Answer: B"], "reasonings": ["Zinc."], "output_tokens": [[5, 6, 7]]}
    model = {"generation_parameters": {"max_new_tokens": 32}, "api_key": SECRET}
    return {
        f"details/acme/small/{STAMP}/details_metals|0_{STAMP}.parquet": [
            {"doc": doc, "model_response": response, "metric": {"extractive_match": 1.0}}
        ],
        f"results/acme/small/results_{STAMP}.json": {
            "config_general": {"model_name": "acme/small-v2", "model_config": model},
            "results": {"metals|0": {"extractive_match": 1.0}},
        },
    }


def opencompass():
    def item(text):
        return {
            "origin_prompt": [{"role": "HUMAN", "prompt": QUESTION}],
            "prediction": text,
            "gold": "B",
        }

    details = {
        "type": "GEN",
        "0": {"predictions": "B", "references": "B", "correct": True},
        "1": {"predictions": "", "references": "B", "correct": False},
    }
    return {
        "20260304/predictions/small/metals_0.json": {"0": item("It is B.")},
        "20260304/predictions/small/metals_1.json": {"0": item("Zinc, I think.")},
        "20260304/results/small/metals.json": {"accuracy": 50.0, "details": details},
    }


def vlmevalkit():
    def row(index, prediction):
        question = {"index": index, "question": "Which is a metal?", "A": "neon", "B": "zinc"}
        return {**question, "C": None, "answer": "B", "category": "ores", "prediction": prediction}

    rows = [row(1, "B."), row(2, "Failed to obtain answer via API."), row(3, "Hard to say")]
    logs = [
        (1, "Match Log: B.. "),
        (0, "Match Log: Failed in Prefetch, no GPT-based answer matching. "),
        (1, "Match Log: Failed to predict, thus randomly generate one. . "),
    ]
    scored = [{**one, "hit": hit, "log": log} for one, (hit, log) in zip(rows, logs, strict=True)]
    return {
        "small_vl/small_vl_Ores_DEV.xlsx": rows,
        "small_vl/small_vl_Ores_DEV_openai_result.xlsx": scored,
        "small_vl/small_vl_Ores_DEV_acc.csv": "split,Overall\nnone,0.6667\n",
    }


ALL = (lm_eval, lmms_eval, inspect, promptfoo, helm, lighteval, opencompass, vlmevalkit)
