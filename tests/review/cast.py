"""A made-up audit with failures to review, and the people who review it."""

import json

import pytest

from retally.store import audits, users
from tests.support.studies import jsonl, quiz_rows, triage

CUT = "cut off at the token cap"
NO_TICKET = "ticket is missing"


def cut_rows(n, model="alder", **fields):
    for row in quiz_rows(n, model):
        cut = {"output": f"Let me think about {row['item']} and", "finish_reason": "length"}
        yield row | cut | {"harness_answer": None, "harness_score": 0} | fields


def recovered_rows(n):
    for row in quiz_rows(n, "cedar"):
        yield row | {"harness_answer": None, "harness_error": "no match", "harness_score": 0}


def study(cut=6):
    """The ten triage outputs, and a quiz run of 20 whose first `cut` outputs were cut off."""
    rows = [*cut_rows(cut), *list(quiz_rows(20))[cut:]]
    return [*triage(), jsonl(rows, "triage/quiz.jsonl")]


def join(workspace, audit_id, name, role):
    with workspace.db.write() as connection:
        user = users.add(connection, name, is_admin=False)
        audits.set_role(connection, audit_id, user.id, role)
    return user


class Reviewer:
    """One person's use of one audit's review, through the API."""

    def __init__(self, client, audit_id):
        self.client = client
        self.audit = f"/audits/{audit_id}"
        self.api = f"/api/v1{self.audit}/review"

    def get(self, path="", **parameters):
        reply = self.client.get(self.api + path, params=parameters)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def post(self, path, expect=201, params=None, **body):
        reply = self.client.post(self.api + path, params=params, content=json.dumps(body))
        assert reply.status_code == expect, reply.text
        return reply.json()

    def page(self, path="", **parameters):
        reply = self.client.get(f"{self.audit}/review{path}", params=parameters)
        assert reply.status_code == 200, reply.text
        return reply.text

    def group(self, label):
        return next(group for group in self.get("/groups") if label in group["label"])

    def outputs(self, **choice):
        return self.get("/outputs", limit=1000, **choice)["outputs"]

    def places(self, label):
        return places_of(self.outputs(group=self.group(label)["key"]))

    def outcomes(self, **choice):
        return [output["outcome"] for output in self.outputs(**choice)]

    def label(self, label, *outputs, **more):
        return self.post("/labels", label=label, outputs=outputs, **more)

    def undo(self, act, **more):
        return self.post(f"/activity/{act['number']}/undo", **more)

    def comment(self, text, subject, **more):
        return self.post("/comments", params=subject, text=text, **more)

    def export(self):
        reply = self.client.get(f"{self.api}/labels/export", params={"format": "jsonl"})
        return [json.loads(line) for line in reply.text.splitlines()]


def places_of(outputs):
    return [[output["run_id"], output["position"]] for output in outputs]


def on(place):
    return {"output": "{}-{}".format(*place)}


one_database = pytest.mark.parametrize("database", [None], ids=["sqlite"])
"""For a test that asks nothing of the database that others do not ask of both."""
