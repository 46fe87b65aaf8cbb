import re

import pytest
from playwright.sync_api import expect

from tests.support.studies import jsonl, quiz_rows, triage


@pytest.fixture(scope="module")
def quiz(server):
    rows = list(quiz_rows(60))
    rows[1] |= {"output": "<script>document.title='taken'</script><img src=x>\nAnswer: B"}
    rows[2] |= {"output": "<think>It could be A, or", "finish_reason": "length"}
    audit = server.upload(jsonl(rows))
    return f"/audits/{audit}/runs/{server.finished(audit)['cells'][0]['run_id']}"


def test_a_chosen_folder_leads_to_a_marked_problem(page, tmp_path):
    (tmp_path / "triage").mkdir()
    for name, content in triage():
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    page.goto("/")
    page.get_by_label("Choose a folder").set_input_files(tmp_path / "triage")
    page.locator(".tile:has(.flag)").click()
    page.get_by_role("link", name="T-9", exact=True).last.click()
    expect(page.locator("#raw-text mark.is-problem")).to_have_text(["{", '"legal"'])
    expect(page.locator("#raw-text mark.is-problem").first).to_be_in_viewport()
    expect(page.locator(".harness-error")).to_have_text("KeyError: 'ticket'")


def test_a_dropped_file_that_is_no_use_gets_its_reason(page):
    page.goto("/")
    dropped = page.evaluate_handle(
        """() => {
            const data = new DataTransfer();
            data.items.add(new File(['{"output": "A"}\\n{"output": oops}\\n'], "runs.jsonl"));
            return data;
        }"""
    )
    page.dispatch_event("[data-drop]", "drop", {"dataTransfer": dropped})
    expect(page.get_by_text("runs.jsonl, line 2").first).to_be_visible()


def test_an_upload_shows_its_progress_and_can_be_cancelled(page, server):
    before = server.client.get("/api/v1/audits").json()
    page.goto("/")
    slow = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": 200_000}
    page.context.new_cdp_session(page).send("Network.emulateNetworkConditions", slow)
    name, content = jsonl(quiz_rows(8000, padding=1000))
    file = {"name": name, "mimeType": "text/plain", "buffer": content}
    page.get_by_label("Choose files").set_input_files(file)
    expect(page.locator("[data-amount]")).to_have_text(re.compile(r"0\.[1-9] MB of \d"))
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("Choose files")).to_be_visible()
    assert len(server.client.get("/api/v1/audits").json()) == len(before)


def test_keys_move_through_outputs_and_back_works(page, quiz):
    page.goto(f"{quiz}/outputs/48")
    for key, item in (("j", "q49"), ("j", "q50"), ("j", "q51"), ("k", "q50")):
        page.keyboard.press(key)
        expect(page.get_by_role("heading", level=1)).to_have_text(item)
        expect(page.locator(".pane-list [aria-current]")).to_contain_text(item)
        page.wait_for_load_state()
    page.go_back()
    expect(page.get_by_role("heading", level=1)).to_have_text("q51")


def test_markup_in_an_output_stays_text(page, quiz):
    page.goto(f"{quiz}/outputs/1")
    expect(page.locator("#raw-text")).to_contain_text("<script>document.title='taken'</script>")
    expect(page.locator("#raw-text :is(script, img)")).to_have_count(0)


def test_a_cut_is_marked_with_its_evidence_unless_marks_are_off(page, quiz):
    page.goto(f"{quiz}/outputs/2")
    expect(page.locator("#raw-text .is-reasoning")).to_have_text("<think>It could be A, or")
    expect(page.locator("#cut")).to_contain_text("recorded")
    page.keyboard.press("u")
    expect(page.locator("#cut")).to_be_hidden()


def test_the_example_is_one_click_away(page):
    page.goto("/")
    page.get_by_role("button", name="Open the example").click()
    expect(page.locator(".top .tag")).to_have_text("synthetic")
    expect(page.locator(".tile.is-high")).to_have_count(2)
