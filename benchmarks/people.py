"""What people wait for: rows in a real browser, and a team at work during an import."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx2

from benchmarks.bench import Bench, Place
from benchmarks.measuring import percentile
from benchmarks.serving import Visitor, cells_when_done, start_import
from retally.audits.accounts import invitations, members, people
from retally.audits.workspace import Location, Workspace
from tests.support.browser import chromium, visit
from tests.support.server import Server

PEOPLE = 20
_BROWSED_OUTPUTS = 100_000
_PAUSE_SECONDS = 1.0
"""The mean time between one person's requests."""

# The browser's own clock starts with the navigation. A frame is painted before the task after it.
_NOTE_FIRST_ROWS = """
window.firstRows = new Promise(resolve => {
  const look = () => document.querySelector("#outputs tbody tr")
    ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(look);
  requestAnimationFrame(look);
});
"""


def browser(bench: Bench) -> None:
    runs = bench.runs("one", 10_000)
    bench.figures.title(f"Chromium, with an empty cache each time: {runs}")
    for database in bench.databases:
        with bench.place(database) as place, place.server() as server, chromium() as program:
            audit = start_import(server.client, runs)
            (cell,) = cells_when_done(server, audit)
            times = []
            for _ in range(7):
                with visit(program, server) as page:
                    page.add_init_script(_NOTE_FIRST_ROWS)
                    page.goto(f"/audits/{audit}/runs/{cell['run_id']}")
                    times.append(page.evaluate("window.firstRows") / 1000)
        note = f"first {times[0]:.2f}, worst {max(times):.2f}"
        median = percentile(times, 0.5)
        bench.figures.add(f"first rows, {database}", median, "s", most=0.4, note=note)


def crowd(bench: Bench) -> None:
    browsed = bench.runs("few", min(_BROWSED_OUTPUTS, max(bench.sizes)))
    imported = bench.runs("few", max(bench.sizes))
    for database in bench.databases:
        bench.figures.title(f"{PEOPLE} people on {database}, during an import of {imported}")
        with bench.place(database) as place, place.server() as server, ExitStack() as stack:
            audit = start_import(server.client, browsed)
            cells = cells_when_done(server, audit)
            team = [
                Visitor(client, audit, cells, seed)
                for seed, client in enumerate(_team(stack, server, place, audit))
            ]
            done = threading.Event()
            with ThreadPoolExecutor(PEOPLE) as threads:
                errors = [threads.submit(_work, one, seed, done) for seed, one in enumerate(team)]
                start = time.perf_counter()
                try:
                    cells_when_done(server, start_import(server.client, imported))
                finally:
                    done.set()
                rate = imported.outputs / (time.perf_counter() - start)
        bench.figures.add("errors", sum(each.result() for each in errors), "", most=0)
        bench.figures.add("upload to findings", rate, "/s")
        for name in dict.fromkeys(name for one in team for name in one.times):
            bench.figures.latency(name, [took for one in team for took in one.times[name]])
        every = [took for one in team for times in one.times.values() for took in times]
        bench.figures.latency("every request", every, 300)


def _team(stack: ExitStack, server: Server, place: Place, audit: int) -> list[httpx2.Client]:
    clients = []
    with Workspace(Location(place.data, place.database)) as workspace:
        for name in (f"reviewer{number}" for number in range(PEOPLE)):
            client = httpx2.Client(base_url=server.url, timeout=120, trust_env=False)
            clients.append(stack.enter_context(client))
            link = f"/join/{invitations.invite(workspace, None, '')}"
            client.post(link, data={"name": name, "password": "plum kettle orbit"})
            members.set_role(workspace, audit, people.named(workspace, name).id, "member")
    return clients


def _work(visitor: Visitor, seed: int, done: threading.Event) -> int:
    """Browse and label until the import is done. Returns the number of errors."""
    generator, errors = random.Random(seed), 0
    while not done.wait(generator.uniform(0, 2 * _PAUSE_SECONDS)):
        try:
            for _ in visitor.pages():
                if done.wait(generator.uniform(0, 2 * _PAUSE_SECONDS)):
                    break
        except httpx2.HTTPError as error:
            print(f"  {error}")
            errors += 1
    return errors
