"""Times Retally against its targets, and exits with 1 if any is missed.

Everything at every size takes hours, and needs about 30 GB of disk.
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import commands, people, reader, recount, semantic, serving
from benchmarks.bench import Bench
from benchmarks.data import SHAPES

DATABASES = ("sqlite", "postgres")
PARTS = {
    "start": commands.start,
    "inspect": commands.inspect,
    "commands": commands.commands,
    "server": partial(serving.serving, search=False),
    "search": partial(serving.serving, search=True),
    "browser": people.browser,
    "crowd": people.crowd,
    "recount": recount.recount,
    "reader": reader.throughput,
    "hostile": reader.growth,
    "accuracy": reader.accuracy,
    "semantic": semantic.semantic,
}


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    option = partial(parser.add_argument, nargs="+")
    every = [part for part in PARTS if part != "server"]
    option("--parts", choices=PARTS, default=every, help="search is server, and then search")
    option("--sizes", type=int, default=[1000, 100_000, 1_000_000], metavar="OUTPUTS")
    option("--shapes", choices=SHAPES, default=list(SHAPES))
    option("--databases", choices=DATABASES, default=DATABASES)
    parser.add_argument("--inputs", type=Path, help="keep the generated files here, to use again")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="retally-inputs-") as scratch:
        bench = Bench(given.sizes, given.shapes, given.databases, given.inputs or Path(scratch))
        for part in given.parts:
            PARTS[part](bench)
    bench.report_growth()
    return bench.figures.conclude()


if __name__ == "__main__":
    sys.exit(main())
