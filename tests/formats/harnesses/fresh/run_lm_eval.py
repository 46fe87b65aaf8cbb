"""Run in the harnesses' environment: writes lm-eval logs of a scripted model into a folder."""

import sys

import datasets
from lm_eval import simple_evaluate
from lm_eval.api.model import LM
from lm_eval.loggers import EvaluationTracker
from lm_eval.tasks import TaskManager

REPLIES = {"6 x 7": "Six sevens.\n#### 42", "9 + 4": "That makes 13", "8 - 3": "No idea."}
ROWS = [
    {"question": "6 x 7", "answer": "Multiply.\n#### 42", "topic": "times", "parity": 0},
    {"question": "9 + 4", "answer": "Add.\n#### 13", "topic": "plus", "parity": 1},
    {"question": "8 - 3", "answer": "Subtract.\n#### 5", "topic": "minus", "parity": 1},
]


class Scripted(LM):
    def generate_until(self, requests):
        return [REPLIES[request.doc["question"]] for request in requests]

    def loglikelihood(self, requests):
        return [(-1.0 - request.idx, False) for request in requests]

    def loglikelihood_rolling(self, requests):
        return [-3.5 for _ in requests]


def rows(**_):
    return datasets.DatasetDict(test=datasets.Dataset.from_list(ROWS))


def by_pattern(name, pattern):
    steps = [{"function": "regex", "regex_pattern": pattern}, {"function": "take_first"}]
    return {"name": name, "filter": steps}


shared = {"custom_dataset": rows, "test_split": "test", "doc_to_text": "Question: {{question}}"}
exact_match = {"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}
tasks = [
    {
        **shared,
        "task": "small_sums",
        "output_type": "generate_until",
        "doc_to_target": "{{answer}}",
        "generation_kwargs": {"until": ["Question:"], "max_gen_toks": 32},
        "filter_list": [by_pattern("strict", r"#### (\d+)"), by_pattern("flexible", r"(\d+)")],
        "metric_list": [{**exact_match, "regexes_to_ignore": ["(?s).*#### "]}],
    },
    {
        **shared,
        "task": "parity",
        "output_type": "multiple_choice",
        "doc_to_choice": ["even", "odd"],
        "doc_to_target": "parity",
    },
    {
        **shared,
        "task": "fluency",
        "output_type": "loglikelihood_rolling",
        "doc_to_target": "answer",
    },
]
tracker = EvaluationTracker(output_path=sys.argv[1])
results = simple_evaluate(
    model=Scripted(),
    model_args="pretrained=acme/scripted,api_key=sk-not-to-be-shown",
    tasks=tasks,
    task_manager=TaskManager(include_defaults=False),
    evaluation_tracker=tracker,
    bootstrap_iters=0,
    torch_random_seed=None,
)
samples = results.pop("samples")
tracker.save_results_aggregated(results=results, samples=samples)
for task, own in samples.items():
    tracker.save_results_samples(task_name=task, samples=own)
