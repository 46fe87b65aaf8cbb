"""The library: how fast and how rightly it reads, and that its time is linear in the text."""

import json
import random
import re
import subprocess
import sys
import time
from functools import partial
from itertools import product

from benchmarks.bench import Bench
from benchmarks.data import OPTIONS, corpus, rows
from benchmarks.measuring import Figures, seconds
from retally import Kind, read
from tests.reading.test_corpus import shares

TARGET = 15_000
"""Outputs of 1.5 KB a second, on one core."""
MOST_GROWTH = 2.5
"""How much slower per character a text of 10 MB may be than one of 100 KB."""

SENTENCES = [
    "The tank gains {a} litres in each of {b} minutes, which makes {a} × {b} = {c}.",
    "The units need some care here, since the rate is given per hour.",
    "**Step {b}:** subtract what drains away, so \\( V = {c} - {a} \\).",
    "Option A ignores the valve, and option D counts it twice.",
    "To answer this we need the volume at the start, which is {a} litres.",
    "If the valve were shut, the level would rise by {b} cm.\n\n",
    "- Inflow: {a} litres a minute\n- Outflow: {b} litres a minute\n",
]
# Out of ten outputs: seven mark their answer (the first before its working), two only conclude,
# and one is cut off.
ENDINGS: dict[Kind, list[str]] = {
    "choice": [
        *["\n\nAnswer: C", "\n\nThe answer is (C)."] * 2,
        "\n\n**Final answer: C. 24 litres**",
        "\n\n\\boxed{C}",
        "</think>\n\nThe correct answer is C.",
        "\n\nTherefore, option C is correct.",
        "\n\nSo the tank holds 24 litres.",
        " That leaves the",
    ],
    "number": [
        *["\n\nAnswer: 24", "\n\nThe final answer is $\\boxed{24}$."] * 2,
        "\n\nThe answer is **24 litres**.",
        "\n#### 24",
        "</think>\n\n24",
        "\n\nTherefore, the tank holds 24 litres.",
        "\n\nSo the volume is 36 - 12 = 24.",
        " That leaves the",
    ],
}
HOSTILE = ["{", "{}", '{"a":', "[", "7", "1, ", "answer is ", "Answer: B\n", "\\boxed{", "<think>"]


def outputs(kind: Kind, count: int) -> list[str]:
    rng = random.Random(0)
    texts = []
    for number in range(count):
        text, ending = "", ENDINGS[kind][number % 10]
        if number % 10 == 0:
            text, ending = ending.lstrip() + "\n\n", ""
        while len(text) + len(ending) < 1470:
            a, b = rng.randint(2, 99), rng.randint(2, 9)
            text += rng.choice(SENTENCES).format(a=a, b=b, c=a * b) + " "
        texts.append(text + ending)
    return texts


processor_seconds = partial(seconds, clock=time.process_time)


def throughput(bench: Bench) -> None:
    figures = bench.figures
    figures.title("Library, by processor time on one core")
    code = "import time; t = time.process_time(); import retally; print(time.process_time() - t)"
    best = min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(5))
    figures.add("import retally", 1000 * best, "ms", most=100)
    for kind in ENDINGS:
        _rate(figures, f"read, {kind}", kind, outputs(kind, 3000), least=TARGET)
    for name, n, thought in (("varied text", 3000, 0), ("30 KB with reasoning", 300, 28_500)):
        texts = [row["output"] for row in rows("model", "task", n, thought)]
        _rate(figures, f"read, choice, {name}", "choice", texts)


def _rate(figures: Figures, name: str, kind: Kind, texts: list[str], **target: float) -> None:
    answered = sum(read(text, kind, choices=OPTIONS).status == "answered" for text in texts)
    last = re.compile(r"\b[A-D]\b" if kind == "choice" else r"-?[\d,]*\.?\d+")
    ours = processor_seconds(lambda: [read(text, kind, choices=OPTIONS) for text in texts], 7)
    regex = processor_seconds(lambda: [last.findall(text)[-1:] for text in texts], 7)
    note = f"{answered / len(texts):.0%} answered; a last-match regex: {len(texts) / regex:,.0f}/s"
    figures.add(name, len(texts) / ours, "/s", **target, note=note)


def growth(bench: Bench) -> None:
    bench.figures.title("Time for each character of a repeated text: 10 MB against 100 KB")
    for unit, kind in product(HOSTILE, ("choice", "number", "json")):
        small, large = (unit * (size // len(unit)) for size in (10**5, 10**7))
        short = processor_seconds(partial(read, small, kind, choices=OPTIONS), 3)
        long = processor_seconds(partial(read, large, kind, choices=OPTIONS))
        ratio, name = long / max(short, 1e-3) / 100, f"{json.dumps(unit)}, {kind}"
        bench.figures.add(name, ratio, "times", most=MOST_GROWTH, note=f"{long:.2f} s")


def accuracy(bench: Bench) -> None:
    bench.figures.title("The reader against MathVista's labels")
    if not (folder := corpus()):
        print("  Not measured: set RETALLY_CORPUS.")
        return
    for kind, held_out in product(("choice", "number"), (False, True)):
        agrees, wrong = (100 * share for share in shares(folder, kind, held_out))
        name = f"{kind}, {'the third set aside' if held_out else 'the other two thirds'}"
        note = f"{agrees:.1f}% agree, {wrong:.1f}% wrong"
        bench.figures.add(name, agrees, "%", least=95 if kind == "choice" else 94, note=note)
