import asyncio
import importlib
import json
import pkgutil
import re
from dataclasses import replace
from pathlib import Path

import pytest
from sqlalchemy import func, select
from starlette.requests import ClientDisconnect

from retally import store
from retally.audits import jobs, removal
from retally.audits.access import open_audit
from retally.audits.counts import find_count
from retally.audits.review import acts
from retally.audits.transfer import layout, restoring
from retally.audits.transfer.exporting import export_audit
from retally.audits.transfer.offline import verify_file
from retally.audits.uploads import folder_of
from retally.audits.verifying import verify
from retally.errors import InputError, NotFoundError
from retally.store import outputs, review, search, users
from retally.store.columns import metadata
from retally.web.downloads import ExportReply
from tests.records.cases import (
    ODD_TEXT,
    PNG,
    STRICT,
    amend,
    amended,
    edited,
    export_of,
    packed,
    quiz,
    storied,
    unpacked,
)
from tests.support.app import as_parts
from tests.support.server import retally
from tests.support.studies import jsonl

FIRST_FORMAT = Path(__file__).with_name("version-1.retally.zip")
NAME = "study.retally.zip"


@pytest.fixture(scope="module")
def export(on_sqlite):
    return export_of(on_sqlite, storied(on_sqlite))


def without_ids(value):
    """What the API says, less the ids of runs, which differ from server to server."""
    if isinstance(value, list):
        return [without_ids(each) for each in value]
    if not isinstance(value, dict):
        return value
    ids = ("run_id", "other_run_id", "audit_id", "examples")
    return {key: without_ids(each) for key, each in value.items() if key not in ids}


