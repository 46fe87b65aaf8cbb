"""Amending in a real browser. The tests share one server, so the study is embedded once."""

import json
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.rules.acts import REVEALING
from tests.support.browser import visit
from tests.support.studies import FILL_TICKET, triage

SLOW = 240_000


@pytest.fixture(scope="module")
def study(browser, server, corpus):
    """The address of the audit, uploaded from the start page."""
    folder = corpus / "risk-register"
    with visit(browser, server) as page:
        page.goto("/")
        files = [folder / "study.zip", folder / "retally.toml"]
        page.locator("input[type=file][multiple]").first.set_input_files(files)
        expect(page.locator("#matrix")).to_be_visible(timeout=SLOW)
        return page.url.removeprefix(server.url)


def test_from_the_flagged_zero_to_its_recount_without_typing_a_rule(page, study):
    page.goto(study)
    zero = page.locator("a.tile.is-high", has_text="0.000")
    expect(zero.locator(".flag")).to_be_visible()
    zero.click()
    page.locator("#outputs a[href*='/outputs/']").first.click()
    expect(page.locator("#raw-text mark.is-problem").first).to_be_visible()

    previews = []

    def keep(route):
        reply = route.fetch()
        previews.append(reply.text())
        route.fulfill(response=reply)

    page.route("**/rules/preview*", keep)
    page.get_by_role("navigation", name="Audit").get_by_role("link", name="Rules").click()
    expect(page.locator(".rules-suggestion")).to_have_count(2)
    for key in ("project_id", "risk_register"):
        suggestion = page.locator(".rules-suggestion", has=page.locator("> p", has_text=key))
        suggestion.get_by_role("button", name="Add to draft").click()
        expect(suggestion).to_contain_text("In the draft")
        expect(page.locator("#preview")).to_contain_text("All 392 outputs read")
    expect(page.locator("#preview .rules-totals > *")).to_have_text(
        ["39 recovered", "0 lost", "0 changed"]
    )
    expect(page.locator("#preview-recovered .rules-affected")).to_have_count(10)
    assert previews
    for text in previews:
        # The excerpts are the models' own words.
        ours = page.evaluate(
            """html => {
                const parsed = new DOMParser().parseFromString(html, "text/html");
                parsed.querySelectorAll("pre").forEach((excerpt) => excerpt.remove());
                return parsed.body.innerHTML;
            }""",
            text,
        )
        assert not [word for word in (*REVEALING, "0.434", "0.000") if word in ours]

    page.get_by_role("textbox", name="Reason").fill(
        "The parser rejected complete registers over their wrapper."
    )
    page.get_by_role("button", name="Register and count").click()
    recounted = page.locator(".compare-tile", has_text="35 recovered")
    expect(recounted).to_be_visible(timeout=SLOW)
    expect(recounted.locator(".compare-scores a")).to_have_text(["0.000", "0.434", "+0.434"])
    expect(page.locator(".compare-totals > *").nth(1)).to_have_text("0 lost")


def test_a_guard_keeps_social_out_here_and_in_the_exported_file(
    page, server, study, corpus, tmp_path
):
    api = f"/api/v1{study}"
    rules = (corpus / "risk-register" / "rules.toml").read_bytes()
    assert server.client.post(f"{api}/amendments", content=rules).status_code == 202
    server.finished(int(study.rpartition("/")[2]), SLOW / 1000)
    page.goto(only_social(server, study))
    page.get_by_text("Pin this reading").click()
    page.get_by_label("Why it must stay so").fill("The taxonomy has no such category.")
    page.get_by_role("button", name="Pin", exact=True).click()
    expect(page.locator("#guard")).to_contain_text("It must stay invalid")

    schema = server.client.get(f"{api}/rules").json()["contracts"]["risk-register"]["schema"]
    wider = json.dumps(schema).replace('"political_regulatory"', '"political_regulatory", "social"')
    page.goto(f"{study}/rules/contract?task=risk-register")
    page.get_by_label("JSON Schema").fill(wider)
    page.get_by_role("button", name="Check the change").click()
    expect(page.get_by_role("alert")).to_contain_text("must stay invalid, not answered")

    source = server.client.get(f"{api}/guards/pytest").text
    own = source.replace("'risk-register': None", "'risk-register': 'schema.json'")
    (tmp_path / "test_as_exported.py").write_text(source)
    for name, text in (("same", json.dumps(schema)), ("wider", wider)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "schema.json").write_text(text)
        (tmp_path / name / f"test_{name}.py").write_text(own)
    command = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload"]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert "1 failed, 2 passed" in ran.stdout
    assert "FAILED wider/test_wider.py" in ran.stdout


def test_an_uploaded_rules_file_gives_a_new_count_beside_the_old(page, server):
    audit = server.upload(*triage())
    server.finished(audit)
    page.goto(f"/audits/{audit}/rules")
    file = {"name": "rules.toml", "mimeType": "text/plain", "buffer": FILL_TICKET.encode()}
    page.get_by_label("Upload a rules file").set_input_files(file)
    expect(page.locator("#preview")).to_contain_text("8 recovered")

    page.get_by_role("heading", name="Add a rule").click()
    page.get_by_role("combobox", name="Type").select_option("turn-off")
    page.get_by_role("combobox", name="Standard rule").select_option("latex")
    page.get_by_role("button", name="Add this rule").click()
    expect(page.locator("#draft .rules-rule")).to_have_count(2)
    expect(page.get_by_role("textbox", name="Reason")).to_have_value(
        "The ticket is known from the run."
    )
    page.get_by_role("button", name="Register and count").click()
    expect(page.locator(".compare-scores a")).to_have_text(["0.000", "0.600", "+0.600"])

    page.get_by_role("link", name="Ledger").click()
    page.get_by_role("button", name="Go back to before this").click()
    expect(page.locator(".compare-tile")).to_contain_text("8 lost")


def only_social(server, study):
    """The page of an output whose one fault is the category "social"."""
    fault = "category 'social' is not allowed"
    errors = server.client.get(f"/api/v1{study}/suggestions").json()["content_errors"]
    (error,) = [error for error in errors if error["label"] == fault]
    for run_id in error["runs"]:
        address = f"{study}/runs/{run_id}/outputs"
        listed = server.client.get(f"/api/v1{address}", params={"group": error["group"]}).json()
        for output in listed["outputs"]:
            if {problem["message"] for problem in output["reading"]["problems"]} == {fault}:
                return f"{address}/{output['position']}"
    raise AssertionError("Every such output has other faults too")
