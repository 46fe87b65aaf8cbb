from concurrent.futures import ThreadPoolExecutor

from click.testing import CliRunner

from retally.audits.accounts import invitations, people
from retally.cli import main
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
from tests.support.studies import jsonl, quiz_rows


def at_once(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return sorted(pool.map(lambda call: call().status_code, calls))


def join(client, link, name):
    return client.post(link, data={"name": name, "password": PASSWORD}, follow_redirects=False)


def test_an_invitation_survives_a_preview_and_a_refused_form_and_works_once(app):
    admin, newcomer = joined(app, "ada", admin=True), app.client_of(None)
    link = shown_once(admin.post("/admin/invitations", data={"note": "For <Bo>"}))
    listed = admin.get("/admin/people").text
    assert "For &lt;Bo&gt;" in listed
    assert link not in listed
    assert "ada invited you" in app.client_of(None).get(link).text
    assert admin.post(link).status_code == 400
    refused = join(newcomer, link, "ADA")
    assert "Choose another name" in refused.text
    assert 'value="ADA"' in refused.text
    other = app.client_of(None)
    assert at_once(lambda: join(newcomer, link, "bo"), lambda: join(other, link, "cy")) == [
        303,
        404,
    ]
    assert [person["is_admin"] for person in app.get("/people")].count(False) == 1


@on_sqlite
def test_an_invitation_ends_when_withdrawn_too_old_or_its_maker_is_no_admin(app, days_pass):
    ada, visitor = joined(app, "ada", admin=True), app.client_of(None)
    old, withdrawn = (shown_once(ada.post("/admin/invitations")) for _ in "12")
    app.client.delete(f"/api/v1/admin/invitations/{app.get('/admin/invitations')[0]['id']}")
    assert [visitor.get(link).status_code for link in (old, withdrawn)] == [200, 404]
    days_pass(8)
    assert visitor.get(old).status_code == 404
    days_pass(0)
    app.client.post(f"/admin/people/{ada.id}", data={"is_admin": "false"})
    assert visitor.get(old).status_code == 404


@on_sqlite
def test_an_admin_who_depends_on_the_printed_link_must_set_a_password_before_inviting(app):
    assert "Set a password" in app.client.post("/admin/invitations").text
    app.client.post("/account/password", data={"password": PASSWORD})
    link = shown_once(app.client.post("/admin/invitations", data={"as_admin": "true"}))
    newcomer = app.client_of(None)
    join(newcomer, link, "ada")
    assert newcomer.get("/admin/people").status_code == 200


@on_sqlite
def test_a_name_must_be_visible_text_and_stays_text(app):
    for name in ("", "  ", "a\0b", "\ud800", "ab\u202ec", "a\u200b", "x" * 65):
        body = b'{"name": "%s"}' % "".join(f"\\u{ord(c):04x}" for c in name).encode()
        assert app.client.patch("/api/v1/account", content=body).status_code == 400
    app.client.post("/account/name", data={"name": '<b>"Ann"'})
    for path in ("/account", "/admin/people"):
        text = app.client.get(path).text
        assert "&lt;b&gt;&#34;Ann&#34;" in text
        assert "<b>" not in text


def test_a_former_name_never_passes_to_someone_else(app):
    ada, bo = joined(app, "ada"), joined(app, "bo")
    assert ada.patch("/api/v1/account", json={"name": "Ada L"}).json()["name"] == "Ada L"
    assert bo.patch("/api/v1/account", json={"name": "Ada"}).status_code == 409
    assert [sign_in(bo, name).status_code for name in ("ada", "ada l")] == [400, 303]
    assert ada.patch("/api/v1/account", json={"name": "ADA"}).json()["name"] == "ADA"


def test_a_disabled_person_is_out_at_once_and_gets_back_only_their_password(app):
    ada, client = joined(app, "ada"), app.client_of(None)
    token, at = bearer(new_token(ada)), f"/api/v1/admin/people/{ada.id}"
    assert app.client.patch(at, json={"disabled": True}).json()["disabled"]
    assert (name_of(ada), name_of(client, headers=token)) == (None, None)
    assert sign_in(client, "ada").status_code == 400
    assert app.client.post(f"/admin/people/{ada.id}/reset").status_code == 409
    assert [person["name"] for person in app.get("/people")] == ["owner"]
    app.client.patch(at, json={"disabled": False})
    assert (name_of(ada), name_of(client, headers=token)) == (None, None)
    assert sign_in(client, "ada").status_code == 303


def test_the_last_admin_stays_even_when_two_step_down_at_once(app):
    own = f"/api/v1/admin/people/{app.owner.id}"
    for change in ({"is_admin": False}, {"disabled": True}):
        assert "last admin" in app.client.patch(own, json=change).json()["error"]
    ada = joined(app, "ada", admin=True)
    assert at_once(
        lambda: app.client.patch(own, json={"is_admin": False}),
        lambda: ada.patch(f"/api/v1/admin/people/{ada.id}", json={"disabled": True}),
    ) == [200, 409]


def test_a_token_is_shown_once_acts_as_its_maker_and_can_be_revoked_by_them_alone(app, days_pass):
    ada, script = joined(app, "ada"), app.client_of(None)
    brief, lasting = new_token(ada, days=30), new_token(ada, days=0)
    assert lasting not in ada.get("/account").text + ada.get("/api/v1/account/tokens").text
    assert name_of(script, headers=bearer(lasting)) == "ada"
    assert name_of(ada, headers=bearer("retally_wrong")) is None
    assert name_of(script, headers=bearer(*ada.cookies.values())) is None
    used, unused = ada.get("/api/v1/account/tokens").json()
    assert used["used_at"] is not None
    assert unused["used_at"] is used["expires_at"] is None
    days_pass(31)
    assert [name_of(script, headers=bearer(token)) for token in (brief, lasting)] == [None, "ada"]
    days_pass(0)
    assert app.client.delete(f"/api/v1/account/tokens/{used['id']}").status_code == 404
    ada.post(f"/account/tokens/{used['id']}/revoke")
    assert [name_of(script, headers=bearer(token)) for token in (brief, lasting)] == ["ada", None]


@on_sqlite
def test_a_token_cannot_make_another_way_in(app):
    audit, ada = app.imported(jsonl(quiz_rows())), joined(app, "ada")
    app.client.post("/account/password", data={"password": PASSWORD})
    script, token = app.client_of(None), bearer(new_token(app.client))
    data = {"label": "x", "current": PASSWORD, "password": NEW_PASSWORD, "role": "owner"}
    for path in (
        "/account/tokens",
        "/account/password",
        "/account/link",
        "/admin/invitations",
        f"/admin/people/{ada.id}/reset",
        f"/audits/{audit}/members/invitations",
    ):
        assert "An API token cannot" in script.post(path, data=data, headers=token).text


def test_an_owner_adds_changes_and_removes_members_and_a_viewer_can_leave(app):
    audit, ada = app.imported(jsonl(quiz_rows())), joined(app, "ada")
    page, api = f"/audits/{audit}/members", f"/api/v1/audits/{audit}"
    assert f'<option value="{ada.id}">ada' in app.client.get(page).text
    app.client.post(page, data={"user_id": ada.id, "role": "member"})
    assert ada.get(api).json()["role"] == "member"
    assert "<select" not in ada.get(page).text
    app.client.post(f"{page}/{ada.id}/remove")
    assert (ada.get(api).status_code, ada.get("/api/v1/audits").json()) == (404, [])
    listed = app.client.put(f"{api}/members/{ada.id}", json={"role": "viewer"}).json()
    assert [(m["name"], m["role"]) for m in listed] == [("ada", "viewer"), ("owner", "owner")]
    assert app.client.put(f"{api}/members/{ada.id}", json={"role": "king"}).status_code == 400
    assert app.client.put(f"{api}/members/99", json={"role": "viewer"}).status_code == 404
    ada.post("/account/leave", data={"audit": audit})
    assert ada.get(api).status_code == 404


def test_the_last_owner_who_can_sign_in_stays_even_when_two_leave_at_once(app):
    audit, ada, bo = app.imported(jsonl(quiz_rows())), joined(app, "ada"), joined(app, "bo")
    at, leave = f"/api/v1/audits/{audit}/members", f"/api/v1/account/memberships/{audit}"
    app.client.put(f"{at}/{bo.id}", json={"role": "owner"})
    people.change(app.workspace, bo.id, disabled=True)
    assert app.client.put(f"{at}/{app.owner.id}", json={"role": "member"}).status_code == 409
    assert app.client.delete(f"{at}/{app.owner.id}").status_code == 409
    app.client.put(f"{at}/{ada.id}", json={"role": "owner"})
    assert at_once(lambda: app.client.delete(leave), lambda: ada.delete(leave)) == [204, 409]


@on_sqlite
def test_an_admin_invites_straight_into_an_audit_and_another_owner_cannot(app):
    audit, ada = app.imported(jsonl(quiz_rows())), joined(app, "ada")
    app.client.post("/account/password", data={"password": PASSWORD})
    at, api, bo = (
        f"/audits/{audit}/members/invitations",
        f"/api/v1/audits/{audit}",
        app.client_of(None),
    )
    first, second, third = (
        shown_once(app.client.post(at, data={"role": role}))
        for role in ("viewer", "owner", "member")
    )
    assert join(bo, first, "bo").headers["location"] == f"/audits/{audit}"
    assert bo.get(api).json()["role"] == "viewer"
    assert "Join as ada" in ada.get(second).text
    assert ada.get(api).status_code == 404
    ada.post(second)
    assert ada.get(api).json()["role"] == "owner"
    assert ada.post(at, data={"role": "viewer"}).status_code == 403
    ada.delete(f"{api}/members/{app.owner.id}")
    assert app.client_of(None).get(third).status_code == 404


@on_sqlite
def test_an_invitation_belongs_to_its_own_audit_and_ends_with_it(app):
    first, second = app.imported(jsonl(quiz_rows())), app.imported(jsonl(quiz_rows()))
    app.client.post("/account/password", data={"password": PASSWORD})
    link = f"/join/{invitations.invite_into(app.access(first), '', 'member')}"
    (pending,) = app.get("/admin/invitations")
    wrong = f"/audits/{second}/members/invitations/{pending['id']}/withdraw"
    assert app.client.post(wrong).status_code == 404
    app.client.delete(f"/api/v1/audits/{first}")
    assert join(app.client_of(None), link, "ada").status_code == 404


@on_sqlite
def test_the_command_line_manages_people_with_no_admin_signed_in(app):
    def user(*arguments, status=0):
        done = CliRunner().invoke(main, ["user", *arguments, "--data", str(app.workspace.data)])
        assert done.exit_code == status, done.output
        return done.output.strip()

    audit, ada = app.imported(jsonl(quiz_rows())), app.client_of(None)
    assert user("invite", "--url", "https://evals.example/").startswith(
        "https://evals.example/join/"
    )
    join(ada, user("invite", "Ada"), "Ada")
    ada.post(user("reset", "ada"), data={"password": NEW_PASSWORD})
    assert sign_in(ada, "ada", NEW_PASSWORD).status_code == 303
    assert "last admin" in user("disable", "owner", status=2)
    user("admin", "ada")
    user("disable", "owner")
    assert user("list").splitlines() == ["Ada    admin, password", "owner  admin, disabled"]
    assert "disabled" in user("link", "owner", status=2)
    user("role", "ada", "owner", "--audit", str(audit))
    assert ada.get(f"/api/v1/audits/{audit}").json()["role"] == "owner"
    user("enable", "owner")
    user("admin", "ada", "--remove")
    assert ada.get("/admin/people").status_code == 403
    ada.get(user("link"))
    assert name_of(ada) == "owner"
    assert "Nobody here is called" in user("reset", "zed", status=2)
    assert "no audit 9" in user("role", "ada", "owner", "--audit", "9", status=2)
