"""What becomes of an upload, and what the uploads page and the API say of it."""

import gzip
import hashlib
from dataclasses import replace

import pytest
from click.testing import CliRunner

from retally.cli import main
from retally.formats import Spec
from tests.formats.uploads import parquet, tarred, workbook, zipped
from tests.setup.forms import SetupForm
from tests.setup.samples import ANSWER_KEY, BATCH, UNCLEAR
from tests.support.app import as_parts
from tests.support.studies import jsonl, quiz_rows, triage


def uploads_page(app, audit):
    return app.client.get(f"/audits/{audit}/uploads").text


def test_the_page_accounts_for_every_file(app):
    files = [*triage(), ("triage/run.py", b"print()"), jsonl(quiz_rows())]
    audit = app.imported(*files[:-1])
    job = app.get(f"/audits/{audit}")["job"]["id"]
    app.imported(files[-1], audit=audit)
    app.imported(files[-1], audit=audit)
    text = uploads_page(app, audit)
    for said in (
        "10 outputs in 1 run",
        "20 outputs in 1 run",
        "1 run that the audit already had",
        "triage/run.py",
        "Code, which is never run.",
        hashlib.sha256(files[-1][1]).hexdigest(),
    ):
        assert said in text
    spec = app.client.get(f"/audits/{audit}/jobs/{job}/spec").text
    assert Spec.from_toml(spec) == Spec.from_toml(files[2][1])


def test_a_failed_import_stops_asking_once_it_has_been_set_up(app):
    audit = app.upload(UNCLEAR, audit=app.imported(jsonl(quiz_rows())))
    pages = f"/audits/{audit['id']}", f"/audits/{audit['id']}/uploads"
    form = SetupForm(app, audit)
    assert all(form.address in app.client.get(page).text for page in pages)
    assert form.set({"role.0.written": "output"}).start() == audit["id"]
    app.finish_jobs()
    assert not any(form.address in app.client.get(page).text for page in pages)
    assert "then tried again" in uploads_page(app, audit["id"])


def test_a_failure_can_be_dismissed_from_the_matrix_and_stays_on_record(app):
    audit = app.upload(("b.zip", b"PK\x03\x04"), audit=app.imported(jsonl(quiz_rows())))
    matrix = f"/audits/{audit['id']}"
    assert "The latest import failed" in app.client.get(matrix).text
    after = app.client.post(f"{matrix}/jobs/{audit['job']['id']}/dismiss")
    assert (after.status_code, "The latest import failed" in after.text) == (200, False)
    assert "Failed" in uploads_page(app, audit["id"])


def test_the_api_sets_up_a_new_audit_that_outlives_the_old_one(app):
    old = app.upload(BATCH)
    setup = f"/api/v1/audits/{old['id']}/jobs/{old['job']['id']}/setup"
    assert app.client.get(setup).json()["proposal"]["recognised"][0]["format"] == "openai-batch"
    (key,) = app.client.post(f"{setup}/files", files=as_parts([ANSWER_KEY])).json()
    body = {
        "spec": '[[task]]\nreferences = { file = "key.csv", item = "code" }',
        "uploads": [key["id"]],
    }
    (preview,) = app.client.post(f"{setup}/preview", json=body).json()["previews"]
    assert [one["reading"]["answer"] for one in preview["examples"]] == ["2", "4", "6", "9"]
    new = app.client.post(setup, json=body).json()["audit_id"]
    assert app.get(f"/audits/{old['id']}") == old
    app.client.delete(f"/api/v1/audits/{old['id']}")
    app.finish_jobs()
    assert app.get(f"/audits/{new}/matrix")["cells"][0]["recounted"] == 0.75
    kept = app.get(f"/audits/{new}/uploads")
    assert [app.client.get(f"/audits/{new}/uploads/{u['id']}").content for u in kept] == [
        BATCH[1],
        ANSWER_KEY[1],
    ]


