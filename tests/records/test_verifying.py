import json
from hashlib import sha256
from types import SimpleNamespace

import numpy as np
import pytest
from sqlalchemy import delete, insert, select, text, update

from retally.audits.counts import find_count
from retally.audits.uploads import folder_of, uploads_of
from retally.audits.verifying import recounting, verify
from retally.errors import InputError, UnavailableError
from retally.scoring import encoders
from retally.store.audits import uploads
from retally.store.counts import counts
from retally.store.ledger import ledger
from retally.store.outputs import RunHash, images, outputs
from retally.store.positions import key_of
from retally.store.runs import runs
from retally.store.snapshots import stored_rows
from retally.store.tallies import chunks, readings
from tests.records.cases import amended, behind_its_back, quiz, storied
from tests.support.server import retally
from tests.support.studies import jsonl


class Intruder:
    def __init__(self, app, audit):
        self.app, self.access = app, app.access(audit)
        count = find_count(self.access)
        self.run = count.cells[0].run_id
        self.tally = count.tallies[self.run]

    def where(self, table, n):
        if table in (outputs, readings):
            return table.c.id == key_of(self.run if table is outputs else self.tally, n)
        if table in (runs, chunks):
            return runs.c.id == self.run if table is runs else chunks.c.tally_id == self.tally
        own = table.c.audit_id == self.access.audit.id
        return own if n is None else own & (table.c.number == n)

    def row(self, table, n=None):
        with self.app.workspace.db.read() as connection:
            (row,) = stored_rows(connection, table, self.where(table, n))
        return row

    def set(self, table, n=None, **values):
        raw = {name: text(f":new_{name}") for name in values}
        with behind_its_back(self.app, table.name) as connection:
            statement = update(table).where(self.where(table, n)).values(raw)
            given = {f"new_{name}": value for name, value in values.items()}
            assert connection.execute(statement, given).rowcount

    def swap(self, table, n, column, old, new):
        value = getattr(self.row(table, n), column)
        assert old in value
        self.set(table, n, **{column: value.replace(old, new, 1)})

    def drop(self, table, n=None):
        with behind_its_back(self.app, table.name) as connection:
            assert connection.execute(delete(table).where(self.where(table, n))).rowcount

    def upload(self):
        folder = folder_of(self.app.workspace, self.access.audit)
        return folder / uploads_of(self.access)[0].sha256

    def reseal_output(self):
        row, new = self.row(outputs, 2), b"Answer: D"
        seal = RunHash().seal(sha256(new).digest(), row.record, row.origin)
        self.set(outputs, 2, text=new, sha256=sha256(new).digest(), seal=seal)

    def add_output(self):
        row = self.row(outputs, 7)._asdict() | {"id": key_of(self.run, 8)}
        with self.app.workspace.db.write() as connection:
            connection.execute(insert(outputs), row)

    def rehash_entry(self, number, old, new):
        self.swap(ledger, number, "body", old, new)
        self.set(ledger, number, sha256=sha256(self.row(ledger, number).body).hexdigest())

    def retally_score(self):
        data = self.row(chunks).data
        self.set(chunks, data=data.replace(np.float64(1).tobytes(), bytes(8), 1))

    def verify(self, expect=None):
        return verify(self.app.workspace, self.access.audit, expect)


