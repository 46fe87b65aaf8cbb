"""Connections that break, and people who act at the same moment."""

import socket
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from sqlalchemy.exc import OperationalError

from retally.audits.jobs import patiently
from retally.audits.outages import outage_message
from tests.faults.ordeal import STUDY, api, outcome, uploading
from tests.rules.acts import turn_off
from tests.support.app import as_parts
from tests.support.server import until
from tests.support.studies import FILL_TICKET, jsonl, quiz_rows


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_a_job_outlasts_restarts_of_postgres(victim, postgres, undisturbed):
    victim.start()
    victim.stop_at("import", undisturbed.writes["import"] // 2)
    victim.stop_at("count", undisturbed.writes["count"] // 2)
    audit = victim.upload(STUDY)
    for _ in ("import", "count"):
        victim.stopped()
        postgres.stop()
        try:
            victim.go_on()
            for address in ("/", f"/api/v1/audits/{audit}"):
                reply = victim.client.get(address)
                assert (reply.status_code, "not answering" in reply.text) == (503, True)
        finally:
            postgres.start()
    assert outcome(victim, audit) == undisturbed.outcome
    assert "Traceback" not in victim.log


def send_half_an_upload(server):
    """Gives the open connection, once some of the file is on the server's disk."""
    large = jsonl(quiz_rows(1, prompt="Which? " * 600_000))
    request = server.client.build_request("POST", "/api/v1/audits", files=as_parts([large]))
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    body = request.read()
    connection = socket.create_connection((request.url.host, request.url.port))
    connection.sendall(f"POST {request.url.path} HTTP/1.1\r\n{head}\r\n".encode())
    connection.sendall(body[: len(body) // 2])
    until(lambda: any(file.stat().st_size for file in server.data.glob("incoming/*/*")))
    return connection


def test_an_upload_that_either_side_drops_leaves_no_audit(victim, undisturbed):
    victim.start()
    send_half_an_upload(victim).close()
    until(lambda: not list(victim.data.glob("incoming/*")))
    with send_half_an_upload(victim):
        victim.kill()
    victim.start()
    assert api(victim, "/audits") == []
    assert outcome(victim, victim.upload(STUDY)) == undisturbed.outcome
    assert "Traceback" not in victim.log


def test_the_same_archive_twice_at_once_is_counted_once_in_each_audit(victim, undisturbed):
    victim.start()
    with uploading(victim) as first, uploading(victim) as second:
        audits = {reply.result().json()["id"] for reply in (first, second)}
    assert [outcome(victim, audit) for audit in audits] == [undisturbed.outcome] * 2

    def begin():
        audit = victim.upload(jsonl(quiz_rows(model="cedar")))
        victim.finished(audit)
        return audit, f"/api/v1/audits/{audit}/uploads"

    once, address = begin()
    with uploading(victim, address) as reply:
        assert reply.result().status_code == 202
    twice, address = begin()
    with uploading(victim, address) as first, uploading(victim, address) as second:
        assert [reply.result().status_code for reply in (first, second)] == [202, 202]
    assert outcome(victim, twice) == outcome(victim, once)


def test_two_amendments_at_once_give_what_they_do_one_after_the_other(victim):
    victim.start()
    together, apart = (victim.upload(STUDY) for _ in "12")
    assert victim.finished(together) and victim.finished(apart)

    def register(audit, rules):
        address = f"{victim.url}/api/v1/audits/{audit}/amendments"
        options = {"cookies": victim.client.cookies, "timeout": 120, "trust_env": False}
        reply = httpx2.post(address, content=rules, **options)
        assert reply.status_code == 202, reply.text
        return reply.json()["entry"]["number"], rules

    with ThreadPoolExecutor(2) as threads:
        landed = sorted(threads.map(register, [together] * 2, [FILL_TICKET, turn_off("latex")]))
    assert [register(apart, rules) for _, rules in landed] == landed
    expected = outcome(victim, apart)
    assert (expected["counts"], expected["ledger"]) == (3, ["import", "amendment", "amendment"])
    assert outcome(victim, together) == expected


def test_a_statement_that_can_never_work_is_not_waited_for(workspace):
    too_wide = "SELECT " + ", ".join(["1"] * 40_000)
    attempts = []

    def attempt():
        assert not attempts
        attempts.append(too_wide)
        with workspace.db.read() as connection:
            connection.exec_driver_sql(too_wide)

    with pytest.raises(OperationalError) as refusal:
        patiently(attempt)
    assert outage_message(refusal.value) is None
