from concurrent.futures import ThreadPoolExecutor

import pytest
from argon2 import PasswordHasher
from fastapi.testclient import TestClient

from retally.audits import signin
from retally.audits.accounts import passwords, throttle
from retally.audits.workspace import Workspace
from retally.store import users
from retally.web.app import create_app
from retally.web.site import Site
from tests.accounts.cast import (
    NEW_PASSWORD,
    PASSWORD,
    bearer,
    joined,
    name_of,
    new_token,
    on_sqlite,
    shown_once,
    sign_in,
)
from tests.support.app import SITE, App


def from_address(app, address):
    return TestClient(app.web, base_url=SITE.url, client=(address, 1))


def test_a_password_signs_in_and_signing_out_ends_the_session_on_the_server(app):
    joined(app, "Zoë Birch")
    client = app.client_of(None)
    assert sign_in(client, "  ZOE\u0308  birch ").status_code == 303
    assert name_of(client) == "Zoë Birch"
    kept = dict(client.cookies)
    client.post("/signout")
    assert not client.cookies
    client.cookies.update(kept)
    assert name_of(client) is None


@on_sqlite
def test_no_password_session_or_token_is_stored_readably(app):
    ada = joined(app, "ada")
    secrets = [PASSWORD, new_token(ada), *ada.cookies.values()]
    secrets.append(passwords.reset(app.workspace, joined(app, "bo").id))
    sign_in(app.client_of(None), PASSWORD)
    stored = b"".join(file.read_bytes() for file in app.workspace.data.glob("retally.db*"))
    assert b"$argon2id$" in stored
    assert [secret for secret in secrets if secret.encode() in stored] == []


@on_sqlite
def test_signing_in_leads_back_to_the_wanted_page_and_never_elsewhere(app):
    ada, client = joined(app, "ada"), app.client_of(None)
    form = client.get("/audits/7?count=2&x=a%20b")
    wanted = form.url.params["next"]
    assert 'name="next" value="/audits/7?count=2&amp;x=a%20b"' in form.text
    assert "/audits/7?count=2" in sign_in(client, "ada", "wrong", next=wanted).text
    assert sign_in(client, "ada", next=wanted).headers["location"] == "/audits/7?count=2&x=a%20b"
    assert sign_in(client, "ada", next="//other.example").headers["location"] == "/"
    for elsewhere in ("https://other.example", "/\\other.example", "/\t/other.example", "x", ""):
        reply = ada.get("/signin", params={"next": elsewhere}, follow_redirects=False)
        assert reply.headers["location"] == "/"


@on_sqlite
def test_a_refusal_and_its_work_are_the_same_whether_or_not_the_name_exists(app, monkeypatch):
    joined(app, "ada")
    app.client.patch(f"/api/v1/admin/people/{joined(app, 'bob').id}", json={"disabled": True})
    work = []
    for method in ("hash", "verify"):
        real = getattr(PasswordHasher, method)
        monkeypatch.setattr(
            PasswordHasher, method, lambda *a, real=real: work.append(1) or real(*a)
        )
    client, names = app.client_of(None), ("ada", "bob", "owner", "nobody", "n\0body")
    pages = {sign_in(client, n, "wrong").text.replace(n.replace("\0", "␀"), "") for n in names}
    assert len(pages) == 1
    assert len(work) == len(names)
    assert sign_in(client, "bob").status_code == 400


@pytest.mark.parametrize("name", ["ada", "nobody"])
def test_guesses_are_limited_across_servers_even_when_sent_at_once(app, name, days_pass):
    joined(app, "ada")
    with Workspace(app.workspace.location) as other, App(other) as second:
        clients = [server.client_of(None) for server in (app, second) * 5]
        with ThreadPoolExecutor(10) as pool:
            statuses = pool.map(lambda client: sign_in(client, name, "wrong").status_code, clients)
    assert sorted(statuses) == [400] * 5 + [429] * 5
    refused = sign_in(clients[0], name.upper())
    assert (refused.status_code, "Try again in 15 min" in refused.text) == (429, True)
    assert sign_in(from_address(app, "192.0.2.9"), "ada").status_code == 303
    days_pass(16 / 1440)
    assert sign_in(clients[0], "ada").status_code == 303


@on_sqlite
def test_guesses_are_limited_for_one_name_from_many_addresses_and_the_reverse(app):
    ada = joined(app, "ada")
    for number in range(throttle.TRIES_AT_NAME):
        throttle.count_try(app.workspace, "ada", f"192.0.2.{number}")
    for number in range(throttle.TRIES_FROM_ADDRESS):
        throttle.count_try(app.workspace, f"name {number}", "192.0.2.200")
    assert sign_in(from_address(app, "192.0.2.99"), "ada").status_code == 429
    assert sign_in(from_address(app, "192.0.2.200"), "fresh").status_code == 429
    ada.post(f"/reset/{passwords.reset(app.workspace, ada.id)}", data={"password": NEW_PASSWORD})
    assert sign_in(from_address(app, "192.0.2.99"), "ada", NEW_PASSWORD).status_code == 303


