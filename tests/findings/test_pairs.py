import json

from tests.findings.cast import cells, links, on_sqlite, perfect_rows, words
from tests.support.studies import jsonl, quiz_rows

pytestmark = on_sqlite


def test_two_cells_are_compared_on_their_shared_items(app):
    weaker = list(quiz_rows(50, "birch"))
    wrong = [row["item"] for row in weaker[:40] if not row["harness_score"]]
    audit = app.imported(jsonl([*perfect_rows(), *weaker]))
    a, b = (cells(app, audit)[model]["run_id"] for model in ("birch", "alder"))

    found = app.get(f"/audits/{audit}/pair", a=a, b=b)
    assert (found["shared"], found["only_a"], found["only_b"]) == (40, 10, 0)
    assert (found["a_better"], found["b_better"]) == (0, len(wrong))
    assert [f"q{item['position_a']}" for item in found["items"]] == wrong
    assert app.get(f"/audits/{audit}/pair", a=a, b=b, better="a")["items"] == []

    choice = app.client.get(f"/audits/{audit}/pair?a={a}").text
    page = words(app.client.get(dict(links(choice))["alder / quiz"]).text)
    assert f"On 40 shared items, B leads A by {len(wrong) / 40:.3f}, more than chance" in page
    assert f"95%: {-found['interval'][1]:.3f} to {-found['interval'][0]:.3f}" in page

    lines = app.client.get(f"/api/v1/audits/{audit}/pair.jsonl?a={a}&b={b}").text.splitlines()
    assert [(r["item"], r["score_a"], r["score_b"]) for r in map(json.loads, lines)] == [
        (item, 0, 1) for item in wrong
    ]


def test_cells_with_nothing_in_common_or_of_another_audit_are_not_compared(app):
    apart = (row | {"item": f"other-{row['item']}"} for row in quiz_rows(5, "birch"))
    audit = app.imported(jsonl([*quiz_rows(5), *apart]))
    a, b = (cell["run_id"] for cell in cells(app, audit).values())
    assert (
        "no item with a recounted score in common"
        in app.client.get(f"/audits/{audit}/pair?a={a}&b={b}").text
    )
    assert "the same on every one" in app.client.get(f"/audits/{audit}/pair?a={a}&b={a}").text
    foreign = cells(app, app.imported(jsonl(quiz_rows(5))))["alder"]["run_id"]
    for prefix in ("", "/api/v1"):
        assert app.client.get(f"{prefix}/audits/{audit}/pair?a={a}&b={foreign}").status_code == 404
