import gzip
import json

import pytest

from retally.audits.verifying import verify
from tests.reruns.cases import Case, capped_rows
from tests.reruns.scripted import Say, Seen
from tests.support.studies import jsonl, quiz_rows


def requests_of(case, rerun_id):
    reply = case.client.get(f"/api/v1{case.page}/reruns/{rerun_id}/batch")
    return [json.loads(line) for line in reply.text.splitlines()]


def result_of(request):
    """Item n is answered with the nth label."""
    seen = Seen(request["url"], {}, request["body"], 0)
    body = Say(json.dumps({"answer": "ABC"[seen.item % 3]})).as_json(seen)
    response = {"status_code": 200, "request_id": "r", "body": body}
    return {"id": "b", "custom_id": request["custom_id"], "response": response, "error": None}


def error_of(request, code=400):
    line = {"id": "b", "custom_id": request["custom_id"], "response": None, "error": None}
    if isinstance(code, str):
        return line | {"error": {"code": code, "message": "It went wrong."}}
    body = {"error": {"message": "It went wrong."}}
    return line | {"response": {"status_code": code, "body": body}}


def answers(n):
    return [("answered", "ABC"[item % 3]) for item in range(n)]


@pytest.fixture
def batch(app):
    case = Case.of(app)
    rerun_id = case.start()
    return case, rerun_id, requests_of(case, rerun_id)


def test_the_file_is_an_openai_batch(batch):
    case, rerun_id, requests = batch
    assert case.state(rerun_id)["state"] == "waiting"
    assert len({request["custom_id"] for request in requests}) == 8
    assert {(r["method"], r["url"]) for r in requests} == {("POST", "/v1/chat/completions")}
    assert requests[0]["body"] == json.loads(case.plan()["request"])


@pytest.mark.parametrize("way", ["alone", "gzip", "folder", "array", "new audit", "with a run"])
def test_results_find_their_items_however_they_are_uploaded(app, batch, way):
    case, rerun_id, requests = batch
    results = [result_of(request) for request in reversed(requests)]
    content = jsonl(results)[1]
    files = {
        "gzip": [("out.jsonl.gz", gzip.compress(content))],
        "folder": [("b/output.jsonl", content), jsonl(requests, "b/input.jsonl")],
        "array": [("out.json", json.dumps(results, indent=2))],
        "with a run": [("out.jsonl", content), jsonl(quiz_rows(model="birch"))],
    }.get(way, [("out.jsonl", content)])
    audit = app.upload(*files, audit=None if way == "new audit" else case.audit_id)
    assert audit["id"] == case.audit_id
    assert case.after(case.state(rerun_id)) == answers(8)
    assert len(case.get("/matrix")["cells"]) == (3 if way == "with a run" else 2)
    assert verify(app.workspace, app.access(case.audit_id).audit).outcome == "passed"


@pytest.mark.parametrize("database", ["sqlite", "postgres"], indirect=True)
def test_it_waits_for_the_error_file(app, batch):
    case, rerun_id, requests = batch
    results = jsonl(map(result_of, requests[:7]), "output.jsonl")
    app.upload(results, audit=case.audit_id)
    assert case.state(rerun_id)["state"] == "waiting"
    assert requests_of(case, rerun_id) == requests[7:]
    assert "7 of 8 replies" in app.client.get(f"{case.page}/reruns/{rerun_id}").text
    app.upload(jsonl([error_of(requests[7])], "errors.jsonl"), audit=case.audit_id)
    assert case.after(case.state(rerun_id)) == [*answers(7), ("error", None)]
    app.upload(results, audit=case.audit_id)
    assert len(case.get("/matrix")["cells"]) == 2


