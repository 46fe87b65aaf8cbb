import asyncio
import importlib
import io
import json
import pkgutil
import zipfile
from pathlib import Path

import pytest
from starlette.requests import ClientDisconnect

from retally import store
from retally.audits import jobs, removal
from retally.audits.access import open_audit
from retally.audits.counts import find_count
from retally.audits.reruns.standing import list_reruns
from retally.audits.review import acts
from retally.audits.transfer import layout, restoring
from retally.audits.transfer.exporting import export_audit
from retally.audits.uploads import folder_of
from retally.audits.verifying import verify
from retally.errors import NotFoundError
from retally.store import outputs, review, search, users
from retally.store.columns import metadata
from retally.web.downloads import ExportReply
from tests.records.cases import (
    NAME,
    ODD_TEXT,
    PNG,
    STRICT,
    amend,
    amended,
    export_of,
    half_cut,
    quiz,
    rerun,
    sizes,
    storied,
    unpacked,
)
from tests.support.app import as_parts
from tests.support.server import retally
from tests.support.studies import jsonl, quiz_rows

FIRST_FORMAT = Path(__file__).with_name("version-1.retally.zip")


def without_ids(value):
    """What the API says, less the ids of runs, which differ from server to server."""
    if isinstance(value, list):
        return [without_ids(each) for each in value]
    if not isinstance(value, dict):
        return value
    ids = ("run_id", "other_run_id", "audit_id", "examples")
    return {key: without_ids(each) for key, each in value.items() if key not in ids}


def test_every_table_is_exported_or_listed_as_left_out():
    for module in pkgutil.walk_packages(store.__path__, "retally.store."):
        importlib.import_module(module.name)
    assert sorted([*layout.BY_NAME, *layout.LEFT_OUT]) == sorted(metadata.tables)
    for place, table in enumerate(layout.TABLES):
        assert set(layout.references_of(table).values()) <= set(layout.TABLES[:place])
        assert "audit_id" in table.columns or layout.references_of(table)
        for column in table.columns:
            if layout.target_of(column) in layout.LEFT_OUT:
                assert column.nullable or column.name == "audit_id", column


@pytest.mark.parametrize("homes", [("sqlite", "postgres"), ("postgres", "sqlite")], ids="-".join)
def test_an_audit_opens_unchanged_on_the_other_database(request, homes):
    here, there = (request.getfixturevalue(f"on_{kind}") for kind in homes)
    # So that no id is the same on both sides by chance.
    for model in ("cedar", "damson", "elm"):
        there.imported(quiz(model))
    old = storied(here)
    new = there.imported((NAME, export_of(here, old)))
    assert there.get(f"/audits/{new}")["job"]["kind"] == "restore"

    for path in ("counts", "ledger", *(f"matrix?count={number}" for number in range(1, 7))):
        pair = ((here, old), (there, new))
        ours, theirs = (app.client.get(f"/api/v1/audits/{key}/{path}") for app, key in pair)
        assert ours.status_code == 200
        assert without_ids(theirs.json()) == without_ids(ours.json())
    head = verify(here.workspace, here.access(old).audit).ledger_head
    assert verify(there.workspace, there.access(new).audit, head).outcome == "passed"

    access = there.access(new)
    quiz_run, triage_run = find_count(access).tallies
    with there.workspace.db.read() as connection:
        assert outputs.at(connection, quiz_run, [4])[4].text == ODD_TEXT
        assert outputs.of_item(connection, new, "q4") == [(quiz_run, 4)]
        assert review.places_of(connection, new, 1)[0] == (triage_run, 1)
        (comment,) = review.find(connection, new, "comment")
        assert all(run.done == run.n for run in search.progress(connection, new))
    assert (comment.run_id, comment.author, comment.text) == (
        triage_run,
        "owner (from export)",
        "The id was known.",
    )
    assert there.client.get(f"/audits/{new}/runs/{quiz_run}/outputs/1/images/0").content == PNG
    upload = there.get(f"/audits/{new}/uploads")[0]
    assert there.client.get(f"/audits/{new}/uploads/{upload['id']}").content == quiz()[1]
    summaries = [job for job in jobs.jobs_of(access) if job.kind == "import"]
    assert summaries[-1].params["uploads"][0]["id"] == upload["id"]
    for page in ("", "/uploads", "/rules", "/review", "/report"):
        assert there.client.get(f"/audits/{new}{page}").status_code == 200
    assert len(list(folder_of(there.workspace, access.audit).iterdir())) == 2


