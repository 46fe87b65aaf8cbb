"""A preview's first results and a full recount, on 100,000 outputs through a real server.

The outputs are multiple-choice replies of 1.5 KB in ten runs. One in a hundred, all in the last
run, gives its answer in a way that only the draft's rule reads.
"""

import time
from collections.abc import Iterator
from typing import Any

from benchmarks.bench import Bench
from benchmarks.data import rows
from benchmarks.measuring import Figures
from benchmarks.serving import cells_when_done
from tests.support.server import Server
from tests.support.studies import jsonl

OUTPUTS = 100_000
FIRST_RESULTS_SECONDS = 1.0
OUTPUTS_A_SECOND = 10_000
RUNS = 10
RULES = """
reason = "The prompt asked for the answer in double angle brackets."

[[rule]]
type = "answer-pattern"
pattern = '<<(\\w)>>'
"""


def _rows() -> Iterator[dict[str, Any]]:
    for run in range(RUNS):
        for n, row in enumerate(rows(f"model-{run}", "task", OUTPUTS // RUNS)):
            if run == RUNS - 1 and n % 10 == 0:
                text = row["output"].rpartition("\n\n")[0]
                row["output"] = f"{text}\n\nI marked <<{row['reference']}>> on the sheet."
            yield row


def _preview(figures: Figures, server: Server, api: str) -> int:
    """Returns how many outputs the draft recovers."""
    start, first = time.perf_counter(), None
    parameters: dict[str, str] = {}
    while True:
        step = server.client.post(f"{api}/preview", content=RULES, params=parameters).json()
        if first is None and step["affected"]:
            first = time.perf_counter() - start
        if not step["next"]:
            break
        parameters = {"after": step["next"]}
    assert first is not None, "The preview found nothing"
    figures.add("preview, first results", first, "s", most=FIRST_RESULTS_SECONDS)
    figures.add("preview, every output", time.perf_counter() - start, "s")
    return step["totals"]["recovered"]


def recount(bench: Bench) -> None:
    for database in bench.databases:
        bench.figures.title(f"An amendment on {database}: {OUTPUTS:,} outputs")
        with bench.place(database) as place:
            with place.server() as server:
                audit = server.upload(jsonl(_rows()))
                cells_when_done(server, audit)
            # A fresh process, so that the import has left nothing in memory.
            with place.server() as server:
                api = f"/api/v1/audits/{audit}"
                server.job(audit)
                previewed = _preview(bench.figures, server, api)
                start = time.perf_counter()
                server.client.post(f"{api}/amendments", content=RULES).raise_for_status()
                cells_when_done(server, audit)
                rate = OUTPUTS / (time.perf_counter() - start)
                counted = server.client.get(f"{api}/compare").json()["moves"]["recovered"]
        assert previewed == counted, (previewed, counted)
        bench.figures.add(
            "recount", rate, "/s", least=OUTPUTS_A_SECOND, note=f"{counted} recovered"
        )