def sizes(app):
    with app.workspace.db.read() as connection:
        return {
            table.name: connection.scalar(select(func.count()).select_from(table))
            for table in layout.TABLES
            if table.name != "jobs"
        }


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
    suggestion = find_count(access, 2).diagnosis.suggestions[0]
    assert {run for run, _ in suggestion.examples} == {triage_run}
    with there.workspace.db.read() as connection:
        assert outputs.at(connection, quiz_run, [4])[4].text == ODD_TEXT
        assert outputs.of_item(connection, new, "q4") == [(quiz_run, 4)]
        assert review.places_of(connection, new, 1)[0] == (triage_run, 1)
        (comment,) = review.find(connection, new, "comment")
        assert all(run.done == run.n for run in search.progress(connection, new))
    assert (comment.run_id, comment.author, comment.text) == (
        triage_run,
        "owner",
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


def setting(index, **values):
    return lambda rows: rows[index].update(values)


def swapping(index, column, old, new):
    def edit(rows):
        rows[index][column], n = re.subn(old, new, rows[index][column], count=1)
        assert n

    return edit


# fmt: off
FORGERIES = {
    "an output": ("outputs", swapping(2, "text", "weighed", "weighes"), "Output 2 (item q2)"),
    "a dropped output": ("outputs", lambda rows: rows.pop(3), "Output 3 of run"),
    "a doubled output": ("outputs", lambda rows: rows.append(rows[0]), "stands twice"),
    "another run's output": ("outputs", setting(0, run_id=10**6), "which the file lacks"),
    "a place in the next run": ("outputs", setting(0, position=2**28), "no output 268435456"),
    "a place before the run": ("readings", setting(0, position=-1), "no output -1"),
    "another audit's id": ("ledger", setting(0, audit_id=1), "unknown field `audit_id`"),
    "a ledger entry": ("ledger", swapping(2, "body", "known", "shown"), "Ledger entry 3"),
    "a dropped last entry": ("ledger", lambda rows: rows.pop(), "its manifest names"),
    "a score": ("readings", setting(0, score=0.25), "not the one that was tallied"),
    "a cell": ("counts", swapping(2, "body", '"recounted":0.6,', '"recounted":0.9,'), "0.9"),
    "another audit's tally": (
        "counts", swapping(0, "body", r'("tallies":\{"\d+":)\d+', r"\g<1>999999"), "file lacks"),
    "a tally for a later count": (
        "tallies", lambda rows: rows.append(rows[0] | {"id": 10**6, "basis": "x"}), "no count"),
    "an image": ("images", setting(0, data="GIF89a"), "does not match its hash"),
    "a path for an upload": ("uploads", setting(0, sha256="../../retally.db"), "not a SHA-256"),
    "a job to be run": ("jobs", setting(0, state="queued"), "only finished imports"),
    "a job of another kind": ("jobs", setting(0, kind="delete"), "only finished imports"),
    "a label on another run": ("review_outputs", setting(0, run_id=10**6), "which the file lacks"),
    "a number too large": ("review_acts", setting(0, number=2**40), "review_acts.jsonl, line 1"),
    "a NUL in a name": ("review_acts", setting(0, value="a\0"), "review_acts.jsonl, line 1"),
    "deep JSON": ("runs", setting(0, contract="[" * 100_000), "runs.jsonl"),
}
# fmt: on


@pytest.mark.parametrize(("table", "edit", "words"), FORGERIES.values(), ids=FORGERIES)
def test_a_forged_file_is_refused_and_leaves_no_row(shared, export, table, edit, words):
    before = sizes(shared)
    audit = shared.upload((NAME, edited(export, table, edit)))
    assert (audit["job"]["state"], audit["count"]) == ("failed", None)
    assert f"{NAME} is damaged, or was changed" in audit["job"]["error"]
    assert words in audit["job"]["error"]
    assert sizes(shared) == before
    assert not list(folder_of(shared.workspace, shared.access(audit["id"]).audit).iterdir())


def test_a_change_that_only_the_checksums_cover_is_refused_on_the_page(on_sqlite, export):
    changed = edited(export, "review_acts", setting(0, value="unsure"), mend_sums=False)
    audit = on_sqlite.upload((NAME, changed))
    page = on_sqlite.client.get(f"/audits/{audit['id']}").text
    assert "tables/review_acts.jsonl does not match its line in SHA256SUMS" in page


def test_an_import_summary_cannot_name_a_file_of_the_server(on_sqlite, export):
    def edit(rows):
        rows[0]["params"] = json.dumps(json.loads(rows[0]["params"]) | {"paths": ["runs.jsonl"]})

    access = on_sqlite.access(on_sqlite.imported((NAME, edited(export, "jobs", edit))))
    assert not any("paths" in job.params for job in jobs.jobs_of(access))


def newer(export, **changes):
    files = unpacked(export)
    manifest = json.loads(files["retally-audit.json"]) | changes
    return packed(files | {"retally-audit.json": json.dumps(manifest).encode()})


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (lambda export: [(NAME, export[: len(export) // 2])], "damaged or incomplete"),
        (lambda export: [(NAME, newer(export, version=2, name=7))], "a newer Retally"),
        (lambda export: [(NAME, newer(export, tables=["novel"]))], "a newer Retally"),
        (lambda export: [(NAME, newer(export, name=7))], "cannot be read"),
        (lambda export: [(NAME, export), quiz()], "Drop it alone"),
    ],
)
def test_what_cannot_open_is_refused_at_once_and_makes_no_audit(on_sqlite, export, files, words):
    before = on_sqlite.get("/audits")
    reply = on_sqlite.client.post("/api/v1/audits", files=as_parts(files(export)))
    assert words in reply.json()["error"]
    assert on_sqlite.get("/audits") == before


def test_an_export_is_not_taken_for_outputs_when_added_to_an_audit(on_sqlite, export):
    address = f"/api/v1/audits/{on_sqlite.imported(quiz())}/uploads"
    reply = on_sqlite.client.post(address, files=as_parts([(NAME, export)]))
    on_sqlite.finish_jobs()
    assert "opens only as a new audit" in reply.text


@pytest.mark.parametrize(
    ("limit", "value"),
    [("max_unpacked_bytes", 20_000), ("max_archive_members", 5), ("max_output_bytes", 30)],
)
def test_the_limits_hold_for_an_export(on_sqlite, export, monkeypatch, limit, value):
    workspace = on_sqlite.workspace
    monkeypatch.setattr(workspace, "limits", replace(workspace.limits, **{limit: value}))
    reply = on_sqlite.client.post("/api/v1/audits", files=as_parts([(NAME, export)])).json()
    on_sqlite.finish_jobs()
    assert limit in (reply.get("error") or on_sqlite.get(f"/audits/{reply['id']}")["job"]["error"])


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


def test_verifying_a_file_names_what_was_changed(export, tmp_path):
    def verified(content):
        (tmp_path / NAME).write_bytes(content)
        return verify_file(tmp_path / NAME)

    assert verified(export).outcome == "passed"
    found = verified(edited(export, *FORGERIES["an output"][:2], mend_sums=False))
    assert (found.outcome, found.checks[-1].outcome) == ("failed", "incomplete")
    assert found.faults[0].startswith("Output 2 (item q2)")
    # Only reading the output again shows this one.
    answer = swapping(4, "detail", '"answer":"A"', '"answer":"B"')
    assert "Output 4" in verified(edited(export, "readings", answer)).faults[0]
    assert verified(export[:-100]).outcome == "failed"
    with pytest.raises(InputError, match="not an exported audit"):
        verified(packed({"runs.jsonl": quiz()[1]}))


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
