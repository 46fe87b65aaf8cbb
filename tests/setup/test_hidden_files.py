"""A folder's hidden files, where keys live, are neither sent nor kept."""

import zipfile

import pytest

from retally.audits.uploads import delivery
from retally.cli.remote import Form
from tests.support.studies import jsonl, quiz_rows

HIDDEN = [".env", ".env.local", ".git/config", "logs/.aws/credentials", "prod.env"]


@pytest.fixture
def folder(tmp_path):
    files = dict.fromkeys(HIDDEN, b"KEY=hush") | dict([jsonl(quiz_rows(), "logs/runs.jsonl")])
    for name, content in files.items():
        path = tmp_path / ".work" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return tmp_path / ".work"


@pytest.fixture
def database():
    return None


def test_the_server_keeps_none(app):
    with delivery(app.workspace) as files:
        for name in [*(f"work/{name}" for name in HIDDEN), "work/a.csv", ".env", ".git/config"]:
            files.begin(name)
            files.write(b"x")
        ((_, path),) = files.finish()
        with zipfile.ZipFile(path) as kept:
            assert kept.namelist() == ["work/a.csv"]


def test_the_command_line_sends_none(folder):
    body = b"".join(Form([folder], {}).chunks(lambda sent: None))
    assert (b"runs.jsonl" in body, b"hush" in body) == (True, False)


def test_the_browser_sends_none(page, folder):
    page.goto("/")
    page.evaluate(
        """() => {
            XMLHttpRequest.prototype.send = (form) => {
                window.sent = form.getAll("files").map((file) => file.name);
            };
        }"""
    )
    page.get_by_label("Choose a folder").set_input_files(folder)
    assert page.evaluate("window.sent") == [".work/logs/runs.jsonl"]
