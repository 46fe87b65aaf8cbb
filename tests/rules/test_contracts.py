import json
import re

import pytest

from retally.audits.amending.corrections import from_table
from retally.audits.amending.standing import standing_of
from retally.contracts import ChoiceMetric, Contract, JsonMetric, NumberMetric, SemanticMetric
from retally.limits import Limits
from retally.web.rule_forms import contract_change, contract_form
from tests.rules.acts import WIDER, amend, change, kinds, page_text, post, score
from tests.support.studies import FILL_TICKET, jsonl, quiz_rows

on_sqlite = pytest.mark.parametrize("database", [None])


def test_a_wider_schema_is_its_own_entry_says_so_and_marks_the_scores(app, audit):
    amend(app, audit, FILL_TICKET)
    detail = change(app, audit, "triage", schema=WIDER)["entry"]["detail"]
    assert detail["widens"] == "yes"
    assert detail["changes"] == ['Widens: team now also allows "legal".']
    assert kinds(app, audit) == ["import", "amendment", "contract"]
    for path in ("", "/compare", "/compare/outputs", "/rules/contracts"):
        assert "contract changed" in page_text(app, audit, path)
    assert "contract changed" not in page_text(app, audit, "", count=2)

    assert post(app, audit, "/ledger/3/undo", 202)["entry"]["detail"]["widens"] == "no"
    app.finish_jobs()
    assert app.get(f"/audits/{audit}/compare")["moves"]["lost"] == 2


@on_sqlite
def test_a_corrected_reference_is_seen_in_words_and_then_registered(app):
    audit = app.imported(jsonl(quiz_rows(4, output="Answer: A", harness_score=0)))
    contract = app.get(f"/audits/{audit}/rules")["contracts"]["quiz"]
    assert (contract["kind"], score(app, audit)) == ("choice", 0.25)
    address = f"/audits/{audit}/rules/contract?task=quiz"
    form = {"kind": "choice", "metric": "choice", "reason": "Errata."}
    form["references"] = "item,reference\r\nq0,A\r\nq1,A\r\n"
    shown = app.client.post(address, data=form).text
    assert re.findall(r"<li>(The reference.*?)</li>", shown) == [
        "The reference of q1 is A in place of B."
    ]
    assert kinds(app, audit) == ["import"]

    app.client.post(address, data=form | {"seen": re.search(r'"seen" value="(\w+)', shown)[1]})
    app.finish_jobs()
    assert score(app, audit) == 0.5
    assert "no item 'q9'" in change(app, audit, "quiz", 400, references={"q9": "A"})["error"]
    assert "cannot be the" in change(app, audit, "quiz", 400, references={"q2": "Z"})["error"]
    change(app, audit, "quiz", references={"q1": None})
    assert score(app, audit) == 0.25


@on_sqlite
def test_changes_that_cannot_hold_are_refused_and_leave_no_entry(app, audit):
    post(app, audit, "/amendments", 202, content=FILL_TICKET)
    semantic = {"name": "semantic-match", "list": "a", "text": ["b"], "threshold": 45}
    for fields, cause in [
        ({"metric": {"name": "json", "field": "ticket"}}, "would answer for the model"),
        ({"metric": {"name": "number"}}, "cannot score the kind json"),
        ({"metric": semantic}, "<= 1.0"),
        ({"schema": {"type": "thing"}}, "not a valid JSON Schema"),
        ({"schema": WIDER, "reason": " "}, "needs a reason"),
        ({}, "already has"),
    ]:
        assert cause in change(app, audit, "triage", 400, **fields)["error"]

    untouched = contract_form(standing_of(app.access(audit)).contract("triage"))
    address = f"/audits/{audit}/rules/contract?task=triage"
    assert "already has" in app.client.post(address, data=untouched).text
    broken = app.client.post(address, data=untouched | {"schema": "{oops"}).text
    assert "not valid JSON" in broken
    assert "{oops" in broken
    assert kinds(app, audit) == ["import", "amendment"]


@on_sqlite
def test_a_missing_embedding_model_leaves_an_offer_to_count_again(app, audit, tmp_path):
    metric = {"name": "semantic-match", "list": "a", "text": ["b"], "model": str(tmp_path)}
    entries = {"a": [{"b": "words"}]}
    row = {"task": "lists", "item": "1", "output": json.dumps(entries), "reference": entries}
    app.imported(jsonl([row]), audit=audit)
    change(app, audit, "lists", kind="json", metric=metric)
    assert "a metric could not run" in page_text(app, audit, "/rules")


@pytest.mark.parametrize(
    "text",
    [
        "item,reference\nq1,A\nq2,B",
        "\ufeffItem;Reference\r\nq1;A\r\n\r\nq2;B\r\n",
        "id\tanswer\nq1\tA\nq2\tB\n",
        '{"q1": "A", "q2": "B"}',
    ],
)
def test_corrections_read_the_same_however_they_were_saved(text):
    assert from_table(text, Limits()) == {"q1": "A", "q2": "B"}


@pytest.mark.parametrize(
    ("kind", "metric"),
    [
        ("choice", ChoiceMetric(1)),
        ("number", NumberMetric(0.5, 1e-9)),
        ("json", JsonMetric("a.b")),
        ("json", SemanticMetric("entries", ("one", "two"), "group", threshold=0.6)),
        ("free", None),
    ],
)
def test_the_form_gives_back_the_metric_that_it_showed(kind, metric):
    contract = Contract(kind=kind, metric=metric)
    assert contract_change(contract_form(contract), "task", contract, Limits()).metric == metric


@on_sqlite
def test_a_metric_that_cannot_use_the_references_says_so_beforehand(app, audit):
    body = {"task": "triage", "metric": {"name": "semantic-match", "list": "a", "text": ["b"]}}
    changes = post(app, audit, "/contract-changes/check", 200, json=body)["changes"]
    assert changes[0] == "The metric is semantic-match in place of json."
    assert changes[-1].startswith("Of 10 outputs tried, 10 would go unscored")


def test_one_correction_may_be_given_as_json():
    assert from_table('{"q1": "A"}', Limits()) == {"q1": "A"}
