"""Audits with a history, and ways to change them behind the application's back."""

import base64
import hashlib
import io
import itertools
import json
import zipfile
from contextlib import contextmanager

from sqlalchemy import func, select, text

from retally.audits import amendments
from retally.audits.amending import contract_changes, guards, timeline
from retally.audits.counts import find_count
from retally.audits.reruns import batches, planning, standing
from retally.audits.review import comments, labelling
from retally.audits.review.board import board_of
from retally.audits.transfer import layout
from retally.reading import RuleSet
from tests.support.studies import FILL_TICKET, SCHEMA, jsonl, quiz_rows, triage

NAME = "study.retally.zip"
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
ODD_TEXT = "nul \0 half \ud800 <b>\r\nAnswer: A"
STRICT = 'reason = "Try it strictly."\n[[rule]]\ntype = "turn-off"\nrule = "prose-before"'
WIDER = SCHEMA | {"properties": SCHEMA["properties"] | {"team": {"type": "string"}}}


def quiz(model="alder"):
    rows = list(quiz_rows(8, model))
    rows[1]["images"] = ["data:image/png;base64," + base64.b64encode(PNG).decode()]
    rows[4]["output"] = ODD_TEXT
    return jsonl(rows, "quiz.jsonl")


def amend(app, audit, rules):
    amendments.register(app.access(audit), RuleSet.from_toml(rules))
    app.finish_jobs()


def amended(app):
    """Entries: 1 imports the quiz, 2 the triage, 3 fills the ticket. There are three counts."""
    audit = app.imported(quiz())
    app.imported(*triage(), audit=audit)
    amend(app, audit, FILL_TICKET)
    return audit


def storied(app):
    """Then: 4 is strict, 5 goes back, 6 widens the schema, 7 is a guard. It has been reviewed."""
    audit = amended(app)
    access = app.access(audit)
    amend(app, audit, STRICT)
    timeline.undo(access, 4, "That was too strict.")
    app.finish_jobs()
    change = contract_changes.ContractChange(task="triage", reason="Any team.", schema=WIDER)
    contract_changes.register(access, change)
    app.finish_jobs()
    count = find_count(access)
    run = count.cells[1].run_id
    guards.pin(access, run, 0, "This one is plain.")
    labelling.label(access, labelling.Labelling("harness_fault", [(run, 1), (run, 2)]))
    comments.add(board_of(access, count), comments.Subject(output=(run, 1)), "The id was known.")
    return audit


def rerun(app, audit, scope):
    """Ask for the first run again as a batch. Returns the results, as a provider gives them."""
    access = app.access(audit)
    wishes = planning.Wishes(model="alder", scope=scope)
    plan = planning.plan_of(access, find_count(access).cells[0].run_id, wishes)
    requests = batches.batch_lines(access, standing.confirm(access, plan).rerun.id)
    message = {"role": "assistant", "content": '{"answer": "A"}'}
    body = {"object": "chat.completion", "model": "alder"}
    body["choices"] = [{"index": 0, "message": message, "finish_reason": "stop"}]
    response = {"status_code": 200, "body": body}
    ids = [json.loads(request)["custom_id"] for request in requests]
    return jsonl([{"custom_id": key, "response": response} for key in ids], "results.jsonl")


def half_cut():
    """A quiz whose hard half was cut off."""
    cut = {"output": "Let me think about", "finish_reason": "length", "output_tokens": 64}
    rows = quiz_rows(60, prompt="Which one?", output_tokens=20, max_tokens=64)
    halves = itertools.cycle([{"topic": "easy"}, {"topic": "hard", **cut}])
    return jsonl(row | half for row, half in zip(rows, halves, strict=False))


@contextmanager
def behind_its_back(app, table):
    """As someone with full rights on the database would: with the table's triggers off."""
    with app.workspace.db.write() as connection:
        if app.workspace.db.is_sqlite:
            query = "SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = :t"
            triggers = connection.execute(text(query), {"t": table}).all()
            off, on = [f"DROP TRIGGER {name}" for name, _ in triggers], [s for _, s in triggers]
        else:
            off, on = ([f"ALTER TABLE {table} {how} TRIGGER USER"] for how in ("DISABLE", "ENABLE"))
        for statement in off:
            connection.exec_driver_sql(statement)
        yield connection
        for statement in on:
            connection.exec_driver_sql(statement)


def export_of(app, audit):
    reply = app.client.get(f"/api/v1/audits/{audit}/export")
    assert reply.status_code == 200, reply.text
    return reply.content


def unpacked(export):
    with zipfile.ZipFile(io.BytesIO(export)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def packed(files, *, mend_sums=True):
    if mend_sums:
        sums = (f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in files.items())
        files = files | {"SHA256SUMS": "".join(sums)}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def edited(export, table, edit, *, mend_sums=True):
    """The export, after `edit` has changed the list of a table's rows in place."""
    files, path = unpacked(export), f"tables/{table}.jsonl"
    rows = [json.loads(line) for line in files[path].splitlines()]
    edit(rows)
    files[path] = jsonl(rows)[1]
    return packed(files, mend_sums=mend_sums)


def sizes(app):
    with app.workspace.db.read() as connection:
        return {
            table.name: connection.scalar(select(func.count()).select_from(table))
            for table in layout.TABLES
            if table.name != "jobs"
        }
