"""Real processes on real Postgres. A table that the test locks holds a job at a known place."""

import io
import os
import signal
import zipfile
from contextlib import ExitStack, contextmanager

import httpx2
import psycopg
import pytest
from click.testing import CliRunner

from retally.audits.verifying import verify
from retally.audits.workspace import Location, Workspace
from retally.cli import main
from retally.store import audits, runs
from tests.accounts.cast import on_sqlite
from tests.deployment.processes import Process, finished
from tests.support.app import App, as_parts
from tests.support.server import RETALLY, until
from tests.support.studies import jsonl, quiz_rows


class Cluster(ExitStack):
    def __init__(self, data, database):
        super().__init__()
        self.location = Location(data, database)
        self._env = os.environ | {
            "RETALLY_DATA": str(data),
            "RETALLY_DATABASE": database or "",
            "RETALLY_WORKER_PROCESSES": "1",
        }

    def start(self, *arguments, takeover=3):
        env = self._env | {"RETALLY_TAKEOVER_SECONDS": str(takeover)}
        return self.enter_context(Process([*RETALLY, *arguments], env))

    def client_of(self, server):
        url = server.link.partition("/signin/")[0]
        client = self.enter_context(httpx2.Client(base_url=url, timeout=120, trust_env=False))
        assert client.get(server.link).status_code == 303
        return client

    def app(self):
        """A web process in this one, which runs no jobs."""
        return self.enter_context(App(self.enter_context(Workspace(self.location))))

    def query(self, statement):
        with psycopg.connect(self.location.database) as connection:
            return [row[0] for row in connection.execute(statement)]

    def until_each_holds_a_share(self, workers, table):
        names = {worker.worker_name for worker in workers}
        held = (
            "SELECT executor_id FROM dbos.workflow_status "
            "WHERE name = 'share' AND status = 'PENDING'"
        )
        until(lambda: names == set(self.query(held)) and names <= set(self.waiting_for(table)))

    def waiting_for(self, table):
        """The names of the workers that are held up at a table."""
        return self.query(
            "SELECT application_name FROM pg_locks JOIN pg_stat_activity USING (pid) "
            f"WHERE NOT granted AND relation = '{table}'::regclass AND datname = current_database()"
        )

    @contextmanager
    def holding_up(self, table):
        with psycopg.connect(self.location.database) as connection:
            connection.execute(f"LOCK TABLE {table} IN SHARE MODE")
            yield


@pytest.fixture
def cluster(tmp_path, database):
    with Cluster(tmp_path / "shared", database) as started:
        yield started


on_postgres = pytest.mark.parametrize("database", ["postgres"], indirect=True)


