import json
import socket
import threading
import time
from email.utils import formatdate

import pytest

from retally.audits.reruns.calling import ATTEMPTS
from retally.store import reruns
from tests.reruns.cases import Case, capped_rows, doubts
from tests.reruns.scripted import Raw, Say
from tests.support.server import until

both_clients = pytest.mark.parametrize("provider", ["ollama", "openai"])


@both_clients
def test_passing_faults_lose_nothing(app, model, provider):
    first_tries = {
        0: lambda: Raw(429),
        1: lambda: Raw(500),
        2: model.hang,
        3: lambda: Raw(200, b'{"choices": [{"message": {"cont'),
        4: lambda: Raw(200, b'{"choices": [', {"content-length": 500}),
        5: lambda: Raw(200, b'{"error": {"message": "The host fell over."}}'),
    }
    model.script = lambda seen: (first_tries.get(seen.item, Say) if seen.attempt == 1 else Say)()
    case = Case.of(app).send_to(model.url, provider, timeout=1, concurrency=3)
    assert case.after(case.rerun()) == [("answered", "A")] * 8
    assert all(len(model.asked(item)) >= 2 for item in first_tries)


@both_clients
def test_retry_after_is_honoured(app, model, provider):
    wait = "1" if provider == "ollama" else lambda: formatdate(time.time() + 2, usegmt=True)

    def script(seen):
        limited = Raw(429, headers={"retry-after": wait() if callable(wait) else wait})
        return limited if len(model.seen) == 1 else Say()

    model.script = script
    assert Case.of(app).send_to(model.url, provider, concurrency=1).rerun()["replies"] == 8
    assert model.seen[1].at - model.seen[0].at >= 0.95


def test_no_more_requests_are_open_than_the_endpoint_allows(app, model):
    three = threading.Barrier(3, timeout=30)
    model.script = lambda seen: (three.wait(), Say())[1]
    assert Case.of(app, capped_rows(9)).send_to(model.url, concurrency=3).rerun()["replies"] == 9
    assert model.most_at_once == 3


def test_a_request_that_fails_for_good_becomes_an_error_output(app, model):
    failures = {
        2: Raw(200, b'{"error": {"code": 400}}'),
        5: Raw(400, b'{"error": {"message": "The prompt is too long."}}'),
    }
    model.script = lambda seen: failures.get(seen.item, Say())
    case = Case.of(app).send_to(model.url)
    rerun = case.rerun()
    assert case.new_cell(rerun)["statuses"] == {"answered": 6, "error": 2}
    assert doubts(rerun)["Failures"]["positions"] == [2, 5]
    assert (len(model.asked(2)), len(model.asked(5))) == (1, 1)
    assert "The prompt is too long." in str(case.get(f"/runs/{rerun['new_run_id']}/outputs/5"))


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Raw(401), "did not accept the key"),
        (Raw(404, b'{"error": "model not found"}'), "no such model"),
        (Raw(400, b'{"error": {"message": "Unknown model."}}'), "HTTP 400: Unknown model."),
        (Raw(200, b"<html>Welcome</html>"), "not whole JSON"),
        (Raw(429, headers={"retry-after": "7200"}), "120 minutes"),
    ],
)
def test_a_wrong_key_or_model_stops_the_job_early(app, model, reply, message):
    model.script = lambda seen: reply
    case = Case.of(app, capped_rows(40)).send_to(model.url, concurrency=2)
    rerun = case.rerun()
    assert (rerun["state"], rerun["replies"], rerun["failures"]) == ("stopped", 0, 0)
    assert message in rerun["error"]
    assert len({seen.item for seen in model.seen}) <= 4
    assert len(case.get("/matrix")["cells"]) == 1
    assert message in app.client.get(f"{case.page}/reruns/{rerun['id']}").text


@both_clients
def test_a_server_that_is_not_running_is_named(app, model, provider):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        rerun = Case.of(app).send_to(url, provider).rerun()
    assert f"Cannot reach {provider} box at {url}" in rerun["error"]
    assert rerun["failures"] == 0


@pytest.mark.parametrize("database", ["sqlite", "postgres"], indirect=True)
def test_an_outage_stops_the_job_and_continuing_asks_only_for_the_rest(app, model):
    model.script = lambda seen: Say() if len(model.seen) <= 7 else Raw(503)
    case = Case.of(app, capped_rows(30)).send_to(model.url, concurrency=1)
    rerun = case.rerun()
    assert (rerun["state"], rerun["replies"], rerun["failures"]) == ("stopped", 7, 0)
    stored = {seen.item for seen in model.seen[:7]}
    model.script, model.seen = lambda seen: Say(), []
    assert case.new_cell(case.go_on(rerun))["statuses"] == {"answered": 30}
    assert sorted(seen.item for seen in model.seen) == sorted(set(range(30)) - stored)