def test_requests_that_the_model_never_got_to_stay_open(app, batch):
    case, rerun_id, requests = batch
    codes = "batch_expired", "batch_cancelled", 429, 500, 503, 401
    lines = [*map(result_of, requests[:2]), *map(error_of, requests[2:], codes)]
    job = app.upload(jsonl(lines, "first.jsonl"), audit=case.audit_id)["job"]
    assert case.state(rerun_id)["state"] == "waiting"
    assert requests_of(case, rerun_id) == requests[2:]
    page = app.client.get(f"{case.page}/reruns/{rerun_id}", params={"upload": job["id"]})
    assert "6 of them" in page.text
    app.upload(jsonl(map(result_of, requests[2:]), "second.jsonl"), audit=case.audit_id)
    assert case.after(case.state(rerun_id)) == answers(8)


def test_results_that_come_after_the_count_are_said_to_be_unused(app, batch):
    case, rerun_id, requests = batch
    app.upload(jsonl(map(result_of, requests[:2]), "first.jsonl"), audit=case.audit_id)
    case.go_on({"id": rerun_id}, "finish")
    assert "not used" not in app.client.get(f"{case.page}/uploads").text
    app.upload(jsonl(map(result_of, requests[2:]), "second.jsonl"), audit=case.audit_id)
    assert "not used" in app.client.get(f"{case.page}/uploads").text
    assert case.state(rerun_id)["replies"] == 2


@pytest.mark.parametrize("code", [400, "batch_expired"])
def test_a_batch_that_failed_whole_can_be_run_again(app, batch, code):
    case, rerun_id, requests = batch
    errors = jsonl((error_of(request, code) for request in requests), "errors.jsonl")
    job = app.upload(errors, audit=case.audit_id)["job"]
    assert len(case.get("/matrix")["cells"]) == 1
    page = app.client.get(f"{case.page}/reruns/{rerun_id}", params={"upload": job["id"]})
    assert "It went wrong." in page.text
    app.upload(jsonl(map(result_of, requests_of(case, rerun_id)), "out.jsonl"), audit=case.audit_id)
    assert case.after(case.state(rerun_id)) == answers(8)


def test_repeats_and_items_that_cannot_be_sent_keep_their_places(app):
    rows = [row | {"item": "q", "repeat": at} for at, row in enumerate(capped_rows(3))]
    rows[1]["prompt"] = None
    case = Case.of(app, rows)
    rerun_id = case.start()
    app.upload(jsonl(map(result_of, requests_of(case, rerun_id)), "o.jsonl"), audit=case.audit_id)
    assert case.after(case.state(rerun_id)) == [
        ("answered", "A"),
        ("error", None),
        ("answered", "C"),
    ]


def test_results_that_do_not_belong_are_refused(app, batch):
    case, rerun_id, requests = batch
    results = list(map(result_of, requests))
    elsewhere = app.upload(jsonl(results, "out.jsonl"), audit=Case.of(app).audit_id)
    assert f"a re-run in audit {case.audit_id}" in elsewhere["job"]["error"]
    results[3]["custom_id"] += "00"
    stray = app.upload(jsonl(results, "out.jsonl"), audit=case.audit_id)
    assert "out.jsonl, line 4: no re-run of this audit" in stray["job"]["error"]
    assert case.state(rerun_id)["replies"] == 0


def test_prompts_and_results_can_be_given_on_the_pages(app):
    case = Case.of(app, capped_rows(2, prompt=None))
    plan = f"{case.page}/runs/{case.run_id}/rerun"
    prompts = [("files", ("p.csv", b"item,prompt\nq0,Question 0\nq1,Question 1\n"))]
    page = app.client.post(f"{plan}/prompts?cap=77", files=prompts)
    assert "From p.csv" in page.text
    started = app.client.post(plan, data=dict(page.url.params))
    results = jsonl(map(result_of, requests_of(case, 1)), "out.jsonl")
    app.client.post(f"{started.url}/results", files=[("files", results)])
    rerun = case.settled(1)
    assert (case.after(rerun), rerun["settings"]["cap"]) == (answers(2), 77)
    assert verify(app.workspace, app.access(case.audit_id).audit).outcome == "passed"
