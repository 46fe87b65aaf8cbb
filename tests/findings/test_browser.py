import re

import pytest
from playwright.sync_api import expect

from tests.findings.cast import HOSTILE, capped_rows
from tests.support.app import as_parts
from tests.support.studies import jsonl, quiz_rows


@pytest.fixture(scope="module")
def audit(server):
    rows = [*capped_rows(topic=HOSTILE), *quiz_rows(40, seed=3)]
    rows = [row | {"half": "ab"[n % 2]} for n, row in enumerate(rows)]
    created = server.client.post("/api/v1/audits", files=as_parts([jsonl(rows)])).json()["id"]
    server.finished(created)
    return f"/audits/{created}"


def open_capped(page, audit):
    page.goto(audit)
    page.locator(".top-place").get_by_role("link", name="corvane").first.click()
    expect(page.locator(".plot[data-drawn]")).to_have_count(5)


def test_the_grid_shows_under_the_findings_and_no_plotly_is_loaded(page, audit):
    page.goto(audit, wait_until="networkidle")
    expect(page.locator("main table").first).to_be_in_viewport(ratio=1)
    assert page.evaluate("typeof Plotly") == "undefined"


def test_plots_follow_the_theme_keep_text_inert_and_open_their_outputs(page, audit):
    open_capped(page, audit)
    bar = page.locator("#slices .trace").last.locator(".point path").first
    light = bar.evaluate("bar => bar.style.fill")
    page.get_by_role("button", name="Switch between light and dark").click()
    expect(bar).not_to_have_css("fill", light)
    bar.hover(force=True)
    expect(page.locator("#slices .hovertext")).to_contain_text('<a href="//x.invalid">=1+1')
    expect(page.locator(".plot a, .modebar-btn")).to_have_count(0)
    bar.click(force=True)
    expect(page.locator("#outputs span.shown")).to_have_text("16 / 40 shown")
    expect(page.locator("#outputs")).to_be_in_viewport()


def test_a_search_keeps_the_filters_and_back_undoes_it(page, audit):
    open_capped(page, audit)
    page.get_by_role("link", name="Answered 24").click()
    expect(page.locator("#outputs span.shown")).to_have_text("24 / 40 shown")
    page.keyboard.press("/")
    page.keyboard.type('"answer: b"\n')
    wanted = sum(row["harness_answer"] == "B" for row in capped_rows())
    expect(page.locator("#outputs mark")).to_have_count(wanted)
    expect(page).to_have_url(re.compile(r"status=answered.*q="))
    expect(page.locator("#q")).to_be_focused()
    page.go_back()
    expect(page.locator("#outputs span.shown")).to_have_text("24 / 40 shown")
    expect(page.locator(".plot[data-drawn]")).to_have_count(5)


def test_another_slice_field_is_drawn_in_place(page, audit):
    open_capped(page, audit)
    page.get_by_label("Slice by another field").click()
    page.locator("#slices .menu-list").get_by_role("link", name="half").click()
    expect(page.locator("#slices h2")).to_have_text("By half")
    expect(page.locator("#slices .plot[data-drawn] .point")).to_have_count(4)
    expect(page).to_have_url(re.compile("by=half"))
