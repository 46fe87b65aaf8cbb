"""Run in the harnesses' environment: writes Inspect logs of a scripted model into a folder."""

import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.log import write_eval_log
from inspect_ai.model import ContentReasoning, ContentText, ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import choice, includes, match, model_graded_qa
from inspect_ai.solver import generate, multiple_choice

LONG_QUESTION = "Take your time over this one. " * 8 + "What is 6 x 7?"
REPLIES = {
    "6 x 7": ([ContentReasoning(reasoning="Six sevens."), ContentText(text="It is 42.")], "stop"),
    "9 + 4": ("First I add the", "max_tokens"),
    "8 - 3": ("5, or maybe 6", "stop"),
    "metal": ("ANSWER: B", "stop"),
    "gas": ("I would pick the first one.", "stop"),
    "": ("GRADE: C", "stop"),
}


def reply(messages, *_):
    asked = messages[-1].text
    key = "" if "GRADE" in asked else next(key for key in REPLIES if key in asked)
    content, stop_reason = REPLIES[key]
    output = ModelOutput.from_content("mockllm", content, stop_reason)
    output.usage = ModelUsage(input_tokens=5, output_tokens=7, total_tokens=12)
    return output


sums = [
    Sample(LONG_QUESTION, target="42", metadata={"topic": "times"}),
    Sample("What is 9 + 4?", target="13", metadata={"topic": "plus"}),
    Sample("What is 8 - 3?", target="5", metadata={"topic": "minus"}),
]
elements = [
    Sample("Which is a metal?", choices=["neon", "zinc", "salt"], target="B"),
    Sample("Which is a gas?", choices=["neon", "zinc", "salt"], target="A"),
]
tasks = [
    Task(
        sums,
        solver=generate(max_tokens=7),
        scorer=[match(numeric=True), includes()],
        epochs=2,
        name="sums",
    ),
    Task(elements, solver=multiple_choice(), scorer=choice(), name="elements"),
    Task(sums[:1], scorer=model_graded_qa(), name="judged"),
]
model = get_model("mockllm/model", custom_outputs=reply)
for log in eval(tasks, model=model, log_dir=f"{sys.argv[1]}/eval", display="none"):
    assert log.status == "success", log.error
    write_eval_log(log, f"{sys.argv[1]}/json/{log.eval.task}.json", format="json")
