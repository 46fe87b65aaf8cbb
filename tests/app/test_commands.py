import json

import pytest

from tests.support.server import Server, retally
from tests.support.studies import FILL_TICKET, triage


@pytest.fixture
def study(tmp_path):
    (tmp_path / "triage").mkdir()
    for name, content in triage():
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    (tmp_path / "rules.toml").write_text(FILL_TICKET)
    return tmp_path / "triage"


def test_audit_prints_only_json_and_keeps_nothing(study, tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    for variable in ("TMPDIR", "RETALLY_DATA", "XDG_DATA_HOME"):
        monkeypatch.setenv(variable, str(scratch))
    done = retally("audit", study, "--rules", tmp_path / "rules.toml", "--json")
    result = json.loads(done.stdout)
    (cell,) = result["cells"]
    assert (done.returncode, done.stderr, result["outputs"]) == (0, "", 10)
    assert (cell["scorer"], cell["reported"], cell["recounted"]) == (None, 0, 0.6)
    assert (cell["recovered"], cell["lost"], cell["answered_only"]) == (8, 0, 0.75)
    assert result["rules_registered"] is False
    assert list(scratch.iterdir()) == []


def test_unusable_input_exits_2_with_a_message_and_no_traceback(tmp_path):
    (tmp_path / "broken.zip").write_bytes(b"PK\x03\x04 and then nothing")
    done = retally("audit", tmp_path / "broken.zip", "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert "broken.zip" in done.stderr
    assert "Traceback" not in done.stderr


def test_what_import_keeps_the_server_shows(study, tmp_path, database):
    where = ["--data", tmp_path / "data", *(["--database", database] if database else [])]
    done = retally("import", study, "--rules", tmp_path / "rules.toml", "--json", *where)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["rules_registered"] is True
    with Server(tmp_path / "data", database, study) as server:
        assert server.url.startswith("http://127.0.0.1:")
        assert server.finished(1)["cells"][0]["recounted"] == 0.6
        assert server.finished(2)["cells"][0]["recounted"] == 0
        server.process.terminate()
        assert server.process.wait(30) == 0
        assert "Traceback" not in server.log
