"""How fast the reader is, and that its time is linear in the length of a text.

python -m benchmarks.reader
"""

import json
import random
import re
import subprocess
import sys
import time
from collections.abc import Callable

from retally import Kind, read

TARGET = 15_000
"""Outputs of 1.5 KB a second, on one core."""
MOST_GROWTH = 2.5
"""How much slower per character a text of 10 MB may be than one of 100 KB."""

OPTIONS = {"A": "12 litres", "B": "18 litres", "C": "24 litres", "D": "36 litres"}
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


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    best = float("inf")
    for _ in range(repeats):
        start = time.process_time()
        work()
        best = min(best, time.process_time() - start)
    return best


def throughput(kind: Kind) -> bool:
    texts = outputs(kind, 3000)
    answered = sum(read(text, kind, choices=OPTIONS).answer in ("C", "24") for text in texts)
    last = re.compile(r"\b[A-D]\b" if kind == "choice" else r"-?[\d,]*\.?\d+")
    ours = len(texts) / seconds(lambda: [read(text, kind, choices=OPTIONS) for text in texts], 7)
    regex = len(texts) / seconds(lambda: [last.findall(text)[-1:] for text in texts], 7)
    print(f"{kind:8}{ours:10,.0f}/s  ({answered:,} of {len(texts):,} answered)", end="")
    print(f"   a bare last-match regex: {regex:,.0f}/s")
    return ours >= TARGET


def growth(unit: str, kind: Kind) -> bool:
    small, large = (unit * (size // len(unit)) for size in (10**5, 10**7))
    short = seconds(lambda: read(small, kind, choices=OPTIONS), 3)
    long = seconds(lambda: read(large, kind, choices=OPTIONS))
    ratio = long / max(short, 1e-3) / 100
    print(f"{json.dumps(unit):16}{kind:8}{short:9.3f} s{long:9.2f} s{ratio:8.2f}")
    return ratio <= MOST_GROWTH


def import_time() -> bool:
    code = "import time; t = time.process_time(); import retally; print(time.process_time() - t)"
    best = min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(5))
    print(f"import retally: {best * 1000:.0f} ms")
    return best < 0.1


def main() -> int:
    met = [import_time(), throughput("choice"), throughput("number")]
    if "--quick" not in sys.argv:
        print(f"\n{'text':16}{'kind':8}{'100 KB':>11}{'10 MB':>11}{'growth':>8}")
        met += [growth(unit, kind) for unit in HOSTILE for kind in ("choice", "number", "json")]
    print("All targets are met." if all(met) else "A target is missed.")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
