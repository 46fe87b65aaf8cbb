"""The study that every fault strikes, and what must be true afterwards."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx2
from sqlalchemy import text

from retally.audits.verifying import verify
from retally.audits.workspace import Location, Workspace
from retally.store import audits, jobs, runs
from tests.formats.uploads import zipped
from tests.support.app import as_parts
from tests.support.server import until
from tests.support.studies import jsonl, quiz_rows, triage

MODELS = ("alder", "birch")
STUDY = (
    "study.zip",
    zipped(
        dict(jsonl(quiz_rows(100, name, len(name), 600), f"triage/{name}.jsonl") for name in MODELS)
        | dict(triage())
    ),
)


@contextmanager
def uploading(server, address="/api/v1/audits"):
    """Send the study meanwhile. Gives a future of the reply, which is None if none came."""
    cookies = server.client.cookies

    def send():
        try:
            options = {"cookies": cookies, "timeout": 120, "trust_env": False}
            return httpx2.post(server.url + address, files=as_parts([STUDY]), **options)
        except httpx2.TransportError:
            return None

    thread = ThreadPoolExecutor(1)
    yield thread.submit(send)
    thread.shutdown()


def api(server, path):
    reply = server.client.get(f"/api/v1{path}")
    assert reply.status_code == 200, reply.text
    return reply.json()


def opened(server):
    return Workspace(Location(server.data, server.database))


def without_ids(value):
    if isinstance(value, list):
        return [without_ids(each) for each in value]
    if isinstance(value, dict):
        return {key: without_ids(each) for key, each in value.items() if "run_id" not in key}
    return value


def settle(workspace):
    """Wait for every job to end and tidy up."""

    def idle():
        with workspace.db.read() as connection:
            return not jobs.unfinished(connection)

    until(idle)


def assert_sound(workspace, audit_id):
    """The audit verifies, and the database holds nothing that no audit shows."""
    with workspace.db.read() as connection:
        audit = audits.get(connection, audit_id)
        stored, shown, hidden = connection.execute(
            text(
                "SELECT (SELECT count(*) FROM outputs), sum(n), "
                "count(*) FILTER (WHERE state != 'published') FROM runs"
            )
        ).one()
        assert (stored, hidden) == (shown, 0)
        if workspace.db.is_sqlite:
            assert connection.exec_driver_sql("PRAGMA integrity_check").all() == [("ok",)]
            assert not connection.exec_driver_sql("PRAGMA foreign_key_check").all()
    found = verify(workspace, audit)
    assert found.outcome == "passed", found.faults


def outcome(server, audit):
    """All that the audit says once its jobs have ended, less what differs from one to the next."""
    with opened(server) as workspace:
        settle(workspace)
        matrix = server.finished(audit)
        assert_sound(workspace, audit)
        with workspace.db.read() as connection:
            published = runs.published(connection, audit)
    home = f"/audits/{audit}"
    found = server.client.get(f"/api/v1{home}/search.jsonl", params={"q": "weighed"})
    return {
        "matrix": without_ids(matrix),
        "runs": sorted(run.sha256 for run in published),
        "counts": len(api(server, f"{home}/counts")),
        "ledger": [event["entry"]["kind"] for event in api(server, f"{home}/ledger")],
        "uploads": [upload["sha256"] for upload in api(server, f"{home}/uploads")],
        "hits": [json.loads(line)["hits"] for line in found.iter_lines()],
    }
