"""Times the search index, and queries against it that nothing has cached.

python -m benchmarks.search [--outputs N] [--database URL]
"""

import argparse
import itertools
import random
import tempfile
import time
from pathlib import Path

from retally.audits.search.finding import positions_in
from retally.audits.search.words import Query, indexed_text
from retally.outputs import Output
from retally.store import search
from retally.store.database import Database, sqlite_url
from retally.store.outputs import BATCH_OUTPUTS
from retally.store.positions import key_of

COMMON = ("the", "of", "is", "a", "to", ",", ".", "and", "so", "we")
QUERIES = ("the", "answer", "w200", "w20000", "the w200", "-w200", '"w200 w20"', '"answer is b"')
_WORDS_AN_OUTPUT = 300


def batch_of_texts() -> list[str]:
    """About 1.5 KB each, with words as unevenly common as those of a language."""
    generator = random.Random(0)
    words = [*COMMON, *(f"w{n}" for n in range(len(COMMON), 50_000))]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    return [
        " ".join(generator.choices(words, cum_weights=weights, k=_WORDS_AN_OUTPUT))
        + f" The answer is {generator.choice('ABCD')}."
        for _ in range(5 * BATCH_OUTPUTS)
    ]


def measure(database: Database, n: int) -> None:
    raw = batch_of_texts()
    began = time.perf_counter()
    texts = [indexed_text(Output(item="", text=text)) for text in raw]
    print(f"split into words: {len(raw) / (time.perf_counter() - began):,.0f} outputs a second")
    began = time.perf_counter()
    for start in range(0, n, BATCH_OUTPUTS):
        with database.write() as connection:
            index = search.index_of(connection, 0)
            index.create()
            first = start % len(texts)
            index.add(key_of(1, start), texts[first : first + min(BATCH_OUTPUTS, n - start)])
    print(f"written: {n / (time.perf_counter() - began):,.0f} outputs a second")
    try:
        for text in QUERIES:
            times = []
            for _ in range(5):
                began = time.perf_counter()
                with database.read() as connection:
                    (hits,) = positions_in(
                        connection, 0, [search.Progress(1, n, n)], Query.of(text)
                    )
                times.append(1000 * (time.perf_counter() - began))
            print(
                f"{text:16}{len(hits):>10,} hits{sorted(times)[2]:8.0f} ms, worst {max(times):.0f}"
            )
    finally:
        with database.write() as connection:
            search.index_of(connection, 0).drop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--outputs", type=int, default=100_000)
    parser.add_argument("--database", help="An empty Postgres database. SQLite if left out.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        database = Database(arguments.database or sqlite_url(Path(folder) / "search.db"))
        measure(database, arguments.outputs)
        database.close()


if __name__ == "__main__":
    main()
