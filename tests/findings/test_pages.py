"""The findings card, the findings page and the cell page."""

import re

import plotly.graph_objects as go
import pytest

from retally.errors import UnavailableError
from tests.findings.cast import (
    HOSTILE,
    capped_rows,
    cell_address,
    figures,
    links,
    on_sqlite,
    perfect_rows,
    shown,
    ticketed,
    words,
)
from tests.support.studies import jsonl, quiz_rows

pytestmark = on_sqlite


def test_a_healthy_audit_says_so_and_plots_only_its_scores(app):
    audit = app.imported(jsonl(quiz_rows(40)))
    for path in ("", "/findings"):
        assert "No findings." in words(app.client.get(f"/audits/{audit}{path}").text)
    assert len(figures(app.client.get(cell_address(app, audit, "alder")).text)) == 1


def test_every_count_on_the_findings_page_opens_exactly_that_many_outputs(app):
    # Five models give one wrong answer to the same ten items, which only positions can pick.
    agreed = [
        row | {"output": "Answer: D", "harness_answer": "D", "harness_score": 0}
        if row["reference"] == "A"
        else row
        for model in "vwxyz"
        for row in perfect_rows(model)
    ]
    audit = app.imported(jsonl([*capped_rows(), *agreed]))
    page = app.client.get(f"/audits/{audit}/findings").text
    counts = {href: label for label, href in links(page) if re.fullmatch(r"\d+ outputs?", label)}
    assert any("finding=suspect-reference" in href for href in counts)
    assert not any("positions" in href for href in counts)
    for href, label in counts.items():
        assert shown(app, href) == int(label.split()[0]), href
    causes = app.get(f"/audits/{audit}/findings")
    assert re.findall(r'<article [^>]*id="([^"]*)"', page) == [cause["key"] for cause in causes]


def test_each_next_step_is_a_button_to_its_page(app):
    audit = app.imported(jsonl([*capped_rows(), *quiz_rows(40, seed=3)]))
    buttons = dict(links(app.client.get(f"/audits/{audit}/findings").text))
    capped, rival = (cell_address(app, audit, model) for model in ("corvane", "alder"))
    assert buttons["Re-run"] == f"{capped}/rerun"
    a, b = (address.rpartition("/")[2] for address in (capped, rival))
    assert buttons["Compare the two"] == f"/audits/{audit}/pair?a={a}&b={b}"
    audit = app.imported(*ticketed())
    buttons = dict(links(app.client.get(f"/audits/{audit}").text))
    assert buttons["See suggested rules"] == f"/audits/{audit}/rules"


def test_a_cause_of_many_cells_is_one_entry_that_leads_to_them_all(app):
    audit = app.imported(jsonl(row for n in range(8) for row in capped_rows(f"m{n}")))
    entry = app.client.get(f"/audits/{audit}/findings").text.split("<article")[1]
    assert entry.count('class="cause-cell"') == 5
    whole = app.client.get(dict(links(entry))["All 8 cells"]).text
    assert (whole.count("<article"), whole.count('class="cause-cell"')) == (1, 8)


def test_the_verdict_is_said_once_and_leads_to_a_marked_problem(app):
    audit = app.imported(*ticketed())
    page = app.client.get(cell_address(app, audit, "birch")).text
    worst = app.get(f"/audits/{audit}/matrix")["findings"][0]
    assert words(page).count(worst["message"]) == 1
    output = app.client.get(dict(links(page))["Read these 8 outputs"]).text
    assert "ticket is missing" in words(output)
    assert "<mark>&#34;legal&#34;</mark>" in page


