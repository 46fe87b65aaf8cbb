"""Clocks, a gauge of memory, and figures that are printed beside their targets."""

import math
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import psutil

_SAMPLE_SECONDS = 0.1


@dataclass
class Figures:
    missed: list[str] = field(default_factory=list)
    _title: str = ""

    def title(self, title: str) -> None:
        self._title = title
        print(f"\n{title} (load {psutil.getloadavg()[0]:.1f})", flush=True)

    def add(
        self,
        name: str,
        value: float,
        unit: str,
        *,
        most: float = math.inf,
        least: float = -math.inf,
        note: str = "",
    ) -> None:
        target = f"at most {most:,g}" if most < math.inf else ""
        target = f"at least {least:,g}" if least > -math.inf else target
        if not least <= value <= most:
            target += ": MISSED"
            self.missed.append(f"{self._title}: {name}")
        shown = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        print(f"  {name:44}{shown:>9} {unit:6}{target:24}{note}".rstrip(), flush=True)

    def latency(self, name: str, times: Sequence[float], most: float = math.inf) -> None:
        """`times` are in seconds, and in the order of the requests."""
        first, median, worst = times[0], percentile(times, 0.5), max(times)
        note = f"first {1000 * first:.0f}, median {1000 * median:.0f}, worst {1000 * worst:.0f}"
        p95 = 1000 * percentile(times, 0.95)
        self.add(f"{name}, p95", p95, "ms", most=most, note=f"{note}, n {len(times)}")

    def conclude(self) -> int:
        """The exit code."""
        print("\nMissed:" if self.missed else "\nEvery target is met.", *self.missed, sep="\n  ")
        return int(bool(self.missed))


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[math.ceil(share * len(values)) - 1]


def seconds(
    work: Callable[[], object], repeats: int = 1, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The best of `repeats`."""
    best = math.inf
    for _ in range(repeats):
        start = clock()
        work()
        best = min(best, clock() - start)
    return best


@dataclass
class Cost:
    seconds: float = 0.0
    megabytes: float = 0.0
    """The peak of resident memory, summed over a process and all its descendants."""
    processor_seconds: float = 0.0
    """Of the same processes, which leaves Postgres out."""


@contextmanager
def watching(pid: int) -> Iterator[Cost]:
    """Pages that several processes share are counted in each, so this errs on the high side."""
    cost, root, done = Cost(), psutil.Process(pid), threading.Event()

    used, before = {}, sum(root.cpu_times()[:2])

    def sample() -> None:
        while not done.wait(_SAMPLE_SECONDS):
            with suppress(psutil.Error):
                tree = root, *root.children(recursive=True)
                cost.megabytes = max(cost.megabytes, sum(p.memory_info().rss for p in tree) / 1e6)
                used.update({p.pid: sum(p.cpu_times()[:2]) for p in tree})
                cost.processor_seconds = sum(used.values()) - before

    sampler, start = threading.Thread(target=sample), time.perf_counter()
    sampler.start()
    try:
        yield cost
    finally:
        cost.seconds = time.perf_counter() - start
        done.set()
        sampler.join()


def run(*command: Any) -> tuple[Cost, bytes]:
    """What a whole process costs, and what it prints."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes) as process, watching(process.pid) as cost:
        printed, errors = process.communicate()
    assert process.returncode == 0, errors.decode()
    return cost, printed


def median_run(repeats: int, *command: Any) -> tuple[Cost, bytes]:
    return sorted((run(*command) for _ in range(repeats)), key=lambda r: r[0].seconds)[repeats // 2]
