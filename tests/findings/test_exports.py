import csv
import io
import json

import pytest

from retally.audits.spreadsheets import cell_text
from tests.findings.cast import capped_rows, cell_address, links, on_sqlite
from tests.support.studies import jsonl, quiz_rows

TEXTS = ["=SUM(A1)", " \t+1", "@cmd", "-x", "＝1", 'a;=1,"b"\r\nc', "nul\0 lone\ud800 é"]


def table(reply):
    return list(csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig"), newline="")))


def test_users_text_is_exact_in_json_lines_and_stays_text_in_csv(app):
    rows = [{"model": "=m", "item": f"+{n}", "output": text} for n, text in enumerate(TEXTS)]
    address = f"/api/v1{cell_address(app, app.imported(jsonl(rows)), '=m')}/outputs"
    lines = app.client.get(f"{address}.jsonl").content.splitlines()
    assert [json.loads(line)["output"] for line in lines] == TEXTS
    exported = table(app.client.get(f"{address}.csv"))
    assert [row["output"] for row in exported] == [
        *(f"'{text}" for text in TEXTS[:5]),
        TEXTS[5],
        "nul␀ lone\\ud800 é",
    ]
    assert (exported[0]["model"], exported[0]["item"]) == ("'=m", "'+0")


@pytest.mark.parametrize(
    ("value", "text"),
    [(-0.5, "-0.5"), ("-12", "-12"), ("-7/3", "'-7/3"), (None, ""), (["A", "é"], '["A", "é"]')],
)
def test_numbers_stay_numbers(value, text):
    assert cell_text(value) == text


@on_sqlite
def test_a_lists_export_holds_every_output_that_passes_its_filters(app):
    rows = [row | {"half": "ab"[n % 2]} for n, row in enumerate(quiz_rows(900))]
    address = cell_address(app, app.imported(jsonl(rows)), "alder")
    page = app.client.get(address, params={"slice": "half=a", "q": "-c"}).text
    exported = table(app.client.get(dict(links(page))["CSV For a spreadsheet"]))
    wanted = [row for row in rows[::2] if row["harness_answer"] != "C"]
    assert len(wanted) > 200
    assert [(r["item"], r["answer"], float(r["recounted"]), r["slice.half"]) for r in exported] == [
        (row["item"], row["harness_answer"], row["harness_score"], "a") for row in wanted
    ]


@on_sqlite
def test_findings_and_hits_export_too(app):
    audit = app.imported(jsonl(capped_rows()))
    findings = table(app.client.get(f"/api/v1/audits/{audit}/findings.csv"))
    listed = app.get(f"/audits/{audit}/matrix")["findings"]
    assert [row["message"] for row in findings] == [each["message"] for each in listed] != []
    (hits,) = table(app.client.get(f"/api/v1/audits/{audit}/search.csv?q=weighed"))
    assert (hits["model"], hits["hits"], hits["n"]) == ("corvane", "24", "40")


@on_sqlite
def test_an_export_carries_the_review_labels(app):
    audit = app.imported(jsonl(quiz_rows(3)))
    address = cell_address(app, audit, "alder")
    wish = {"label": "model_fault", "outputs": [[int(address.rpartition("/")[2]), 1]]}
    assert app.client.post(f"/api/v1/audits/{audit}/review/labels", json=wish).is_success
    exported = table(app.client.get(f"/api/v1{address}/outputs.csv"))
    assert [row["label"] for row in exported] == ["", "model_fault", ""]
