import io
import json
import logging
import zipfile

import pytest

from retally.audits.access import open_audit
from retally.store import audits, users
from tests.reruns.cases import Case
from tests.reruns.scripted import Raw, Say, Scripted

KEY = "sk-made-up-0123456789abcdef"
both_clients = pytest.mark.parametrize("provider", ["ollama", "openai"])


def client_with(app, case, role):
    with app.workspace.db.write() as connection:
        user = users.add(connection, role, is_admin=False)
        audits.set_role(connection, case.audit_id, user.id, role)
    assert open_audit(app.workspace, user, case.audit_id, role)
    return app.client_of(user)


def test_only_an_admin_sets_endpoints_and_only_a_member_sends(app, model):
    case = Case.of(app).send_to(model.url)
    member, viewer = (client_with(app, case, role) for role in ("member", "viewer"))
    form, start = {"name": "x", "provider": "ollama"}, f"{case.page}/runs/{case.run_id}/rerun"
    refused = [
        member.post("/api/v1/endpoints", json=form),
        member.put("/api/v1/endpoints/1", json=form),
        member.delete("/api/v1/endpoints/1"),
        member.get("/admin/endpoints"),
        member.post("/admin/endpoints", data=form),
        viewer.post(f"/api/v1{start}", json={"endpoint": 1}),
        viewer.post(start, data={"endpoint": 1}),
    ]
    assert {reply.status_code for reply in refused} == {403}
    assert member.post(f"/api/v1{start}", json={"url": model.url}).status_code == 400
    assert member.post(f"/api/v1{start}", json={"endpoint": 1}).status_code == 202


def test_one_audit_does_not_show_the_reruns_of_another(app):
    case, other = Case.of(app), Case.of(app)
    rerun_id = case.start()
    for path in (f"/reruns/{rerun_id}", f"/reruns/{rerun_id}/batch", f"/runs/{case.run_id}/rerun"):
        assert app.client.get(other.page + path).status_code == 404


@pytest.mark.parametrize(
    "fields",
    [
        {"key_variable": KEY},
        {"key_variable": "RETALLY_DATABASE"},
        {"url": f"http://me:{KEY}@127.0.0.1:1/v1"},
        {"url": f"http://127.0.0.1:1/v1?key={KEY}"},
        {"url": "ftp://127.0.0.1"},
        {"url": "http://127.0.0.1:99999"},
        {"concurrency": "0"},
    ],
)
def test_a_bad_endpoint_is_refused_without_repeating_a_key(app, fields):
    reply = app.client.post("/admin/endpoints", data={"name": "Lab", "provider": "vllm", **fields})
    assert (reply.status_code, app.get("/endpoints")) == (400, [])
    assert 'value="Lab"' in reply.text
    assert KEY not in reply.text


@pytest.mark.parametrize(
    ("provider", "typed", "kept"),
    [
        ("vllm", "http://127.0.0.1:1/", "http://127.0.0.1:1/v1"),
        ("vllm", " http://127.0.0.1:1/v1/chat/completions", "http://127.0.0.1:1/v1"),
        ("ollama", "http://127.0.0.1:1/v1/", "http://127.0.0.1:1"),
    ],
)
def test_an_address_is_taken_as_people_paste_it(app, provider, typed, kept):
    app.client.post("/admin/endpoints", data={"name": "Lab", "provider": provider, "url": typed})
    assert app.get("/endpoints")[0]["url"] == kept


@both_clients
def test_the_clients_own_keys_are_never_sent(app, model, monkeypatch, provider):
    for name in ("OPENAI_API_KEY", "OLLAMA_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Api-Key: {KEY}")
    assert Case.of(app).send_to(model.url, provider).rerun()["replies"] == 8
    assert "authorization" not in model.seen[0].headers
    assert KEY not in str(model.seen)


@both_clients
def test_a_redirect_is_not_followed(app, model, provider):
    with Scripted() as elsewhere:
        model.script = lambda seen: Raw(307, b"", {"location": elsewhere.url + seen.path})
        assert "follows no redirect" in Case.of(app).send_to(model.url, provider).rerun()["error"]
        assert not elsewhere.seen


def test_a_missing_key_stops_the_job_before_anything_is_sent(app, model, monkeypatch):
    case = Case.of(app).send_to(model.url, key_variable="LAB_API_KEY")
    rerun = case.rerun()
    assert "LAB_API_KEY, which is not set" in rerun["error"]
    assert not model.seen
    monkeypatch.setenv("LAB_API_KEY", KEY)
    assert case.go_on(rerun)["state"] == "done"


@both_clients
def test_a_key_that_the_server_echoes_is_kept_nowhere(app, model, monkeypatch, caplog, provider):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("LAB_API_KEY", KEY)
    echo = json.dumps({"error": {"message": f"Bad: {KEY}, {KEY[:14]}, sk-m***{KEY[-4:]}"}}).encode()
    model.script = lambda seen: Raw(401, echo)
    case = Case.of(app).send_to(model.url, provider, key_variable="LAB_API_KEY")
    stopped = case.rerun()
    assert model.seen[0].headers["authorization"] == f"Bearer {KEY}"
    assert stopped["error"].endswith("(HTTP 401: Bad: [key], [key] [key])")
    model.script = lambda seen: {1: Raw(400, echo), 2: Say(KEY)}.get(seen.item, Say())
    assert case.go_on(stopped)["failures"] == 1
    export = zipfile.ZipFile(io.BytesIO(app.client.get(f"/api/v1{case.page}/export").content))
    exported = b"".join(map(export.read, export.namelist()))
    assert b"HTTP 400: Bad" in exported
    assert model.url.encode() not in exported
    stored = b"".join(path.read_bytes() for path in app.workspace.data.glob("*.db*"))
    pages = app.client.get("/admin/endpoints").content + caplog.text.encode()
    assert KEY[:14].encode() not in exported + stored + pages
