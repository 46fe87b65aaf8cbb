"""Runs in the harnesses' environment, in a folder that holds the recipe and the questions."""

import json

from lm_eval import simple_evaluate
from lm_eval.models.dummy import DummyLM
from lm_eval.tasks import TaskManager


class Scripted(DummyLM):
    def generate_until(self, requests, disable_tqdm=False):
        return [request.doc["reply"] for request in requests]


results = simple_evaluate(
    Scripted(), tasks=["quiz"], task_manager=TaskManager(include_path=".", include_defaults=False)
)
samples = results["samples"]["quiz"]
prompt, settings = samples[0]["arguments"][0]
result = {
    "answers": [sample["filtered_resps"][0] for sample in samples],
    "accuracy": results["results"]["quiz"]["exact_match,retally"],
    "request": [prompt, settings["until"]],
}
print(json.dumps(result))
