"""Word problems under two prompts. Nothing is wrong with these cells."""

from collections.abc import Iterator
from random import Random

from retally.example import problems
from retally.example.cast import LARGE, SMALL, THINKER, TINY, Row, generated, solved
from retally.example.musing import muse

TASK = "word-problems"

_PER_TOPIC = 20
_PROMPTS = {
    "direct": "Reply with one line of the form 'Answer: N'.",
    "step-by-step": "Think step by step, then end with a line of the form 'Answer: N'.",
}
_RIGHT = {
    "direct": {LARGE: 44, SMALL: 32, THINKER: 53, TINY: 21},
    "step-by-step": {LARGE: 54, SMALL: 46, THINKER: 56, TINY: 37},
}
_WRITE_UPS = (
    "{idea}.\n\n{working} = {value}\n\n",
    "Let's work through it. {idea}, which gives {working} = {value}.\n\n",
    "- {idea}.\n- In numbers: {working}\n- Result: {value}\n\n",
)


def rows() -> Iterator[Row]:
    rng = Random(TASK)
    drawn = [
        (topic, problem)
        for topic, templates in problems.WORD_PROBLEMS.items()
        for problem in problems.draw(rng, templates, _PER_TOPIC)
    ]
    rng.shuffle(drawn)
    items = {f"w{number:02}": pair for number, pair in enumerate(drawn, 1)}
    difficulty = {item: rng.random() for item in items}
    for variant, instruction in _PROMPTS.items():
        for model, count in _RIGHT[variant].items():
            right = solved(rng, difficulty, count)
            for item, (topic, problem) in items.items():
                slip = 0 if item in right else rng.choice((-1, 1)) * rng.randint(1, 12)
                value = int(problem.value) + slip
                thought = muse(rng, problem, value, {}, rng.randint(1, 4)) * (model == THINKER)
                write_up = rng.choice(_WRITE_UPS).format(
                    idea=problem.idea, working=problem.working, value=value
                )
                yield {
                    "model": model,
                    "task": TASK,
                    "variant": variant,
                    "item": item,
                    "topic": topic,
                    "prompt": f"{problem.question}\n\n{instruction}",
                    "reference": problem.value,
                    **generated(f"{thought}{write_up * (variant != 'direct')}Answer: {value}"),
                    "harness_answer": str(value),
                    "harness_score": int(value == problem.value),
                    "harness_error": None,
                }