# fmt: off
CHANGES = {
    "one byte of an output": (
        lambda i: i.swap(outputs, 2, "text", b"weighed", b"weighes"),
        "Output 2 (item q2) of run “alder · quiz", "its text does not match its hash"),
    "a reference": (
        lambda i: i.swap(outputs, 3, "record", b'"reference":"D"', b'"reference":"A"'),
        "Output 3 (item q3)", "seal"),
    "an output and its hashes": (Intruder.reseal_output, "The run “alder", "not match its hash"),
    "junk for a record": (lambda i: i.set(outputs, 0, record=b"\xff["), "Output 0 of", "seal"),
    "an output's item key": (lambda i: i.set(outputs, 5, item=1), "Output 5", "another item"),
    "a dropped output": (lambda i: i.drop(outputs, 7), "Output 7 of run", "missing"),
    "an added output": (Intruder.add_output, "Output 8", "was not imported"),
    "a model's name": (
        lambda i: i.swap(runs, None, "run", b"alder", b"elder"), "run “elder", "its names"),
    "junk for a run": (lambda i: i.set(runs, run=b"{"), "The description of run", "damaged"),
    "an image": (lambda i: i.swap(images, None, "data", b"PNG", b"PNH"), "The image", "its hash"),
    "a dropped image": (lambda i: i.drop(images), "Output 1", "its image"),
    "an upload": (
        lambda i: i.upload().write_bytes(i.upload().read_bytes().replace(b"q1", b"q9")),
        "The upload “quiz.jsonl”", "does not match"),
    "an upload's file": (lambda i: i.upload().unlink(), "The upload “quiz.jsonl”", "missing"),
    "the uploads' rows": (lambda i: i.drop(uploads), "Ledger entry 1 names", "quiz.jsonl"),
    "a ledger entry": (
        lambda i: i.swap(ledger, 3, "body", b"is known", b"is shown"),
        "Ledger entry 3", "does not match its hash"),
    "an entry and its hash": (
        lambda i: i.rehash_entry(2, b"owner", b"other"), "Ledger entry 2", "chained"),
    "the last entry's rules and its hash": (
        lambda i: i.rehash_entry(3, b'"from":"item"', b'"from":"task"'), "Count 3", "its rules"),
    "junk for an entry": (lambda i: i.set(ledger, 2, body=b"\0"), "Ledger entry 2", "damaged"),
    "a dropped entry": (lambda i: i.drop(ledger, 2), "Ledger entry 2", "is missing"),
    "a dropped last entry": (lambda i: i.drop(ledger, 3), "Count 3", "entry 3, which is missing"),
    "a stored score": (lambda i: i.set(readings, 6, score=0.5), "Output 6", "score is 0.5"),
    "a stored status": (lambda i: i.set(readings, 6, status="refused"), "Output 6", "as refused"),
    "a stored answer": (
        lambda i: i.swap(readings, 4, "detail", b'"answer":"A"', b'"answer":"B"'),
        "Output 4", "its stored reading"),
    "junk for a reading": (lambda i: i.set(readings, 0, detail=b"["), "Output 0", "stored reading"),
    "a dropped reading": (lambda i: i.drop(readings, 3), "Output 3", "reading is missing"),
    "a tallied score": (Intruder.retally_score, "Count 3: Output", "tallied otherwise"),
    "junk for a tally": (lambda i: i.set(chunks, data=b"RTLY"), "the tally of run", "damaged"),
    "a cell's score": (
        lambda i: i.swap(counts, 3, "body", b'"recounted":0.6,', b'"recounted":0.9,'),
        "Count 3: the cell “birch · triage”", "recounted 0.9"),
    "a count's contract": (
        lambda i: i.swap(counts, 3, "body", b'"network"', b'"legal"'), "Count 3", "a contract"),
    "the first count's contract": (
        lambda i: i.swap(counts, 2, "body", b'"network"', b'"legal"'), "Count 2", "entry 2"),
    "a count's reader version": (
        lambda i: [i.swap(counts, 1, column, b'"reader_version":"', b'"reader_version":"0')
                   for column in ("body", "outline")], "Count 1", "another reader version"),
    "a count's totals": (
        lambda i: i.swap(counts, 1, "outline", b'"outputs":8', b'"outputs":9'), "Count 1", "total"),
    "junk for a count": (lambda i: i.set(counts, 2, body=b"7"), "Count 2", "damaged"),
    "a dropped count": (lambda i: i.drop(counts, 2), "Count 2", "is missing"),
}
# fmt: on


@pytest.mark.parametrize(("change", "place", "words"), CHANGES.values(), ids=CHANGES)
def test_a_change_behind_its_back_fails_and_is_named(shared, change, place, words):
    intruder = Intruder(shared, amended(shared))
    change(intruder)
    found = intruder.verify()
    assert found.outcome == "failed"
    assert any(place in fault and words in fault for fault in found.faults), found.faults


def test_an_audit_with_every_kind_of_entry_verifies(shared):
    audit = storied(shared)
    found = verify(shared.workspace, shared.access(audit).audit)
    assert (found.outcome, found.faults, found.ledger_number) == ("passed", [], 7)
    assert found.checks[1].summary == "18 outputs in 2 runs, and 1 image"
    with shared.workspace.db.read() as connection:
        stored = connection.scalar(select(ledger.c.sha256).filter_by(audit_id=audit, number=7))
    assert found.ledger_head == stored