def large_archive():
    """Just large enough for two shares of an import, and two of a count."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for seed, model in enumerate(("alder", "birch", "cedar")):
            rows = quiz_rows(10_000, model, seed, prompt="Which of these? " * 100)
            archive.writestr(*jsonl(rows, f"{model}.jsonl"))
    return "study.zip", packed.getvalue()


def without_ids(value):
    if isinstance(value, list):
        return [without_ids(item) for item in value]
    if isinstance(value, dict):
        return {key: without_ids(item) for key, item in value.items() if "run_id" not in key}
    return value


def hashes(workspace):
    with workspace.db.read() as connection:
        return [stored.sha256 for stored in runs.published(connection, 1)]


def assert_verifies(workspace):
    with workspace.db.read() as connection:
        audit = audits.get(connection, 1)
    found = verify(workspace, audit)
    assert found.outcome == "passed", found.faults


@on_postgres
def test_workers_that_are_killed_and_stopped_give_what_one_process_does(cluster, tmp_path):
    servers = [cluster.start("serve", "--no-jobs", "--port", "0") for _ in "12"]
    doomed, survivor = (cluster.start("worker") for _ in "12")
    archive = large_archive()
    first, second = map(cluster.client_of, servers)
    assert doomed.worker_name != survivor.worker_name

    with cluster.holding_up("readings"):
        with cluster.holding_up("outputs"):
            assert first.post("/api/v1/audits", files=as_parts([archive])).status_code == 202
            cluster.until_each_holds_a_share([doomed, survivor], "outputs")
            doomed.popen.kill()
        until(lambda: cluster.waiting_for("readings"))
        assert survivor.stop() == 0
        relief = [cluster.start("worker") for _ in "12"]
        cluster.until_each_holds_a_share(relief, "readings")

    with Workspace(Location(tmp_path / "alone")) as workspace, App(workspace) as alone:
        expected = alone.get(f"/audits/{alone.imported(archive)}/matrix")
        expected_hashes = hashes(workspace)
    assert expected["outputs"] == 30_000
    assert without_ids(finished(second)) == without_ids(expected)
    assert hashes(cluster.app().workspace) == expected_hashes
    until(lambda: cluster.query("SELECT count(*) FROM outputs") == [30_000])
    assert cluster.query("SELECT count(*) FROM readings") == [30_000]
    assert cluster.query("SELECT count(*) FROM users") == [1]
    assert "Traceback" not in "".join(process.log for process in (*servers, survivor, *relief))


@on_postgres
def test_a_frozen_worker_holds_nobody_up_does_no_harm_on_waking_and_works_again(cluster):
    started, app = [cluster.start("worker", takeover=2) for _ in "12"], cluster.app()
    workers = {worker.worker_name: worker for worker in started}
    with cluster.holding_up("counts"):
        app.upload(jsonl(quiz_rows()), finish=False)
        frozen = workers.pop(until(lambda: cluster.waiting_for("counts"))[0])
        frozen.signal_all(signal.SIGSTOP)
    # Its transaction now goes on holding the audit's lock, with the count half published.
    assert finished(app.client)["outputs"] == 20
    frozen.signal_all(signal.SIGCONT)
    assert workers.popitem()[1].stop() == 0
    app.upload(jsonl(quiz_rows(model="birch")), audit=1, finish=False)
    assert finished(app.client)["outputs"] == 40
    assert len(app.get("/audits/1/counts")) == 2
    assert_verifies(app.workspace)
    assert frozen.stop() == 0
    assert "Traceback" not in frozen.log


@on_postgres
def test_a_server_stopped_within_a_step_ends_and_hands_its_job_over_at_once(cluster):
    app, server = cluster.app(), cluster.start("serve", "--port", "0", takeover=86400)
    assert server.link
    with cluster.holding_up("outputs"):
        app.upload(jsonl(quiz_rows()), finish=False)
        until(lambda: cluster.waiting_for("outputs"))
        assert server.stop() == 0
    cluster.start("worker", takeover=86400)
    assert finished(app.client)["outputs"] == 20
    assert "Traceback" not in server.log


@on_sqlite
def test_a_server_and_a_worker_can_start_at_once_in_an_empty_folder(cluster):
    server, worker = cluster.start("serve", "--port", "0"), cluster.start("worker")
    client = cluster.client_of(server)
    assert worker.worker_name
    client.post("/api/v1/audits", files=as_parts([jsonl(quiz_rows())]))
    assert finished(client)["outputs"] == 20
    assert (server.stop(), worker.stop()) == (0, 0)


@on_postgres
def test_a_worker_without_the_servers_uploads_does_not_start(cluster, tmp_path):
    cluster.app().upload(jsonl(quiz_rows()), finish=False)
    worker = cluster.start("worker", "--data", str(tmp_path / "elsewhere"))
    assert worker.popen.wait(60) == 2
    assert "Mount the server's data folder" in worker.log


def test_the_check_fails_where_no_worker_runs(tmp_path):
    done = CliRunner().invoke(main, ["worker", "--check", "--data", str(tmp_path)])
    assert (done.exit_code, "No worker" in done.output) == (1, True)