def test_an_opened_audit_goes_on_and_can_be_exported_again_and_deleted(shared):
    before = sizes(shared)
    old = amended(shared)
    new = shared.imported((NAME, export_of(shared, old)), name="Copy")
    amend(shared, new, STRICT)
    shared.imported(quiz("cedar"), audit=new)
    again = shared.imported((NAME, export_of(shared, new)))
    found = verify(shared.workspace, shared.access(again).audit)
    assert (found.outcome, found.ledger_number) == ("passed", 5)
    assert shared.get(f"/audits/{again}")["name"] == "Copy"
    for audit in (old, new, again):
        removal.delete_audit(shared.access(audit))
    shared.finish_jobs()
    assert sizes(shared) == before


def test_findings_and_suggestions_point_at_the_opened_runs(on_sqlite):
    rows = quiz_rows(output="Some thoughts.\nTipp => B", harness_answer=None, harness_score=0)
    old = on_sqlite.imported(jsonl(rows))
    count = find_count(on_sqlite.access(on_sqlite.imported((NAME, export_of(on_sqlite, old)))))
    (suggestion,) = count.diagnosis.suggestions
    assert {run for run, _ in suggestion.examples} == set(count.tallies)
    assert {finding.run_id for finding in count.findings} == set(count.tallies)


def test_reruns_travel_linked_to_their_runs_and_a_waiting_one_can_end(on_sqlite, on_postgres):
    old = on_sqlite.imported(half_cut())
    assert on_sqlite.upload(rerun(on_sqlite, old, "all"))["id"] == old
    awaited = rerun(on_sqlite, old, "unanswered")
    new = on_postgres.imported((NAME, export_of(on_sqlite, old)))
    on_postgres.upload(awaited, audit=new)
    access = on_postgres.access(new)
    first, second, third = sorted(find_count(access).tallies)
    linked = [(each.rerun.run_id, each.rerun.new_run_id) for each in list_reruns(access)]
    assert sorted(linked) == [(first, second), (first, third)]
    assert verify(on_postgres.workspace, access.audit).outcome == "passed"
    for page in ("uploads", "reruns"):
        assert on_postgres.client.get(f"/audits/{new}/{page}").status_code == 200


def test_only_whoever_opens_an_export_has_access(on_sqlite, export):
    with on_sqlite.workspace.db.write() as connection:
        guest = users.add(connection, "guest", is_admin=False)
    reply = on_sqlite.client_of(guest).post("/api/v1/audits", files=as_parts([(NAME, export)]))
    on_sqlite.finish_jobs()
    assert find_count(open_audit(on_sqlite.workspace, guest, reply.json()["id"], "owner"))
    # The ledger and the labels bear this person's name.
    with pytest.raises(NotFoundError):
        on_sqlite.access(reply.json()["id"])


def test_an_export_is_of_one_moment(shared):
    audit = amended(shared)
    chunks = export_audit(shared.access(audit))
    first = next(chunks)
    amend(shared, audit, STRICT)
    shared.imported(quiz("cedar"), audit=audit)
    new = shared.imported((NAME, first + b"".join(chunks)))
    found = verify(shared.workspace, shared.access(new).audit)
    assert (found.outcome, found.ledger_number) == ("passed", 3)


def test_a_download_that_is_broken_off_lets_go_of_the_database(shared):
    reply = ExportReply(shared.access(amended(shared)))
    pool, held = shared.workspace.db.engine.pool, []

    async def send(_):
        held.append(pool.checkedout())
        if len(held) == 4:
            raise BrokenPipeError

    with pytest.raises(ClientDisconnect):
        asyncio.run(reply({"type": "http", "asgi": {"spec_version": "2.4"}}, None, send))
    assert (held[-1], pool.checkedout()) == (1, 0)