@pytest.mark.parametrize("down", [range(3, 5), range(6, 8)], ids=["midway", "at the end"])
def test_a_short_outage_is_not_counted_against_the_model(app, model, down):
    def script(seen):
        return Raw(503) if len({each.item for each in model.seen}) - 1 in down else Say()

    model.script = script
    case = Case.of(app).send_to(model.url, concurrency=1)
    rerun = case.rerun()
    assert (rerun["state"], rerun["replies"], rerun["failures"]) == ("stopped", 6, 0)
    assert "HTTP 503" in rerun["error"]
    model.script = lambda seen: Say()
    assert case.new_cell(case.go_on(rerun))["statuses"] == {"answered": 8}


def test_a_request_that_keeps_breaking_the_server_is_counted_on_request(app, model):
    model.script = lambda seen: Raw(500) if seen.item == 2 else Say()
    case = Case.of(app).send_to(model.url)
    rerun = case.go_on(case.rerun(), "finish")
    assert case.new_cell(rerun)["statuses"] == {"answered": 7, "error": 1}
    assert len(model.asked(2)) == ATTEMPTS


@pytest.mark.parametrize("in_choice", [False, True])
def test_a_status_inside_a_200_counts_as_that_status(app, model, in_choice):
    body = {"error": {"code": 429, "message": "Slow down."}}
    if in_choice:
        body = {"object": "chat.completion", "choices": [body | {"message": {"content": "{"}}]}
    limited = Raw(200, json.dumps(body).encode())
    model.script = lambda seen: Say() if len(model.seen) <= 3 else limited
    rerun = Case.of(app).send_to(model.url, "openrouter", concurrency=1).rerun()
    assert (rerun["state"], rerun["failures"], len(model.seen)) == ("stopped", 0, 3 + ATTEMPTS)
    assert "HTTP 429: Slow down." in rerun["error"]


def test_a_cancel_keeps_even_the_reply_that_was_on_its_way(app, model):
    model.script = lambda seen: model.hang() if len(model.seen) == 4 else Say()
    case = Case.of(app).send_to(model.url, concurrency=1)
    rerun_id, job = case.start(), threading.Thread(target=app.finish_jobs)
    job.start()
    until(lambda: len(model.seen) == 4)
    assert "3 of 8 replies" in app.client.get(f"{case.page}/reruns/{rerun_id}").text
    twice = app.client.post(f"/api/v1{case.page}/runs/{case.run_id}/rerun", json={"endpoint": 1})
    assert twice.status_code == 409
    cancelled = case.post(f"/reruns/{rerun_id}/cancel")
    job.join()
    assert (cancelled["state"], cancelled["replies"]) == ("stopped", 3)
    model.released.set()
    until(lambda: case.state(rerun_id)["replies"] == 4)
    assert case.go_on(cancelled)["replies"] == len(model.seen) == 8


def test_a_stopped_rerun_can_be_counted_as_it_is(app, model):
    model.script = lambda seen: Say() if len(model.seen) <= 5 else Raw(402)
    case = Case.of(app).send_to(model.url, concurrency=1)
    rerun = case.go_on(case.rerun(), "finish")
    assert case.new_cell(rerun)["statuses"] == {"answered": 5, "error": 3}


def test_only_a_rerun_that_was_never_counted_can_be_discarded(app, model):
    case = Case.of(app).send_to(model.url)
    done, waiting = case.rerun()["id"], case.post(f"/runs/{case.run_id}/rerun")["id"]
    replies = [app.client.delete(f"/api/v1{case.page}/reruns/{each}") for each in (done, waiting)]
    assert [reply.status_code for reply in replies] == [409, 204]
    assert [rerun["id"] for rerun in case.get("/reruns")] == [done]


@both_clients
def test_a_reply_is_kept_byte_for_byte(app, model, provider):
    text, sent = ' {"answer":\t"A"}\0\ud83d\n', []

    def script(seen):
        sent.append(json.dumps(Say(text).as_json(seen) | {"extra": 1.50}, indent=3).encode())
        return Raw(200, sent[0])

    model.script = script
    case = Case.of(app, capped_rows(1)).send_to(model.url, provider)
    rerun = case.rerun()
    with app.workspace.db.read() as connection:
        assert reruns.replies_at(connection, rerun["id"], [0])[0].body == sent[0]
    assert case.get(f"/runs/{rerun['new_run_id']}/outputs/0")["output"]["text"] == text


@both_clients
def test_settings_that_were_not_honoured_are_named(app, model, provider):
    odd = {
        1: Say(tokens=127),
        2: Say("Answer: A"),
        3: Say('{"answer": "Z"}'),
        4: Say(reasoning="Hmm."),
        5: Say('{"answ', finish="length", tokens=8),
    }
    model.script = lambda seen: odd.get(seen.item, Say())
    case = Case.of(app).send_to(model.url, provider)
    rerun = case.rerun(cap=8, thinking="off")
    found = {subject: check["positions"] for subject, check in doubts(rerun).items()}
    assert found == {"Cap": [1], "Schema": [2, 3], "Thinking": [4], "Cut off": [5]}
    assert case.after(rerun)[5] == ("truncated", None)
    assert "The cap was not honoured" in app.client.get(f"{case.page}/runs/1/reruns").text
