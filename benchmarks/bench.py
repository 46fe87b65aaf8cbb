"""What every part of the benchmarks is given: options, inputs, and empty places for its data."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

from benchmarks.data import SHAPES, write_runs
from benchmarks.measuring import Cost, Figures
from retally.audits.figures import plural
from tests.support.postgres import Postgres
from tests.support.server import Server

OUTPUTS_A_SECOND = 8000
MEGABYTES = 500
SUSTAINED_FROM = 100_000
"""Below this size, starting up takes much of the time, and a rate says little."""
MOST_GROWTH = 1.2
"""Ten times the input may take twelve times the time."""


class _DurablePostgres(Postgres):
    """With its default settings. The tests' server does not wait for the disk."""

    def start(self) -> None:
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        self._run("pg_ctl", "start", "-w", "-o", options, "-l", self.folder / "log")


class Runs(NamedTuple):
    shape: str
    size: int
    folder: Path
    outputs: int

    def __str__(self) -> str:
        models, tasks, _ = SHAPES[self.shape].runs(self.size)
        length = 1.5 + SHAPES[self.shape].thought / 1000
        return f"{self.outputs:,} outputs of {length:g} KB in {plural(models * tasks, 'run')}"


class Place(NamedTuple):
    data: Path
    database: str | None

    @property
    def options(self) -> tuple[object, ...]:
        return "--data", self.data, *(("--database", self.database) if self.database else ())

    def server(self) -> Server:
        return Server(self.data, self.database)


@dataclass
class Bench:
    sizes: Sequence[int]
    shapes: Sequence[str]
    databases: Sequence[str]
    inputs: Path
    figures: Figures = field(default_factory=Figures)
    _times: dict[str, dict[int, float]] = field(default_factory=lambda: defaultdict(dict))

    def runs(self, shape: str, size: int) -> Runs:
        folder = self.inputs / f"{shape}-{size}"
        if not folder.exists():
            write_runs(unfinished := folder.with_suffix(".part"), SHAPES[shape], size)
            unfinished.rename(folder)
        models, tasks, n = SHAPES[shape].runs(size)
        return Runs(shape, size, folder, models * tasks * n)

    def every_input(self) -> Iterator[Runs]:
        for shape, size in product(self.shapes, self.sizes):
            yield self.runs(shape, size)

    @contextmanager
    def place(self, database: str) -> Iterator[Place]:
        with ExitStack() as stack:
            data = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="retally-bench-")))
            if database == "sqlite":
                yield Place(data, None)
            else:
                yield Place(data, stack.enter_context(_DurablePostgres()).new_database())

    def throughput(self, name: str, database: str, runs: Runs, cost: Cost) -> None:
        has_target = runs.outputs >= SUSTAINED_FROM
        rate, least = runs.outputs / cost.seconds, {"least": OUTPUTS_A_SECOND} if has_target else {}
        note = f"{cost.seconds:.2f} s, {cost.processor_seconds:.1f} s of processor time"
        self.figures.add(name, rate, "/s", **least, note=note)
        self.figures.add(f"{name}, memory", cost.megabytes, "MB", most=MEGABYTES)
        self._times[f"{name}, {database}, {runs.shape}"][runs.outputs] = cost.seconds

    def report_growth(self) -> None:
        steps = [
            (f"{name}, to {large:,}", times[large] / large / (times[small] / small))
            for name, times in self._times.items()
            for small, large in pairwise(sorted(times))
        ]
        if steps:
            self.figures.title("Time for each output, against the next smaller size")
        for name, growth in steps:
            self.figures.add(name, growth, "times", most=MOST_GROWTH)
