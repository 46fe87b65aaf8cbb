"""People for the tests, who arrive the way real ones do."""

import html
import re

import pytest

from retally.audits.accounts import invitations, people

PASSWORD = "plum kettle orbit"
NEW_PASSWORD = "moss lantern quiver"

on_sqlite = pytest.mark.parametrize("database", [None], ids=["sqlite"])


def joined(app, name, *, admin=False):
    """A browser in which `name` has just followed an invitation. Its `id` is the person's."""
    client, secret = (
        app.client_of(None),
        invitations.invite(app.workspace, None, "", as_admin=admin),
    )
    reply = client.post(f"/join/{secret}", data={"name": name, "password": PASSWORD})
    assert reply.status_code == 200, reply.text
    client.id = people.named(app.workspace, name).id
    return client


def sign_in(client, name, password=PASSWORD, **more):
    data = {"name": name, "password": password, **more}
    return client.post("/signin", data=data, follow_redirects=False)


def name_of(client, **options):
    """Whom the server takes this client for."""
    return client.get("/api/v1/account", **options).json().get("name")


def shown_once(reply):
    assert reply.status_code == 200, reply.text
    return html.unescape(re.search(r'readonly autofocus value="([^"]+)"', reply.text)[1])


def new_token(client, **fields):
    return shown_once(client.post("/account/tokens", data={"label": "nightly", **fields}))


def bearer(token):
    return {"authorization": f"Bearer {token}"}
