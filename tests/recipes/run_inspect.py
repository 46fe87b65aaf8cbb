"""Runs in the harnesses' environment, in a folder that holds the recipe and the replies."""

import json
from pathlib import Path

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from retally_scorer import number

rows = [json.loads(line) for line in Path("replies.jsonl").read_text().splitlines()]


def reply(messages, *_):
    row = rows[int(messages[-1].text)]
    output = ModelOutput.from_content("mock", row["text"], stop_reason=row["stop"])
    # Without counts, the mock would download a tokenizer to make them.
    output.usage = ModelUsage()
    return output


samples = [Sample(input=str(index), target="1,200") for index in range(len(rows))]
(log,) = inspect_ai.eval(
    inspect_ai.Task(dataset=samples, scorer=number()),
    model=get_model("mockllm/model", custom_outputs=reply),
    display="none",
    log_dir="logs",
)
assert log.status == "success", log.error
scores = [sample.scores["number"] for sample in log.samples]
result = {
    "scores": [[score.value, score.answer, score.explanation] for score in scores],
    "accuracy": log.results.scores[0].metrics["accuracy"].value,
}
print(json.dumps(result))
