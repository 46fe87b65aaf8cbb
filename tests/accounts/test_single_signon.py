import html
import re

import httpx2
import pytest

from retally.audits.accounts import invitations, passwords, people
from retally.errors import InputError
from retally.web.site import Site
from tests.accounts.cast import PASSWORD, joined, name_of, on_sqlite
from tests.accounts.provider import Provider, new_key
from tests.support.postgres import free_port


@pytest.fixture
def provider():
    with Provider() as running:
        yield running


@pytest.fixture
def configure(app, provider, monkeypatch):
    def start_with(**more):
        for name, value in (provider.settings | more).items():
            monkeypatch.setenv(name, value)
        app.web.state.site = Site.listening_on("127.0.0.1", 8640, None)

    start_with()
    return start_with


@pytest.fixture
def leave(provider, configure):
    """Takes a client to the provider, and gives the address that the provider sends it back to."""

    def go(client, claims, start="/oidc/signin", **form):
        provider.claims = claims
        onward = re.search(r'href="([^"]+)" data-follow', client.post(start, data=form).text)[1]
        return httpx2.get(html.unescape(onward), trust_env=False).headers["location"]

    return go


@pytest.fixture
def visit(leave):
    return lambda client, *way, **form: client.get(leave(client, *way, **form))


@pytest.fixture
def ada(app, visit):
    client = joined(app, "ada")
    assert "You can sign in with Campus ID" in visit(client, {"sub": "a-1"}, "/account/link").text
    return client


def test_an_invited_person_joins_with_no_password_and_comes_back_by_subject(app, visit):
    link, bo = f"/join/{invitations.invite(app.workspace, None, '')}", app.client_of(None)
    assert (
        "Choose another name" in bo.post(link, data={"through": "provider", "name": "owner"}).text
    )
    visit(bo, {"sub": "b-1", "name": "Robert"}, link, through="provider", name="Bo")
    assert name_of(bo) == "Bo"
    assert app.client_of(None).get(link).status_code == 404
    assert bo.post("/account/unlink").status_code == 409
    again = app.client_of(None)
    assert visit(again, {"sub": "b-1", "name": "Rob"}, next="/account").url.path == "/account"
    assert name_of(again) == "Bo"
    assert visit(again, {"sub": "b-1"}, next="//other.example").url == "http://127.0.0.1:8640/"


@on_sqlite
def test_a_stranger_gets_no_account_whatever_name_or_address_they_claim(app, ada, visit, configure):
    claims = {"sub": "x", "name": "ada", "email": "ada", "email_verified": True}
    stranger = app.client_of(None)
    assert "Ask an admin for an invitation" in visit(stranger, claims).text
    assert (name_of(stranger), len(app.get("/people"))) == (None, 2)
    configure(RETALLY_OIDC_ADMIT="everyone")
    visit(stranger, claims)
    account = stranger.get("/api/v1/account").json()
    assert (account["name"], account["is_admin"]) == ("ada 2", False)


@on_sqlite
def test_the_same_subject_at_another_issuer_is_someone_else(app, ada, visit, configure):
    with Provider() as other:
        other.claims = {"sub": "a-1"}
        configure(**other.settings)
        assert "Ask an admin for an invitation" in visit(app.client_of(None), {}).text


@on_sqlite
def test_an_id_token_that_is_not_for_this_sign_in_is_refused(app, ada, visit, provider):
    client = app.client_of(None)
    lies = {"nonce": "other"}, {"aud": "other"}, {"iss": "https://other.example"}, {"exp": 1000}
    for lie in lies:
        assert "cannot be accepted" in visit(client, {"sub": "a-1"} | lie).text
    provider.signing_key = new_key()
    assert "cannot be accepted" in visit(client, {"sub": "a-1"}).text
    assert name_of(client) is None
    provider.signing_key = provider.published_key
    visit(client, {"sub": "a-1"})
    assert name_of(client) == "ada"


@on_sqlite
def test_the_way_back_works_once_and_only_in_the_browser_that_left(app, ada, leave):
    first, second, claims = app.client_of(None), app.client_of(None), {"sub": "a-1"}
    back = leave(first, claims)
    assert "another browser" in second.get(back).text
    leave(second, claims)
    assert "another browser" in second.get(back).text
    own_state = leave(second, claims).partition("&")[2]
    stolen_code = leave(app.client_of(None), claims).partition("&")[0]
    assert "cannot be accepted" in second.get(f"{stolen_code}&{own_state}").text
    assert name_of(second) is None
    assert [first.get(back).status_code for _ in "12"] == [200, 403]
    state = leave(second, claims).partition("&")[2]
    assert "cancelled" in second.get(f"/oidc/callback?error=access_denied&{state}").text


@on_sqlite
def test_an_identity_links_to_one_person_who_must_still_be_signed_in(app, ada, visit, leave):
    bo = joined(app, "bo")
    assert "belongs to someone else" in visit(bo, {"sub": "a-1"}, "/account/link").text
    back = leave(bo, {"sub": "b-1"}, "/account/link")
    bo.post("/signout")
    assert (bo.get(back).status_code, name_of(bo)) == (403, None)


@on_sqlite
@pytest.mark.parametrize("ending", ["unlink", "disable", "reset"])
def test_single_sign_on_ends_with_the_link_or_the_account(app, ada, visit, ending):
    {
        "unlink": lambda: ada.post("/account/unlink"),
        "disable": lambda: people.change(app.workspace, ada.id, disabled=True),
        "reset": lambda: passwords.reset(app.workspace, ada.id),
    }[ending]()
    assert visit(app.client_of(None), {"sub": "a-1"}).status_code == 403


@on_sqlite
def test_passwords_work_while_the_provider_is_down(app, ada, configure):
    configure(RETALLY_OIDC_ISSUER=f"http://127.0.0.1:{free_port()}")
    client = app.client_of(None)
    assert "no usable answer from Campus ID" in client.post("/oidc/signin").text
    client.post("/signin", data={"name": "ada", "password": PASSWORD})
    assert name_of(client) == "ada"


@pytest.mark.parametrize(
    ("name", "value"),
    [("ISSUER", "http://id.example"), ("ISSUER", "id"), ("CLIENT_ID", ""), ("ADMIT", "all")],
)
def test_an_unusable_setting_is_named_at_start(monkeypatch, name, value):
    for key, text in {"ISSUER": "https://id.example", "CLIENT_ID": "x", name: value}.items():
        monkeypatch.setenv(f"RETALLY_OIDC_{key}", text)
    with pytest.raises(InputError, match=f"RETALLY_OIDC_{name}"):
        Site.listening_on("127.0.0.1", 8640, None)
