"""A preview's first results and a full recount, on 100,000 outputs through a real server.

    python -m benchmarks.recount [OUTPUTS]

The outputs are multiple-choice replies of 1.5 kB in ten runs. One in a hundred, all in the last
run, gives its answer in a way that only the draft's rule reads. Exits 1 if a target is missed.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tests.support.server import Server, until
from tests.support.studies import jsonl, quiz_rows

FIRST_RESULTS_SECONDS = 1.0
OUTPUTS_A_SECOND = 10_000
RUNS = 10
RULES = """
reason = "The prompt asked for the answer in double angle brackets."

[[rule]]
type = "answer-pattern"
pattern = '<<(\\w)>>'
"""


def rows(outputs: int) -> Iterator[dict[str, Any]]:
    for run in range(RUNS):
        for n, row in enumerate(quiz_rows(outputs // RUNS, f"model-{run}", run, padding=1500)):
            if run == RUNS - 1 and n % 10 == 0:
                text, _, answer = row["output"].rpartition("Answer: ")
                row["output"] = f"{text}I marked <<{answer}>> on the sheet."
            yield row


def preview(server: Server, api: str) -> tuple[float, int]:
    """Seconds to the first affected output, and how many are recovered in the end."""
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
    print(f"Preview, first results   {first:6.2f} s (target {FIRST_RESULTS_SECONDS:g} s)")
    print(f"Preview, every output    {time.perf_counter() - start:6.2f} s")
    return first, step["totals"]["recovered"]


def recount(server: Server, audit: int, outputs: int) -> float:
    """Outputs a second, from registering to the finished count."""
    start = time.perf_counter()
    server.client.post(f"/api/v1/audits/{audit}/amendments", content=RULES).raise_for_status()
    until(lambda: server.job(audit)["state"] not in ("queued", "running"), 600)
    seconds = time.perf_counter() - start
    assert server.job(audit)["state"] == "done", server.job(audit)
    rate = outputs / seconds
    print(f"Recount                  {seconds:6.2f} s, {rate:,.0f}/s (target {OUTPUTS_A_SECOND:,})")
    return rate


def main() -> int:
    outputs = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    with tempfile.TemporaryDirectory() as folder:
        with Server(Path(folder)) as server:
            audit = server.upload(jsonl(rows(outputs)))
            server.finished(audit, 600)
        # A fresh process, so that the import has left nothing in memory.
        with Server(Path(folder)) as server:
            api = f"/api/v1/audits/{audit}"
            server.job(audit)
            first, previewed = preview(server, api)
            rate = recount(server, audit, outputs)
            counted = server.client.get(f"{api}/compare").json()["moves"]["recovered"]
    print(f"Recovered                {previewed:,} in the preview, {counted:,} in the count")
    return int(first > FIRST_RESULTS_SECONDS or rate < OUTPUTS_A_SECOND or previewed != counted)


if __name__ == "__main__":
    sys.exit(main())
