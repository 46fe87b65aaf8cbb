"""Run in the harnesses' environment: Inspect evaluates a model that replays rows.

python write_inspect_log.py ROWS.jsonl FOLDER
"""

import json
import re
import sys
from pathlib import Path

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import choice
from inspect_ai.solver import multiple_choice

rows = [json.loads(line) for line in Path(sys.argv[1]).read_bytes().splitlines()]


def reply(messages, *_):
    row = rows[int(re.search(r"Question (\d+)", messages[-1].text)[1])]
    reason = "max_tokens" if row["finish_reason"] == "length" else "stop"
    output = ModelOutput.from_content("mockllm", row["output"], reason)
    tokens = row["output_tokens"]
    output.usage = ModelUsage(input_tokens=80, output_tokens=tokens, total_tokens=80 + tokens)
    return output


samples = [
    Sample(
        row["prompt"],
        choices=list(row["choices"].values()),
        target=row["reference"],
        metadata={"subject": row["subject"]},
    )
    for row in rows
]
task = Task(samples, solver=multiple_choice(cot=True), scorer=choice(), name="tanks")
model = get_model("mockllm/model", custom_outputs=reply)
(log,) = eval(task, model=model, log_dir=sys.argv[2], display="none", log_realtime=False)
assert log.status == "success", log.error
