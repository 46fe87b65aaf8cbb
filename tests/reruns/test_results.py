import json

import plotly.graph_objects
import pytest

from retally.audits.verifying import verify
from retally.store import ledger
from tests.reruns.cases import Case, capped_rows, doubts
from tests.reruns.scripted import Say


def figures_in(html):
    pieces = html.split('<script type="application/json">')[1:]
    found = [json.loads(piece.partition("</script>")[0]) for piece in pieces]
    for figure in found:
        plotly.graph_objects.Figure(figure)
    return found


def wrong_on(*items):
    return lambda seen: Say('{"answer": "B"}') if seen.item in items else Say()


@pytest.mark.parametrize("database", ["sqlite", "postgres"], indirect=True)
def test_a_rerun_is_a_new_variant_on_record_and_the_old_run_stays(app, model):
    model.script = wrong_on(0, 1)
    case = Case.of(app, capped_rows(variant="cot")).send_to(model.url)
    (before,) = case.get("/matrix")["cells"]
    rerun = case.rerun()
    cell, result = case.new_cell(rerun), rerun["result"]
    assert before in case.get("/matrix")["cells"]
    assert (cell["model"], cell["task"], cell["protocol"]) == ("alder", "quiz", "rerun")
    assert cell["variant"] == "cot + re-run: schema, thinking off, cap 256"
    assert (cell["reported"], cell["recounted"]) == (None, 0.75)
    assert (result["reported"], result["bounds"], result["score"]) == (0.5, [0.5, 1], 0.75)
    assert result["flow"] == {
        "right": {"right": 3, "wrong": 1},
        "no answer": {"right": 3, "wrong": 1},
    }
    hard = {
        "value": "hard",
        "n": 4,
        "unanswered": 4,
        "reported": 0,
        "bounds": [0, 1],
        "rerun": 0.75,
    }
    assert result["slices"]["level"][0] == hard
    lost = case.get(f"/reruns/{rerun['id']}/items", was="right", now="wrong")["items"]
    assert [item["item"] for item in lost] == ["q0"]
    with app.workspace.db.read() as connection:
        (imported, _), (entry, _) = ledger.entries(connection, case.audit_id)
    assert (entry.kind, entry.detail["settings"]) == ("rerun", rerun["settings"])
    assert [entry.detail["rerun_of"]] == imported.detail["runs"]
    assert verify(app.workspace, app.access(case.audit_id).audit).outcome == "passed"
    assert app.client.delete(f"/api/v1{case.page}").status_code == 204
    app.finish_jobs()
    assert app.get("/audits") == []


def test_only_the_unanswered_gives_a_score_labelled_as_mixed(app, model):
    model.script = wrong_on(0, 1)
    case = Case.of(app).send_to(model.url)
    rerun = case.rerun(scope="unanswered")
    cell = case.new_cell(rerun)
    assert sorted(seen.item for seen in model.seen) == [1, 3, 5, 7]
    assert (cell["protocol"], cell["n"], cell["recounted"]) == ("mixed", 8, 7 / 8)
    assert cell["reported"] is None
    assert cell["variant"].startswith("mixed re-run")
    for run_id in (case.run_id, cell["run_id"]):
        assert (
            "the mixed score is 0.875" in app.client.get(f"{case.page}/runs/{run_id}/reruns").text
        )


def test_a_score_outside_the_bounds_is_said_to_be(app, model):
    model.script = wrong_on(*range(8))
    verdict = Case.of(app).send_to(model.url).rerun()["result"]["verdict"]
    assert "outside the bounds of 0.500 to 1.000" in verdict


def test_another_model_is_named_and_its_cell_still_sits_beside_the_old(app, model):
    case = Case.of(app).send_to(model.url)
    assert "This asks birch, and the old run is of alder" in case.plan(model="birch")["cautions"][0]
    model.script = lambda seen: Say(model="cedar.gguf")
    rerun = case.rerun()
    cell = case.new_cell(rerun)
    assert cell["model"] == "alder"
    assert cell["variant"].startswith("re-run with cedar.gguf")
    assert "came from cedar.gguf" in doubts(rerun)["Model"]["message"]


def test_an_exported_audit_opens_with_its_reruns(app, model):
    case = Case.of(app).send_to(model.url)
    rerun = case.rerun()
    export = app.client.get(f"/api/v1{case.page}/export").content
    opened = Case(app.client, app.imported(("a.retally.zip", export)), app.finish_jobs)
    (listed,) = opened.get("/reruns")
    assert opened.state(listed["id"])["result"] == rerun["result"]


def test_the_example_shows_the_four_scores_on_one_plot(app):
    audit_id = app.client.post("/api/v1/example").json()["id"]
    app.finish_jobs()
    (listed,) = app.get(f"/audits/{audit_id}/reruns")
    for path in (f"runs/{listed['run_id']}/reruns", f"reruns/{listed['id']}"):
        figure = figures_in(app.client.get(f"/audits/{audit_id}/{path}").text)[0]
        marks = {trace["hovertext"].partition("<br>")[0] for trace in figure["data"]}
        assert marks == {
            "reported: 0.310",
            "answered only: 0.861",
            "bounds: 0.310 to 0.950",
            "re-run: 0.700",
        }
    assert "0.700" in app.client.get(f"/audits/{audit_id}/reruns").text
    assert verify(app.workspace, app.access(audit_id).audit).outcome == "passed"
