"""The set-up screen as people use it: by picking, with no TOML typed."""

import json
import re

from playwright.sync_api import expect

from retally.formats import Spec
from tests.setup.samples import ANSWER_KEY, BATCH, UNCLEAR
from tests.support.server import until


def drop(page, *files, label="Choose files"):
    chosen = [{"name": name, "mimeType": "text/plain", "buffer": data} for name, data in files]
    page.get_by_label(label).set_input_files(chosen)


def pick(page, label, option):
    """Choose the option that starts with these words, and wait for the new preview."""
    select = page.get_by_label(label, exact=True)
    value = select.locator("option", has_text=re.compile(f"^{re.escape(option)}")).first
    with page.expect_response("**/setup"):
        select.select_option(value.get_attribute("value"))
    expect(page.locator("#setup.htmx-request")).to_have_count(0)


def audit_of(page):
    return int(re.search(r"/audits/(\d+)", page.url)[1])


def test_the_study_dropped_alone_is_set_up_by_picking(page, server, corpus):
    study = corpus / "risk-register"
    page.goto("/")
    page.get_by_label("Choose files").set_input_files(study / "study.zip")
    expect(page.get_by_role("heading", name="Set up study.zip")).to_be_visible(timeout=60_000)
    first = audit_of(page)
    expect(page.get_by_label("raw_response_text holds")).to_have_value("output")

    page.get_by_label("Task name").fill("risk-register")
    pick(page, "Schema", "prompts/output_schema.json")
    pick(page, "References", "data/ground_truth/{item}.json (21 of 21 items)")
    pick(page, "Metric", "Semantic match")
    expect(page.locator("#setup-preview")).to_contain_text("For 392 of 392 outputs")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    text = download.value.path().read_text()
    assert Spec.from_toml(text) == Spec.from_toml((study / "retally.toml").read_text())

    page.get_by_role("button", name="Import as a new audit").click()
    expect(page.get_by_role("heading", name="Importing study (set up)")).to_be_visible()
    second = audit_of(page)
    until(lambda: "spec" in server.job(second)["result"])
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("The import was cancelled")).to_be_visible()
    assert Spec.from_toml(server.job(second)["result"]["spec"]) == Spec.from_toml(text)
    assert second != first
    assert server.finished(first)["outputs"] == 392


def test_a_doubt_is_marked_and_settled_by_picking(page, server):
    page.goto("/")
    drop(page, UNCLEAR)
    expect(page.get_by_text("the model's output or the reference?")).to_be_visible()
    expect(page.locator("tr.is-doubted code")).to_have_text(["answer", "written"])
    pick(page, "written holds", "Raw output")
    expect(page.get_by_label("answer holds")).to_have_value("reference")
    expect(page.locator(".setup-examples > li").first).to_contain_text(re.compile(r"Read\s+2"))
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator(".tile")).to_have_count(1)
    assert server.finished(audit_of(page))["cells"][0]["recounted"] == 0.75


def test_a_table_added_there_makes_a_batch_file_scorable(page, server):
    page.goto("/")
    drop(page, BATCH)
    page.get_by_role("link", name="Set it up").click()
    drop(page, ANSWER_KEY, label="Add a file")
    expect(page.locator("#setup-preview")).to_contain_text("For 4 of 4 outputs")
    pick(page, "Kind", "Number")
    page.get_by_role("button", name="Import as a new audit").click()
    expect(page.locator(".tile")).to_have_count(1)
    assert server.finished(audit_of(page))["cells"][0]["recounted"] == 0.75


def test_typed_toml_moves_the_picks_and_survives_a_mistake(page):
    page.goto("/")
    drop(page, UNCLEAR)
    asked, spec = [], page.get_by_label("Spec", exact=True)
    typed = spec.input_value() + "\n# mine\n[[task]]\nkind = "
    page.on("request", asked.append)
    spec.fill(typed)
    spec.press_sequentially(json.dumps("numbr"))
    assert not [request for request in asked if request.method == "POST"]
    spec.blur()
    expect(page.locator("#setup-problem")).to_contain_text("Did you mean number?")
    expect(spec).to_have_value(typed + '"numbr"')
    spec.fill(typed + '"number"')
    spec.blur()
    expect(page.get_by_label("Kind")).to_have_value("number")
    expect(spec).to_have_value(typed + '"number"')
    pick(page, "Kind", "Text")
    expect(spec).to_have_value(re.compile('kind = "text"'))
