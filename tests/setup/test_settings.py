import pytest

from retally.store import audits, users
from tests.setup.samples import UNCLEAR
from tests.support.studies import jsonl, quiz_rows


@pytest.fixture
def audit(app):
    return app.imported(jsonl(quiz_rows()))


def test_an_audit_is_renamed_and_a_refused_name_is_kept_in_the_form(app, audit):
    assert "Saved" in app.client.post(f"/audits/{audit}/rename", data={"name": "<Ores>"}).text
    refused = app.client.post(f"/audits/{audit}/rename", data={"name": "n" * 201})
    assert (refused.status_code, "n" * 201 in refused.text) == (400, True)
    assert app.get(f"/audits/{audit}")["name"] == "<Ores>"


def test_deleting_takes_the_typed_word(app, audit):
    for address, form in (("delete", {}), ("delete", {"confirmation": "yes"}), ("discard", {})):
        assert app.client.post(f"/audits/{audit}/{address}", data=form).is_client_error
    assert len(app.get("/audits")) == 1
    app.client.post(f"/audits/{audit}/delete", data={"confirmation": "Delete "})
    assert app.get("/audits") == []


def test_an_audit_whose_first_import_failed_can_be_discarded(app):
    audit = app.upload(UNCLEAR)["id"]
    assert f"/audits/{audit}/discard" in app.client.get(f"/audits/{audit}").text
    app.client.post(f"/audits/{audit}/discard")
    assert app.get("/audits") == []


@pytest.mark.parametrize("role", ["viewer", "member"])
def test_a_role_is_offered_only_what_it_may_do(app, audit, role):
    job = app.upload(UNCLEAR, audit=audit)["job"]["id"]
    with app.workspace.db.write() as connection:
        user = users.add(connection, role, is_admin=False)
        audits.set_role(connection, audit, user.id, role)
    client, at = app.client_of(user), f"/audits/{audit}"
    settings = client.get(f"{at}/settings").text
    assert f"{at}/export" in settings and f"{at}/members" in settings
    for action in ("rename", "delete", "discard"):
        assert f"{at}/{action}" not in settings
        form = {"name": "Mine", "confirmation": "delete"}
        assert client.post(f"{at}/{action}", data=form).status_code == 403
    setup = f"{at}/jobs/{job}/setup"
    assert (setup in client.get(f"{at}/uploads").text) == (role == "member")
    assert client.get(setup).status_code == (200 if role == "member" else 403)
