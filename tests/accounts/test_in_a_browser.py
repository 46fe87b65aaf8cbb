import pytest
from playwright.sync_api import expect

from tests.accounts.cast import PASSWORD
from tests.accounts.provider import Provider
from tests.support.browser import visit
from tests.support.server import Server
from tests.support.studies import jsonl, quiz_rows


@pytest.fixture(scope="module")
def provider():
    with Provider() as running:
        yield running


@pytest.fixture(scope="module")
def server(tmp_path_factory, provider):
    with Server(tmp_path_factory.mktemp("data"), None, "--no-jobs", env=provider.settings) as up:
        yield up


def test_an_owner_invites_two_people_who_join_by_password_and_by_provider(
    browser, server, page, provider
):
    audit = server.upload(jsonl(quiz_rows()))
    page.goto("/")
    page.locator(".account-menu summary").click()
    page.get_by_role("link", name="Your account").click()
    page.get_by_label("New password").fill("short")
    page.get_by_role("button", name="Set password").click()
    expect(page.get_by_role("alert")).to_contain_text("12 to 1,000 characters")
    expect(page.get_by_label("New password")).to_have_value("short")
    page.get_by_label("New password").fill(PASSWORD)
    page.get_by_role("button", name="Set password").click()
    expect(page.get_by_text("Password saved")).to_be_visible()

    page.goto(f"/audits/{audit}/settings")
    links = []
    for note in ("first", "second"):
        page.get_by_label("Who the invitation is for").fill(note)
        page.get_by_role("button", name="Create link").click()
        expect(page.get_by_role("rowheader", name=note)).to_be_visible()
        links.append(page.get_by_label("Invitation link").input_value())

    with visit(browser, server, signed_in=False) as ada:
        ada.goto(links[0])
        ada.get_by_label("Your name").fill("Ada")
        ada.get_by_label("Password").fill(PASSWORD)
        ada.keyboard.press("Enter")
        expect(ada).to_have_url(f"/audits/{audit}")
        ada.locator(".account-menu summary").click()
        ada.get_by_role("button", name="Sign out").click()
        expect(ada).to_have_url("/signin")
        ada.goto(f"/audits/{audit}/members")
        ada.get_by_label("Name").fill("ada")
        ada.get_by_label("Password").fill(PASSWORD)
        ada.keyboard.press("Enter")
        expect(ada).to_have_url(f"/audits/{audit}/members")

    provider.claims = {"sub": "b-1"}
    with browser.new_context() as context:
        bo = context.new_page()
        bo.goto(links[1])
        bo.get_by_label("Your name").fill("Bo")
        bo.get_by_role("button", name="Continue with Campus ID").click()
        expect(bo).to_have_url(f"{server.url}/audits/{audit}")
        bo.goto(f"{server.url}/account")

        page.reload()
        with page.expect_response(lambda reply: reply.request.method == "POST") as changed:
            page.get_by_label("Role of Bo").select_option("viewer")
        assert changed.value.ok
        page.goto("/admin/people")
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_label("Manage Bo").click()
        page.get_by_role("button", name="Disable").click()
        expect(page.get_by_role("row", name="Bo")).to_contain_text("disabled")
        bo.reload()
        expect(bo.get_by_role("heading", name="Sign in")).to_be_visible()
    members = page.request.get(f"/api/v1/audits/{audit}/members").json()
    assert {m["name"]: m["role"] for m in members} == {
        "Ada": "member",
        "Bo": "viewer",
        "owner": "owner",
    }
