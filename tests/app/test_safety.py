import pytest

from retally.audits import signin
from retally.errors import InputError
from retally.web.site import Site
from tests.support.studies import jsonl, quiz_rows


@pytest.fixture
def database():
    """None of these checks reaches the database."""


def test_nothing_shows_without_signing_in(app):
    audit, stranger = app.imported(jsonl(quiz_rows())), app.client_of(None)
    assert stranger.get(f"/api/v1/audits/{audit}").status_code == 401
    assert stranger.get("/api/v1/openapi.json").status_code == 401
    page = stranger.get(f"/audits/{audit}")
    assert page.url.path == "/signin"
    assert "alder" not in page.text


def test_a_sign_in_link_works_once(app):
    link = f"/signin/{signin.new_link(app.workspace, app.owner)}"
    first, second = app.client_of(None), app.client_of(None)
    first.get(link)
    second.get(link)
    assert first.get("/api/v1/audits").status_code == 200
    assert second.get("/api/v1/audits").status_code == 401


@pytest.mark.parametrize("path", ["/", "/api/v1/audits", "/static/retally.css"])
@pytest.mark.parametrize("host", ["rebound.example", "127.0.0.1.example", "a@127.0.0.1", "[", ""])
def test_a_foreign_host_is_refused_everywhere(app, path, host):
    assert app.client.get(path, headers={"host": host}).status_code == 400


@pytest.mark.parametrize(
    "headers",
    [
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
        {"origin": "http://127.0.0.1:9999"},
        {"origin": "https://127.0.0.1:8640"},
        {"origin": "null"},
        {"origin": "http://["},
    ],
)
def test_another_site_cannot_change_anything(app, headers):
    assert app.client.post("/api/v1/example", headers=headers).status_code == 403
    assert app.get("/audits") == []


@pytest.mark.parametrize(
    "headers", [{"sec-fetch-site": "same-origin"}, {"origin": "http://127.0.0.1:8640"}]
)
def test_the_site_itself_can(app, headers):
    audit = app.upload(jsonl(quiz_rows()), finish=False)["id"]
    assert app.client.delete(f"/api/v1/audits/{audit}", headers=headers).status_code == 204


@pytest.mark.parametrize("path", ["/", "/nowhere", "/static/logo.svg"])
def test_every_reply_forbids_inline_scripts_and_framing(app, path):
    policy = app.client.get(path).headers["content-security-policy"]
    assert "default-src 'none'; script-src 'self';" in policy
    assert "frame-ancestors 'none'" in policy


def test_listening_beyond_this_machine_needs_an_address():
    with pytest.raises(InputError, match="--url"):
        Site.listening_on("0.0.0.0", 8640, None)
    site = Site.listening_on("0.0.0.0", 8640, "https://Evals.example/")
    assert site.is_secure
    assert "evals.example" in site.hosts


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/audits/99", 404),
        ("/audits/99999999999999999999", 400),
        ("/audits/1/matrix?count=7", 404),
        ("/audits/1/runs/9/outputs", 404),
        ("/audits/1/runs/1/outputs/20", 404),
        ("/audits/1/runs/1/outputs?status=great", 400),
        ("/audits/1/runs/1/outputs?min_length=many", 400),
        ("/audits/1/runs/1/outputs?scorer=%ff", 400),
    ],
)
def test_api_errors_have_one_shape(app, path, status):
    app.imported(jsonl(quiz_rows()))
    reply = app.client.get(f"/api/v1{path}")
    assert (reply.status_code, list(reply.json())) == (status, ["error"])


def test_one_audit_does_not_show_the_runs_or_jobs_of_another(app):
    first, second = app.upload(jsonl(quiz_rows())), app.imported(jsonl(quiz_rows(model="cedar")))
    run = app.get(f"/audits/{first['id']}/matrix")["cells"][0]["run_id"]
    for path in (f"runs/{run}/outputs/0", f"jobs/{first['job']['id']}"):
        assert app.client.get(f"/api/v1/audits/{second}/{path}").status_code == 404


def test_the_api_describes_itself(app):
    description = app.get("/openapi.json")
    matrix = description["paths"]["/api/v1/audits/{audit_id}/matrix"]["get"]
    schema = matrix["responses"]["200"]["content"]["application/json"]["schema"]
    summary = description["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    assert {"outputs", "cells", "findings"} <= set(summary["required"])
