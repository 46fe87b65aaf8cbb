"""Scoring the risk-register study, against one `encode` call per output and reference list.

Needs the sentence-transformers extra. Both sides use every core, and neither is charged for
loading its model.
"""

from collections.abc import Callable

from benchmarks.bench import Bench
from benchmarks.data import corpus
from benchmarks.measuring import seconds
from retally.reading import Reading
from retally.scoring import Embedder, MemoryCache, entry_texts
from retally.scoring.encoders import encoder
from retally.scoring.semantic import pair_off
from tests.scoring.study import METRIC, Study, load_study

SPEED_UP = 4.0
SECOND_COUNT_SECONDS = 2.0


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


def semantic(bench: Bench) -> None:
    figures, matches = bench.figures, set()
    figures.title("Semantic scores of the risk-register study")
    if not (folder := corpus()):
        print("  Not measured: set RETALLY_CORPUS.")
        return
    study = load_study(folder)
    readings = study.read()
    embedder = Embedder(MemoryCache())
    encoder(METRIC.model)(["The first call sets things up."])

    def count(readings: list[list[Reading]]) -> int:
        return sum(len(one.matches) for run in study.assess(readings, embedder) for one in run)

    def timed(name: str, score: Callable[[], int], **target: float) -> float:
        took = seconds(lambda: matches.add(score()))
        assert len(matches) == 1, f"The numbers of matches differ: {matches}"
        figures.add(name, took, "s", **target, note=f"{min(matches)} matches")
        return took

    first = timed("Retally, empty cache", lambda: count(readings))
    timed("Retally, read and scored again", lambda: count(study.read()), most=SECOND_COUNT_SECONDS)
    baseline = timed("one encode call per list", call_per_output(study, readings))
    figures.add("as fast as that", baseline / first, "times", least=SPEED_UP)
