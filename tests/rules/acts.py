"""What the tests of this folder do to an audit, through its API."""

from hashlib import sha256

from retally import codec
from retally.store import ledger
from tests.support.studies import SCHEMA

WIDER = {
    **SCHEMA,
    "properties": {**SCHEMA["properties"], "team": {"enum": ["billing", "network", "legal"]}},
}
REVEALING = ("reference", "score", "reported", "recounted", "/runs/", "run_id", "position")


def turn_off(rule):
    return f'reason = "As strict as ours."\n[[rule]]\ntype = "turn-off"\nrule = "{rule}"\n'


def post(app, audit, path, expected, **options):
    reply = app.client.post(f"/api/v1/audits/{audit}{path}", **options)
    assert reply.status_code == expected, reply.text
    return reply.json()


def amend(app, audit, rules):
    entry = post(app, audit, "/amendments", 202, content=rules)["entry"]
    app.finish_jobs()
    return entry


def change(app, audit, task, expected=202, **fields):
    body = {"task": task, "reason": "The key was wrong.", **fields}
    reply = post(app, audit, "/contract-changes", expected, json=body)
    app.finish_jobs()
    return reply


def pin(app, audit, position, expected=201, run_id=1, **fields):
    body = {"run_id": run_id, "position": position, "reason": "No such team.", **fields}
    return post(app, audit, "/guards", expected, json=body)


def score(app, audit, **parameters):
    return app.get(f"/audits/{audit}/matrix", **parameters)["cells"][0]["recounted"]


def kinds(app, audit):
    """The kinds of the ledger's entries, once their chain is checked."""
    with app.workspace.db.read() as connection:
        entries = ledger.entries(connection, audit)
    previous = None
    for number, (entry, digest) in enumerate(entries, 1):
        assert (entry.number, entry.previous) == (number, previous)
        assert sha256(codec.encode(entry)).hexdigest() == digest
        previous = digest
    return [entry.kind for entry, _ in entries]


def page_text(app, audit, path, **parameters):
    reply = app.client.get(f"/audits/{audit}{path}", params=parameters or None)
    assert reply.status_code == 200, reply.text
    return reply.text
