"""The token-cap case: a thinking model runs out of tokens on the hardest categories."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from retally.example import problems
from retally.example.cast import LARGE, SMALL, THINKER, TINY, Row, generated, solved
from retally.example.musing import ENDLESS, muse

TASK = "science-exam"
VARIANT = "step-by-step"

# Each category's templates, its questions, and how many of them the thinker finishes.
_CATEGORIES = {
    "thermodynamics": (problems.THERMODYNAMICS, 8, 0),
    "number theory": (problems.NUMBER_THEORY, 3, 0),
    "probability": (problems.PROBABILITY, 11, 1),
    "circuits": (problems.CIRCUITS, 12, 3),
    "mechanics": (problems.MECHANICS, 66, 32),
}
_RIGHT = {LARGE: 74, SMALL: 57, TINY: 46}
_RIGHT_OF_FINISHED = 31
_RIGHT_IN_RERUN = 70
_SLIPS = (0.25, 0.5, 0.75, 1.25, 1.5, 2)
_INSTRUCTION = "Think step by step, then end with a line of the form 'Answer: X'."
_ANSWER_LINE = re.compile(r"^Answer: ([A-D])$", re.MULTILINE)
_WRITE_UPS = (
    "{idea}.\n\n{working} = {value}\n\nThis is option {label}.",
    "**Approach.** {idea}.\n\n**Calculation.** {working} = {value}",
    "1. {idea}.\n2. Substituting the given values gives {working}.\n3. That comes to {value}.",
    "{idea}, so we evaluate {working} and get {value}.",
)


@dataclass(frozen=True)
class _Question:
    item: str
    category: str
    problem: problems.Problem
    values: dict[str, float]
    key: str
    difficulty: float
    finished: bool

    @property
    def options(self) -> dict[str, str]:
        return {label: self.problem.show(value) for label, value in self.values.items()}

    def pick(self, rng: Random, right: set[str]) -> str:
        others = [label for label in self.values if label != self.key]
        return self.key if self.item in right else rng.choice(others)


def rows() -> Iterator[Row]:
    questions = _questions()
    difficulty = {question.item: question.difficulty for question in questions}
    for model in (LARGE, SMALL, THINKER, TINY):
        rng = Random(f"{TASK} {model}")
        thinks = model == THINKER
        right = _thinkers_right(questions) if thinks else solved(rng, difficulty, _RIGHT[model])
        for question in questions:
            label = question.key if thinks and not question.finished else question.pick(rng, right)
            reply = generated(_reply(rng, question, label, thinks))
            line = _ANSWER_LINE.search(reply["output"])
            listed = "\n".join(f"{label}. {text}" for label, text in question.options.items())
            yield {
                "model": model,
                "task": TASK,
                "variant": VARIANT,
                "item": question.item,
                "category": question.category,
                "prompt": f"{question.problem.question}\n\n{listed}\n\n{_INSTRUCTION}",
                "choices": question.options,
                "reference": question.key,
                **reply,
                "harness_answer": line[1] if line else None,
                "harness_score": int(line is not None and line[1] == question.key),
                "harness_error": None if line else "no line of the form 'Answer: X'",
            }


def rerun_replies() -> dict[str, Row]:
    """By item, the thinking model's replies with thinking off and decoding held to a schema."""
    questions = _questions()
    rng = Random(f"{TASK} again")
    before = _thinkers_right(questions)
    # What it got right with room to think, it mostly gets right without.
    difficulty = {one.item: one.difficulty - 0.4 * (one.item in before) for one in questions}
    right = solved(rng, difficulty, _RIGHT_IN_RERUN)
    return {one.item: _as_ollama(json.dumps({"answer": one.pick(rng, right)})) for one in questions}


def _as_ollama(text: str) -> Row:
    return {
        "model": THINKER,
        "created_at": "2026-01-01T00:00:00Z",
        "message": {"role": "assistant", "content": text},
        "done": True,
        "done_reason": "stop",
        "eval_count": generated(text)["output_tokens"],
    }


def _questions() -> list[_Question]:
    rng = Random(TASK)
    drawn = [
        (category, problem, place < finished, 1 - finished / count)
        for category, (templates, count, finished) in _CATEGORIES.items()
        for place, problem in enumerate(problems.draw(rng, templates, count))
    ]
    rng.shuffle(drawn)
    questions = []
    for number, (category, problem, finished, hardness) in enumerate(drawn, 1):
        slips = [problem.value * slip for slip in rng.sample(_SLIPS, 3)]
        values = [problem.value, *(slips if problem.unit else map(round, slips))]
        rng.shuffle(values)
        labelled = dict(zip("ABCD", values, strict=True))
        key = "ABCD"[values.index(problem.value)]
        difficulty = (hardness + rng.random()) / 2
        item = f"q{number:03}"
        questions.append(_Question(item, category, problem, labelled, key, difficulty, finished))
    return questions


def _thinkers_right(questions: list[_Question]) -> set[str]:
    finished = {one.item: one.difficulty for one in questions if one.finished}
    return solved(Random(THINKER), finished, _RIGHT_OF_FINISHED)


def _reply(rng: Random, question: _Question, label: str, thinks: bool) -> str:
    problem, value = question.problem, question.values[label]
    write_up = rng.choice(_WRITE_UPS).format(
        idea=problem.idea, working=problem.working, value=problem.show(value), label=label
    )
    rounds = rng.randint(3, 14) if question.finished else ENDLESS
    thought = muse(rng, problem, value, question.options, rounds) if thinks else ""
    return f"{thought}{write_up}\n\nAnswer: {label}"
