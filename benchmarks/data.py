"""Made-up runs with varied text: real sentences in new orders, if RETALLY_CORPUS has them."""

import json
import os
import random
import re
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

RARE_WORD = "quillwort"
"""One output in a thousand holds it."""
OPTIONS = {"A": "12 litres", "B": "18 litres", "C": "24 litres", "D": "36 litres"}
SUBJECTS = ("algebra", "biology", "chemistry", "history", "law", "logic", "physics", "statistics")

_ENDINGS = (
    *["\n\nAnswer: {}"] * 10,
    *["\n\nThe answer is ({})."] * 4,
    "\n\n**Final answer: {}**",
    "\n\n\\boxed{{{}}}",
    "\n\nTherefore, option {} is correct.",
)
_GIVES_ANSWER = re.compile(r"(?i)answer|option|choice|correct|boxed|\b(?-i:[A-H])\b|[<>]|答案|选")
_COMMON = ("the", "of", "is", "a", "to", "and", "so", "we", "in", "that")


class Shape(NamedTuple):
    """How a number of outputs is divided, and how long each is."""

    models: int
    tasks: int
    thought: int = 0
    """Characters of reasoning before the reply."""
    thinning: int = 1
    """Long outputs come in smaller numbers, so that the bytes stay about the same."""

    def runs(self, size: int) -> tuple[int, int, int]:
        """Models, tasks, and the outputs of each run, which are at least ten."""
        total = size // self.thinning
        tasks = min(self.tasks, max(total // (10 * self.models), 1))
        return self.models, tasks, total // (self.models * tasks)


SHAPES = {
    "one": Shape(1, 1),
    "few": Shape(5, 2),
    "many": Shape(50, 50),
    "long": Shape(5, 2, thought=28_500, thinning=20),
}


def corpus() -> Path | None:
    folder = os.environ.get("RETALLY_CORPUS")
    return Path(folder) if folder else None


@cache
def sentences() -> list[str]:
    """None holds a special token or gives an answer, so each output's ending alone decides."""
    if not (folder := corpus()):
        return _invented_sentences()
    lines = (folder / "reading" / "mathvista.jsonl").read_bytes().splitlines()
    found = (s for line in lines for s in re.split(r"(?<=\.)\s+|\n", json.loads(line)["output"]))
    return sorted(
        {s for s in found if 30 < len(s) < 300 and s[-1] == "." and not _GIVES_ANSWER.search(s)}
    )


def _invented_sentences() -> list[str]:
    """Their words are as unevenly common as those of a language."""
    generator = random.Random(0)
    words = [*_COMMON, *(f"w{n}" for n in range(len(_COMMON), 50_000))]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    return [
        " ".join(generator.choices(words, cum_weights=weights, k=generator.randint(8, 30))) + "."
        for _ in range(20_000)
    ]


@cache
def _mean_length() -> float:
    return sum(map(len, sentences())) / len(sentences()) + 1


def prose(generator: random.Random, length: int) -> str:
    """About `length` characters, with a number that few other texts hold."""
    picked = generator.choices(sentences(), k=round(length / _mean_length()))
    picked.insert(len(picked) // 2, f"That makes {generator.randrange(10**5)}.\n\n")
    return " ".join(picked)


def rows(model: str, task: str, n: int, thought: int = 0) -> Iterator[dict[str, Any]]:
    """Choice outputs of 1.5 KB. The harness misses some answers, and one in twenty is cut off."""
    generator = random.Random(f"{model} {task}")
    for item in range(n):
        reference = "ABCD"[item % 4]
        answer = reference if generator.random() < 0.7 else generator.choice("ABCD")
        is_cut, ending = generator.random() < 0.05, generator.choice(_ENDINGS)
        text = prose(generator, 1460)
        if generator.random() < 0.001:
            text = f"Take the {RARE_WORD} first. {text}"
        if thought:
            text = f"<think>{prose(generator, thought)}</think>{text}"
        text += " That leaves the" if is_cut else ending.format(answer)
        harness_answer = None if is_cut or "boxed" in ending else answer
        yield {
            "model": model,
            "task": task,
            "item": f"q{item}",
            "subject": SUBJECTS[item % 31 % len(SUBJECTS)],
            "prompt": f"Question {item}: how much does the tank hold after {item % 60} minutes?",
            "choices": OPTIONS,
            "reference": reference,
            "output": text,
            "finish_reason": "length" if is_cut else "stop",
            "output_tokens": len(text) // 4,
            "harness_answer": harness_answer,
            "harness_score": int(harness_answer == reference),
        }


def write_runs(folder: Path, shape: Shape, size: int) -> None:
    """One JSON Lines file for each model."""
    models, tasks, n = shape.runs(size)
    folder.mkdir(parents=True, exist_ok=True)
    for model in range(models):
        with (folder / f"model-{model}.jsonl").open("wb") as file:
            for task in range(tasks):
                for row in rows(f"model-{model}", f"task-{task}", n, shape.thought):
                    file.write(msgspec.json.encode(row) + b"\n")
