"""Scoring the risk-register study, against one `encode` call per output and reference list.

    RETALLY_CORPUS=path/to/corpus python -m benchmarks.semantic

Needs the sentence-transformers extra. Both sides use every core, and neither is charged for
loading its model. Exits 1 if a target is missed.
"""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from retally.reading import Reading
from retally.scoring import Embedder, MemoryCache, entry_texts
from retally.scoring.encoders import encoder
from retally.scoring.semantic import pair_off
from tests.scoring.study import METRIC, Study, load_study

SPEED_UP = 4.0
SECOND_COUNT_SECONDS = 2.0


def timed(name: str, score: Callable[[], int]) -> tuple[float, int]:
    start, processor = time.perf_counter(), time.process_time()
    matches = score()
    seconds, used = time.perf_counter() - start, time.process_time() - processor
    print(f"{name:<34}{seconds:7.2f} s {used:7.1f} s of CPU {matches:6} matches")
    return seconds, matches


def call_per_output(study: Study, readings: list[list[Reading]]) -> Callable[[], int]:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(METRIC.model, device="cpu")
    model.encode(["The first call sets things up."])

    def encode(value):
        texts = [text for text, _ in entry_texts(value, METRIC)]
        return model.encode(texts, normalize_embeddings=True)

    def score() -> int:
        return sum(
            len(pair_off(encode(reading.answer) @ encode(output.reference).T, METRIC.threshold))
            for (_, outputs), read in zip(study.runs, readings, strict=True)
            for output, reading in zip(outputs, read, strict=True)
            if entry_texts(reading.answer, METRIC)
        )

    return score


def main() -> int:
    if not os.environ.get("RETALLY_CORPUS"):
        sys.exit("Set RETALLY_CORPUS to the corpus folder.")
    study = load_study(Path(os.environ["RETALLY_CORPUS"]))
    readings = study.read()
    embedder = Embedder(MemoryCache())
    encoder(METRIC.model)(["The first call sets things up."])

    def count(readings: list[list[Reading]]) -> int:
        return sum(len(one.matches) for run in study.assess(readings, embedder) for one in run)

    first, matches = timed("Retally, empty cache", lambda: count(readings))
    second, again = timed("Retally, read and scored again", lambda: count(study.read()))
    baseline, expected = timed("One encode call per list", call_per_output(study, readings))
    print(f"{baseline / first:.2f} times as fast (target: {SPEED_UP:g})")
    print(f"Second count: {second:.2f} s (target: under {SECOND_COUNT_SECONDS:g} s)")
    met = baseline / first >= SPEED_UP and second < SECOND_COUNT_SECONDS
    return 0 if met and matches == again == expected else 1


if __name__ == "__main__":
    sys.exit(main())
