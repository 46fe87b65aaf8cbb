"""An export is untrusted input."""

import json
import re
from dataclasses import replace

import pytest

from retally.audits import jobs
from retally.audits.transfer.offline import verify_file
from retally.audits.uploads import folder_of
from retally.errors import InputError
from tests.records.cases import (
    NAME,
    edited,
    packed,
    quiz,
    sizes,
    unpacked,
)
from tests.support.app import as_parts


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


def test_an_import_summary_cannot_name_a_file_or_function_of_the_server(on_sqlite, export):
    more = {"paths": ["runs.jsonl"], "sequel": "builtins:repr"}

    def edit(rows):
        rows[0]["params"] = json.dumps(json.loads(rows[0]["params"]) | more)

    access = on_sqlite.access(on_sqlite.imported((NAME, edited(export, "jobs", edit))))
    assert not any(more.keys() & job.params.keys() for job in jobs.jobs_of(access))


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
