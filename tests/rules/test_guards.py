import runpy

import pytest

from retally.audits.amending import guards
from retally.reading import Reading, Status
from tests.rules.acts import WIDER, amend, change, kinds, page_text, pin, post, score
from tests.support.studies import FILL_TICKET, jsonl, quiz_rows

on_sqlite = pytest.mark.parametrize("database", [None])


def test_a_change_that_breaks_a_guard_is_refused_until_the_guard_is_removed(app, audit):
    amend(app, audit, FILL_TICKET)
    guard = pin(app, audit, 8)
    assert pin(app, audit, 8) == guard
    refusal = change(app, audit, "triage", 409, schema=WIDER)["error"]
    assert "T-8 of birch · triage must stay invalid" in refusal
    assert "No such team." in refusal

    address = f"/api/v1/audits/{audit}/guards/{guard['number']}"
    assert app.client.delete(address, params={"reason": "Legal is a team."}).status_code == 200
    change(app, audit, "triage", schema=WIDER)
    assert kinds(app, audit) == ["import", "amendment", "guard", "guard-removal", "contract"]
    assert "Removed guard 3, which kept T-8" in page_text(app, audit, "/rules/ledger")


@on_sqlite
def test_an_amendment_or_going_back_cannot_lose_a_pinned_answer(app, audit):
    amend(app, audit, FILL_TICKET)
    pin(app, audit, 0, 409, count=1)
    pin(app, audit, 0)
    assert "Guard 3" in post(app, audit, "/preview", 200, content="")["broken_guards"][0]
    post(app, audit, "/amendments", 409, content='reason = "None at all."')
    post(app, audit, "/ledger/2/undo", 409)
    assert kinds(app, audit) == ["import", "amendment", "guard"]


@on_sqlite
def test_an_upload_that_disproves_a_kind_keeps_the_guarded_readings(app):
    audit = app.imported(jsonl(quiz_rows()))
    pin(app, audit, 0)
    app.imported(jsonl(quiz_rows(model="birch", harness_score=1, output="Answer: D")), audit=audit)
    assert score(app, audit) is None
    assert app.get(f"/audits/{audit}/rules")["contracts"]["quiz"]["kind"] == "choice"
    assert [each["lapse"] for each in app.get(f"/audits/{audit}/guards")] == [None]


@on_sqlite
def test_a_guard_that_a_new_reader_breaks_is_shown(app, audit, monkeypatch):
    pin(app, audit, 8)
    monkeypatch.setattr(guards, "read_output", lambda *_: Reading(Status.ANSWERED, "legal"))
    assert "1 guard does not hold" in page_text(app, audit, "/rules")
    assert "broken by a new reader" in page_text(app, audit, "/rules/guards")
    refusal = post(app, audit, "/amendments", 409, content=FILL_TICKET)["error"]
    assert "even without the change" in refusal


@on_sqlite
def test_any_text_stays_data_in_the_exported_file(app, tmp_path):
    odd = "''' \"\"\" \\' $rules {x} \0 \ud800 é\r\n# \\"
    rows = quiz_rows(1, task=odd, item=odd, output=f"{odd}\nAnswer: A")
    audit = app.imported(jsonl(rows))
    pin(app, audit, 0, reason="It's '''so''' \\")
    exported = tmp_path / "exported.py"
    exported.write_bytes(app.client.get(f"/api/v1/audits/{audit}/guards/pytest").content)
    module = runpy.run_path(str(exported))
    (guard,) = module["GUARDS"]
    assert (guard["read"]["text"], guard["answer"]) == (f"{odd}\nAnswer: A", "A")
    module["test_output_keeps_its_reading"](guard)
    for path in ("/rules/guards", "/rules/ledger", "/rules/contracts", "/rules/guards/on/1/0"):
        page_text(app, audit, path)
