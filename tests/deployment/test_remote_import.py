import json
import re
import threading
import tracemalloc
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from retally.cli import main, remote
from retally.errors import InputError
from tests.accounts.cast import new_token
from tests.support.postgres import free_port
from tests.support.server import Server
from tests.support.studies import FILL_TICKET, TRIAGE_SPEC, jsonl, quiz_rows, triage


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    env = {"RETALLY_MAX_UPLOAD_BYTES": "1000000"}
    with Server(tmp_path_factory.mktemp("data"), env=env) as running:
        yield running


@pytest.fixture
def send(server):
    def run(*arguments, url=server.url, token=None, status=0):
        token = new_token(server.client) if token is None else token
        done = CliRunner().invoke(
            main,
            ["import", "--server", url, *map(str, arguments)],
            env={"RETALLY_TOKEN": token, "no_proxy": "127.0.0.1"},
        )
        assert done.exit_code == status, (done.output, done.exception)
        return done

    return run


def write(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def test_a_folder_with_spec_and_rules_gives_what_the_server_shows(send, server, tmp_path):
    for name, content in triage()[:2]:
        write(tmp_path, name, content)
    spec, rules = write(tmp_path, "spec.toml", TRIAGE_SPEC), write(tmp_path, "r.toml", FILL_TICKET)
    done = send(
        tmp_path / "triage", "--spec", spec, "--rules", rules, "--name", "Nächtlich", "--json"
    )
    at = "/api/v1" + re.search(r"/audits/\d+", done.stderr)[0]
    printed = json.loads(done.stdout)
    assert printed == server.client.get(f"{at}/matrix").json()
    assert (printed["cells"][0]["recovered"], printed["rules_registered"]) == (8, True)
    assert server.client.get(at).json()["name"] == "Nächtlich"

    more = write(tmp_path, *jsonl(quiz_rows(), 'Zoë\'s "best"; a\\b.jsonl'))
    assert "alder" in send(more, "--audit", at.rpartition("/")[2]).stdout
    upload = server.client.get(f"{at}/uploads").json()[-1]
    assert upload["name"] == more.name
    kept = server.client.get(f"{at.removeprefix('/api/v1')}/uploads/{upload['id']}")
    assert kept.content == more.read_bytes()


def test_each_refusal_names_its_cause(send, tmp_path):
    good = write(tmp_path, *jsonl(quiz_rows()))
    broken = write(tmp_path, "broken.jsonl", good.read_bytes() + b"{oops\n" + good.read_bytes())
    large = write(tmp_path, "large.jsonl", b"\n" * 20_000_000)
    for words, arguments, options in [
        ("Set RETALLY_TOKEN", [good], {"token": ""}),
        ("unknown, revoked or too old", [good], {"token": "retally_wrong"}),
        ("no audit 999", [good, "--audit", 999], {}),
        ("line 21", [broken], {}),
        ("max_upload_bytes", [large], {}),
        ("Cannot reach", [good], {"url": f"http://127.0.0.1:{free_port()}"}),
        ("--server is 'evals'", [good], {"url": "evals"}),
        ("Drop --data", [good, "--data", tmp_path], {}),
    ]:
        done = send(*arguments, status=2, **options)
        assert (words in done.stderr, done.stdout) == (True, ""), done.stderr


def test_ctrl_c_cancels_the_import_on_the_server(send, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(remote, "time", SimpleNamespace(sleep=interrupt))
    with Server(tmp_path / "data", None, "--no-jobs") as idle:
        path, token = write(tmp_path, *jsonl(quiz_rows())), new_token(idle.client)
        send(path, url=idle.url, token=token, status=1)
        assert idle.job(1)["state"] == "cancelled"


def test_a_redirect_is_reported_and_the_token_does_not_follow_it(send, server, tmp_path):
    class Redirecting(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(307)
            self.send_header("location", server.url + self.path)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Redirecting) as other:
        threading.Thread(target=other.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{other.server_port}"
        done = send(write(tmp_path, *jsonl(quiz_rows())), url=url, status=2)
    assert f"redirects to {server.url}" in done.stderr


def test_an_upload_is_read_piece_by_piece_and_reports_its_progress(tmp_path):
    path, reported = write(tmp_path, "large", b"x" * 30_000_000), []
    tracemalloc.start()
    form = remote.Form([path], {})
    sent = sum(map(len, form.chunks(reported.append)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sent == form.size == reported[-1]
    assert len(reported) > 20
    assert peak < 10_000_000


def test_a_file_that_the_harness_is_still_writing_is_not_sent_in_part(tmp_path):
    form = remote.Form([write(tmp_path, "growing", "one\n")], {})
    write(tmp_path, "growing", "one\ntwo\n")
    with pytest.raises(InputError, match="changed while it was sent"):
        list(form.chunks(lambda _: None))