def test_no_export_shows_labels_that_independent_mode_hides(on_sqlite):
    audit = on_sqlite.imported(quiz())
    acts.set_independent(on_sqlite.access(audit), True)
    assert on_sqlite.client.get(f"/audits/{audit}/export.zip").status_code == 409
    assert "cannot be exported just now" in on_sqlite.client.get(f"/audits/{audit}/export").text


def test_no_export_holds_a_removed_comment(on_sqlite):
    audit = on_sqlite.imported(quiz())
    access = on_sqlite.access(audit)
    acts.put(access, "comment", text="Well said.", finding="f")
    acts.undo(access, acts.put(access, "comment", text="Said in haste.", finding="f").number)
    export = on_sqlite.client.get(f"/audits/{audit}/export.zip").content
    rows = zipfile.ZipFile(io.BytesIO(export)).read("tables/review_acts.jsonl")
    assert b"Well said." in rows
    assert b"Said in haste." not in rows


def test_a_folder_that_the_browser_unpacked_opens_too(on_sqlite, export):
    files = [(f"study.retally/{name}", data) for name, data in unpacked(export).items()]
    audit = on_sqlite.imported(*files, ("study.retally/.DS_Store", b"\0"))
    assert find_count(on_sqlite.access(audit)).number == 6


def test_an_attempt_that_is_cut_off_and_run_again_stores_each_row_once(shared, export, monkeypatch):
    start = sizes(shared)
    shared.imported((NAME, export))
    once = sizes(shared)
    audit = shared.upload((NAME, export), finish=False)
    work = jobs.Work(
        shared.workspace, jobs.find_job(shared.access(audit["id"]), audit["job"]["id"])
    )

    def die(*_):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(restoring, "_publish", die)
        restoring.restore(work, None)
    assert shared.get(f"/audits/{audit['id']}")["count"] is None
    shared.finish_jobs()
    assert sizes(shared) == {name: 2 * once[name] - start[name] for name in once}
    assert verify(shared.workspace, shared.access(audit["id"]).audit).outcome == "passed"


def test_an_upload_added_while_opening_is_counted_under_the_opened_ledger(on_sqlite, export):
    audit = on_sqlite.upload((NAME, export), finish=False)["id"]
    on_sqlite.imported(jsonl([{"output": "Hello", "task": "chat"}]), audit=audit)
    access = on_sqlite.access(audit)
    assert find_count(access).basis.changed_tasks == ["triage"]
    assert verify(on_sqlite.workspace, access.audit).outcome == "passed"


def test_a_file_of_the_first_version_still_opens(shared):
    audit = shared.imported((NAME, FIRST_FORMAT.read_bytes()))
    cells = [shared.get(f"/audits/{audit}/matrix", count=n)["cells"][1] for n in (2, 3)]
    assert [cell["recounted"] for cell in cells] == [0, 0.6]
    assert verify(shared.workspace, shared.access(audit).audit).faults == []
    assert shared.client.get(f"/audits/{audit}/report").status_code == 200


def test_the_commands_export_verify_and_import(on_sqlite, tmp_path):
    audit = amended(on_sqlite)
    exporting = ("export", "--audit", audit, "--data", on_sqlite.workspace.data)
    assert retally(*exporting, cwd=tmp_path).returncode == 0
    (file,) = tmp_path.iterdir()
    assert file.name == "quiz.retally.zip"
    assert "exists already" in retally(*exporting, cwd=tmp_path).stderr
    head = verify(on_sqlite.workspace, on_sqlite.access(audit).audit).ledger_head
    (found,) = json.loads(retally("verify", file, "--json").stdout)["audits"]
    assert (found["outcome"], found["ledger_head"]) == ("passed", head)
    done = retally("import", file, "--json", "--data", tmp_path / "other")
    assert json.loads(done.stdout)["cells"][1]["recounted"] == 0.6