def test_figures_are_valid_plotly_and_each_bar_opens_its_outputs(app):
    audit = app.imported(jsonl([*capped_rows(topic=HOSTILE), *perfect_rows()]))
    capped = cell_address(app, audit, "corvane")
    page = app.client.get(capped).text
    assert "Do not quote" in words(page)
    assert '<a href="//x' not in page
    rival = cell_address(app, audit, "alder").rpartition("/")[2]
    pair = app.client.get(f"/audits/{audit}/pair?a={capped.rpartition('/')[2]}&b={rival}").text
    drawn = figures(page) + figures(pair)
    assert len(drawn) == 6
    checked = 0
    for figure in drawn:
        go.Figure(figure)
        assert "<a " not in str(figure)
        for trace in figure["data"]:
            if trace["type"] == "bar" and "name" in trace:
                said = re.search(r": (\d+) (of|output)", trace["hovertext"][0])
                assert shown(app, trace["customdata"][0]) == int(said.group(1))
                checked += 1
    assert checked == 6


def test_tabs_count_within_the_other_filters(app):
    address = cell_address(app, app.imported(jsonl(capped_rows())), "corvane")
    page = app.client.get(address, params={"min_length": 200, "status": "answered"}).text
    tabs = dict(links(page.partition('aria-label="Filter the outputs"')[2])[:3])
    assert list(tabs) == ["All 24", "Answered 8", "Truncated 16"]
    assert [shown(app, href) for href in tabs.values()] == [24, 8, 16]


@pytest.fixture
def silent(app):
    endings = ["Please consult a qualified doctor about this."] * 3
    endings += ["The train leaves the station at some point."] * 2
    topics = ["Photosynthesis turns light into sugar in the chloroplasts of green leaves. " * 2]
    topics += [
        "Inflation erodes the real yield of long government bonds over time. " * 2,
        "",
        "",
        "",
    ]
    endings = [topic + ending for topic, ending in zip(topics, endings, strict=True)]
    rows = [
        row | {"output": ending, "harness_answer": None, "harness_score": 0}
        for row, ending in zip(quiz_rows(5), endings, strict=True)
    ]
    return cell_address(app, app.imported(jsonl(rows)), "alder")


def test_leftovers_are_grouped_by_their_endings(app, silent):
    groups = app.client.get(f"{silent}/endings").text
    sizes = [(label, href) for label, href in links(groups) if label.isdecimal()]
    assert [(label, shown(app, href)) for label, href in sizes] == [("3", 3), ("2", 2)]


def test_without_a_model_the_page_stands_and_says_what_is_missing(app, silent, monkeypatch):
    def refuse(*_):
        raise UnavailableError("Download the model first.")

    monkeypatch.setattr(app.workspace.embedder, "embed", refuse)
    assert "by how they end" in app.client.get(silent).text
    assert "Download the model first." in app.client.get(f"{silent}/endings").text


def test_every_cell_of_unlike_real_archives_has_a_page(app, corpus):
    for name in (
        "lm-eval--multiple-choice-reruns",
        "opencompass--subjective-2023",
        "inspect--zstd-two-scorers",
        "api-responses--cut-off-seven-apis",
    ):
        audit = app.imported(corpus / "harness-logs" / f"{name}.zip")
        assert app.client.get(f"/audits/{audit}/findings").status_code == 200
        for cell in app.get(f"/audits/{audit}/matrix")["cells"]:
            address = f"/audits/{audit}/runs/{cell['run_id']}"
            page = app.client.get(address, params={"scorer": cell["scorer"] or ""}).text
            assert f"{cell['n']} / {cell['n']} shown" in words(page)
            assert not re.search(r"\b(None|nan)\b", words(page).partition("Run settings")[0])
            for figure in figures(page):
                go.Figure(figure)


def test_a_dismissed_cause_leaves_the_card_and_is_folded_away(app):
    audit = app.imported(jsonl(capped_rows()))
    title = "Reasoning used up the cap"
    assert f"{title} in corvane" in words(app.client.get(f"/audits/{audit}").text)
    ruling = {"finding": "truncation", "state": "dismissed", "reason": "The cap is the point."}
    assert app.client.post(f"/api/v1/audits/{audit}/review/findings", json=ruling).is_success
    assert f"{title} in corvane" not in words(app.client.get(f"/audits/{audit}").text)
    page = words(app.client.get(f"/audits/{audit}/findings").text)
    assert page.index("Uneven loss") < page.index("Dismissed or resolved") < page.index(title)