def test_a_set_up_cannot_use_a_file_of_another_audit(app):
    (foreign,) = app.get(f"/audits/{app.imported(jsonl(quiz_rows()))}/uploads")
    form = SetupForm(app, app.upload(BATCH))
    assert form.send({"added": foreign["id"]}).status_code == 404


@pytest.mark.parametrize(
    "pack", [lambda n, c: (n, c), lambda n, c: (f"{n}.gz", gzip.compress(c, mtime=0))]
)
def test_the_same_bytes_under_another_name_add_nothing(app, pack):
    table = b"id,response,gold\n1,Answer: A,A\n"
    audit = app.imported(pack("ash-7b.csv", table))
    files = pack("elm-7b.csv", table), pack("oak-7b.csv", table + b"2,Answer: B,A\n")
    assert app.upload(*files, audit=audit)["job"]["result"]["repeated"] == 1
    assert [c["model"] for c in app.get(f"/audits/{audit}/matrix")["cells"]] == ["ash-7b", "oak-7b"]


def test_damaged_files_and_passed_limits_leave_an_audit_as_it_was(app):
    audit = app.imported(jsonl(quiz_rows()))
    before, usual = app.get(f"/audits/{audit}/matrix"), app.workspace.limits
    _, rows = good = jsonl(quiz_rows(model="cedar"))
    book = workbook({"S": [["output"], ["A"]]})
    damaged = {
        "cut.zip": zipped({"r.jsonl": rows})[:-30],
        "cut.tgz": tarred({"r.jsonl": rows})[:-60],
        "cut.jsonl": rows[:-30],
        "cut.json": b'[{"output": "A"}, {"output": ',
        "cut.xlsx": book[: len(book) // 2],
        "cut.parquet": parquet([{"output": "A"}])[:-20],
        "leaves.zip": zipped({"../r.jsonl": rows}),
    }
    past = {
        "max_unpacked_bytes": (len(rows) * 2, zipped({"a.jsonl": rows, "b.jsonl": rows})),
        "max_archive_members": (2, zipped({"a.jsonl": rows, "b.jsonl": rows})),
        "max_archive_depth": (1, zipped({"inner.zip": zipped({"a.jsonl": rows})})),
        "max_json_depth": (5, zipped({"a.jsonl": '{"output": "A", "x": [[[[[[1]]]]]]}'})),
        "max_output_bytes": (500, zipped({"a.jsonl": jsonl([{"output": "A" * 501}])[1]})),
    }
    cases = [((name, content), {}, name) for name, content in damaged.items()]
    cases += [(("z.zip", content), {name: most}, name) for name, (most, content) in past.items()]
    for file, limits, named in cases:
        app.workspace.limits = replace(usual, **limits)
        job = app.upload(good, file, audit=audit)["job"]
        assert job["state"] == "failed" and named in job["error"], (named, job["error"])
        assert app.get(f"/audits/{audit}/matrix") == before
    app.workspace.limits = replace(usual, max_upload_bytes=100)
    refused = app.client.post(f"/api/v1/audits/{audit}/uploads", files=as_parts([good]))
    assert (refused.status_code, "max_upload_bytes" in refused.text) == (413, True)
    assert app.get(f"/audits/{audit}/matrix") == before
    app.workspace.limits = usual
    assert app.upload(good, audit=audit)["count"]["number"] == 2


def test_an_unclear_mapping_exits_2_with_the_doubt_and_a_spec_that_works(tmp_path):
    table, spec = tmp_path / UNCLEAR[0], tmp_path / "mine.toml"
    table.write_bytes(UNCLEAR[1])
    done = CliRunner().invoke(main, ["audit", str(table), "--json"])
    assert (done.exit_code, done.stdout) == (2, "")
    assert "Is `answer` the model's output or the reference?" in done.stderr
    spec.write_text(done.stderr[done.stderr.index("[[source]]") :])
    assert CliRunner().invoke(main, ["audit", str(table), "--spec", str(spec)]).exit_code == 0