def test_changing_a_password_needs_the_old_one_and_ends_other_sessions(app):
    ada, laptop = joined(app, "ada"), app.client_of(None)
    sign_in(laptop, "ada")
    token = new_token(ada)

    def change(current, password):
        data = {"current": current, "password": password}
        return ada.post("/account/password", data=data)

    assert "not your current password" in change("", NEW_PASSWORD).text
    assert "12 to 1,000 characters" in change(PASSWORD, "short").text
    assert "too easy" in change(PASSWORD, "a" * 20).text
    assert name_of(laptop) == "ada"
    assert "Password saved" in change(PASSWORD, NEW_PASSWORD).text
    assert (name_of(ada), name_of(laptop)) == ("ada", None)
    assert name_of(laptop, headers=bearer(token)) == "ada"
    assert [sign_in(laptop, "ada", p).status_code for p in (PASSWORD, NEW_PASSWORD)] == [400, 303]


@on_sqlite
def test_a_stolen_session_cannot_guess_the_current_password_freely(app):
    ada, data = joined(app, "ada"), {"current": "wrong", "password": NEW_PASSWORD}
    statuses = [ada.post("/account/password", data=data).status_code for _ in range(6)]
    assert statuses == [400] * 5 + [403]


def test_a_reset_shuts_every_way_in_and_its_link_survives_a_preview(app):
    ada, stranger = joined(app, "ada"), app.client_of(None)
    token = new_token(ada)
    earlier, link = (shown_once(app.client.post(f"/admin/people/{ada.id}/reset")) for _ in "12")
    assert name_of(ada) is name_of(stranger, headers=bearer(token)) is None
    assert sign_in(stranger, "ada").status_code == 400
    assert stranger.get(earlier).status_code == 404
    assert stranger.get(link.replace("/reset/", "/signin/")).status_code == 401
    assert [stranger.get(link).status_code for _ in "12"] == [200, 200]
    assert name_of(stranger) is None
    assert ada.post(link, data={"password": "short"}).status_code == 400
    ada.post(link, data={"password": NEW_PASSWORD})
    assert name_of(ada) == "ada"
    assert stranger.post(link, data={"password": PASSWORD}).status_code == 404


@on_sqlite
def test_a_sign_in_that_a_reset_overtakes_gets_no_session(app, monkeypatch):
    ada, real = joined(app, "ada"), PasswordHasher.verify
    monkeypatch.setattr(
        PasswordHasher, "verify", lambda *a: passwords.reset(app.workspace, ada.id) and real(*a)
    )
    assert sign_in(app.client_of(None), "ada").status_code == 400


@on_sqlite
def test_sessions_and_reset_links_run_out(app, days_pass):
    ada, secret = joined(app, "ada"), passwords.reset(app.workspace, joined(app, "bo").id)
    days_pass(2)
    assert (name_of(ada), ada.get(f"/reset/{secret}").status_code) == ("ada", 404)
    days_pass(31)
    assert name_of(ada) is None


@on_sqlite
def test_over_https_the_cookie_is_for_this_host_alone_and_out_of_scripts_reach(app):
    site = Site.listening_on("0.0.0.0", 8640, "https://evals.example:443")
    joined(app, "ada")
    client = TestClient(create_app(app.workspace, site), base_url=site.url)
    client.headers["origin"] = "https://evals.example"
    cookie = sign_in(client, "ada").headers["set-cookie"]
    assert cookie.startswith("__Host-")
    assert {"HttpOnly", "Secure", "SameSite=lax", "Path=/"} <= set(cookie.split("; "))


@on_sqlite
@pytest.mark.parametrize(
    ("has_password", "has_company", "on_a_laptop", "on_a_shared_server"),
    [
        (False, False, True, True),
        (True, False, True, False),
        (False, True, True, False),
        (True, True, False, False),
    ],
)
def test_a_server_that_is_set_up_prints_no_link(
    app, has_password, has_company, on_a_laptop, on_a_shared_server
):
    if has_password:
        app.client.post("/account/password", data={"password": PASSWORD})
    if has_company:
        with app.workspace.db.write() as connection:
            users.add(connection, "ada", is_admin=False)
    assert bool(signin.link_at_start(app.workspace, shared=False)) == on_a_laptop
    assert bool(signin.link_at_start(app.workspace, shared=True)) == on_a_shared_server


@on_sqlite
def test_a_link_in_a_shared_servers_log_soon_stops_working(app, days_pass):
    first, second = (signin.link_at_start(app.workspace, shared=True) for _ in "12")
    days_pass(31 / 1440)
    assert signin.use_link(app.workspace, first) is None
    days_pass(0)
    app.client.post("/account/password", data={"password": PASSWORD})
    assert signin.use_link(app.workspace, second) is None


def test_servers_that_start_at_once_make_one_owner(workspace):
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(signin.owner, [workspace] * 4))) == 1