def test_only_the_expected_head_shows_a_dropped_guard_or_a_rewritten_reason(shared):
    intruder = Intruder(shared, storied(shared))
    head, earlier = intruder.verify().ledger_head, intruder.row(ledger, 3).sha256
    assert intruder.verify(f" {head.upper()}\n").outcome == "passed"
    assert "does not cover the 4 later" in intruder.verify(earlier).checks[2].summary
    for change in (
        lambda: intruder.rehash_entry(7, b"plain", b"vague"),
        lambda: intruder.drop(ledger, 7),
    ):
        change()
        assert intruder.verify().outcome == "passed"
        assert "No ledger entry has the expected hash" in intruder.verify(head).faults[0]
    with pytest.raises(InputError, match="64 hexadecimal"):
        intruder.verify(head[:12])


def test_text_typed_into_a_column_of_bytes_is_named(on_sqlite):
    intruder = Intruder(on_sqlite, on_sqlite.imported(quiz()))
    intruder.set(outputs, 2, text="Answer: D")
    assert "Output 2 (item q2)" in intruder.verify().faults[0]


def test_a_count_by_another_reader_is_not_rechecked_and_never_passed(on_sqlite, monkeypatch):
    intruder = Intruder(on_sqlite, on_sqlite.imported(quiz()))
    monkeypatch.setattr(recounting, "READER_VERSION", "next")
    found = intruder.verify()
    assert (found.outcome, found.checks[-1].outcome) == ("incomplete", "incomplete")
    assert "Count 1 was made by reader version" in found.checks[-1].not_rechecked[0]
    intruder.set(readings, 6, score=0.5)
    assert "Output 6" in intruder.verify().faults[0]


def test_embeddings_are_worked_out_afresh_or_not_rechecked(on_sqlite, monkeypatch):
    spec = """
        [[task]]
        name = "risks"
        kind = "json"
        metric = { name = "semantic-match", list = "risks", text = ["title"] }
    """
    row = {
        "task": "risks",
        "output": json.dumps({"risks": [{"title": "The supplier is late"}]}),
        "reference": {"risks": [{"title": "Late delivery by a supplier"}, {"title": "Flooding"}]},
    }
    access = on_sqlite.access(on_sqlite.imported(jsonl([row]), spec=spec))
    assert find_count(access).cells[0].recounted == 0.5
    assert verify(on_sqlite.workspace, access.audit).outcome == "passed"

    def missing(model):
        raise UnavailableError("The model is not here.")

    monkeypatch.setattr(encoders, "encoder", missing)
    found = verify(on_sqlite.workspace, access.audit)
    assert found.outcome == "incomplete"
    assert found.checks[-1].not_rechecked == ["Count 1, task “risks”: The model is not here."]


def test_the_page_and_the_api_verify_in_a_job(shared):
    audit = shared.imported(quiz())
    page = f"/audits/{audit}/verify"
    refused = shared.client.post(page, data={"expect": "not-a-hash"})
    assert (refused.status_code, 'value="not-a-hash"' in refused.text) == (400, True)
    assert shared.client.post(f"/api/v1{page}").status_code == 202
    assert shared.client.post(f"/api/v1{page}").status_code == 409
    assert shared.get(page)["verification"] is None
    shared.finish_jobs()
    found = SimpleNamespace(**shared.get(page)["verification"])
    assert found.outcome == "passed"
    assert found.ledger_head in shared.client.get(page).text

    Intruder(shared, audit).swap(outputs, 2, "text", b"weighed", b"weighes")
    shared.client.post(page, data={"expect": found.ledger_head})
    shared.finish_jobs()
    shown = shared.client.get(page).text
    assert "Verification failed." in shown
    assert "Output 2 (item q2)" in shown


def test_the_command_checks_every_audit_and_exits_1_naming_the_fault(app, database):
    where = ["--data", app.workspace.data, *(["--database", database] if database else [])]
    app.imported(quiz())
    intruder = Intruder(app, amended(app))
    head = intruder.verify().ledger_head
    done = retally("verify", "--audit", 2, "--expect", head, *where)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "Verified.")
    assert head in done.stdout

    intruder.swap(outputs, 2, "text", b"weighed", b"weighes")
    intruder.swap(ledger, 3, "body", b"is known", b"is shown")
    done = retally("verify", *where)
    first, second = done.stdout.split("\n\n")
    assert (done.returncode, done.stderr, first.endswith("Verified.")) == (1, "", True)
    assert "Output 2 (item q2) of run “alder · quiz" in second
    assert "Ledger entry 3 does not match its hash." in second


def test_a_mistyped_folder_is_not_verified_and_not_created(tmp_path):
    done = retally("verify", "--data", tmp_path / "typo")
    assert (done.returncode, (tmp_path / "typo").exists()) == (2, False)
    assert "holds no Retally database" in done.stderr
