import re
from html import unescape

import pytest

from tests.rules.acts import amend, change, page_text, turn_off
from tests.support.studies import jsonl, quiz_rows

PATTERN = "[[rule]]\ntype = \"answer-pattern\"\npattern = '<<(\\w)>>'\n"


@pytest.fixture
def audit(app):
    """Count 2 recovers 60 outputs of alder, and loses 8 of birch. Every answer is A."""
    unread = {"harness_answer": None, "harness_error": "no match", "harness_score": 0}
    rows = [
        *quiz_rows(60, output="zzz <<A>> zzz.", **unread),
        *quiz_rows(8, model="birch", output=r"\boxed{A}", harness_answer="A", harness_score=None),
    ]
    audit = app.imported(jsonl(rows))
    amend(app, audit, turn_off("boxed") + PATTERN)
    return audit


def test_gains_and_regressions_are_counted_by_cell_flow_and_repair(app, audit):
    for old in (1, "reported"):
        changes = app.get(f"/audits/{audit}/compare", old=old)
        assert changes["moves"] == {"recovered": 60, "lost": 8, "rose": 15, "fell": 2}
        assert [(cell["old"], cell["new"]) for cell in changes["cells"]] == [(0, 0.25), (0.25, 0)]
        assert [flow["n"] for flow in changes["flows"]] == [8, 60]
    effects = {r["name"]: r["effect"] for r in app.get(f"/audits/{audit}/compare")["repairs"]}
    assert (effects["answer-pattern"], effects["boxed"]) == (0.25, -0.25)
    backwards = app.get(f"/audits/{audit}/compare", old=2, count=1)["moves"]
    assert backwards == {"recovered": 8, "lost": 60, "rose": 2, "fell": 15}

    pages = [app.get(f"/audits/{audit}/compare/outputs", offset=n) for n in (0, 50)]
    places = {(o["run_id"], o["position"]) for page in pages for o in page["outputs"]}
    assert len(places) == pages[0]["matching"] == 68


@pytest.mark.parametrize("database", [None])
def test_a_repair_gets_no_credit_for_a_corrected_reference(app, audit):
    change(app, audit, "quiz", references={"q1": "A"})
    repairs = app.get(f"/audits/{audit}/compare")["repairs"]
    assert [(repair["name"], repair["moves"]["rose"]) for repair in repairs] == [("none", 1)]


@pytest.mark.parametrize("database", [None])
def test_every_number_leads_to_exactly_its_outputs(app, audit):
    app.imported(jsonl(quiz_rows(model="cedar")), audit=audit)
    assert "only in count 3" in page_text(app, audit, "/compare")
    for old in (1, "reported"):
        text = page_text(app, audit, "/compare", old=old)
        links = re.findall(r'href="([^"]+/compare/outputs[^"]+)">(?:<b>)?(\d+)[< ]', text)
        assert len(links) > 10
        for address, n in links:
            assert f"<h1>{n} output" in app.client.get(unescape(address)).text


@pytest.mark.parametrize("database", [None])
def test_what_the_harness_did_not_record_is_unknown_and_not_zero(app):
    rows = [{k: v for k, v in row.items() if "harness" not in k} for row in quiz_rows()]
    audit = app.imported(jsonl(rows))
    assert set(app.get(f"/audits/{audit}/compare")["moves"].values()) == {None}
    assert "recovered: not known" in page_text(app, audit, "/compare")
