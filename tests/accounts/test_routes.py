"""Walks the whole route table, so that a new route is held to these rules as soon as it exists."""

import re
from collections import Counter
from typing import NamedTuple

import pytest
from fastapi import APIRouter
from fastapi.routing import APIRoute, iter_route_contexts

from retally.audits.workspace import Location, Workspace
from retally.store import audits, users
from retally.web import access
from retally.web.app import create_app
from tests.support.app import SITE, App
from tests.support.studies import jsonl, quiz_rows

OPEN_TO_ANYONE = {
    "GET /api/v1/health",
    "GET /join/{secret}",
    "POST /join/{secret}",
    "GET /oidc/callback",
    "POST /oidc/signin",
    "GET /reset/{secret}",
    "POST /reset/{secret}",
    "GET /signin",
    "POST /signin",
    "GET /signin/{secret}",
    "POST /signout",
}
SERVER_RULES = (access.anyone, access.signed_in, access.admin)
ROLES = ("viewer", "member", "owner")
ADMITTED = {
    "signed_in": {"outsider", "admin", *ROLES},
    "admin": {"admin"},
    "viewer": {*ROLES},
    "member": {"member", "owner"},
    "owner": {"owner"},
}
HIDDEN = ("Hidden audit", "hidden-model")


class Route(NamedTuple):
    method: str
    path: str
    rules: list

    def __str__(self):
        return f"{self.method} {self.path}"

    def address(self, audit_id):
        return re.sub(r"{[^}]+}", "1", self.path.replace("{audit_id}", str(audit_id)))


def rules_of(dependant):
    for dependency in dependant.dependencies:
        call = dependency.call
        if isinstance(call, access.InAudit) or call in SERVER_RULES:
            yield call
        yield from rules_of(dependency)


def routes_of(web):
    routes = []
    for context in iter_route_contexts(web.routes):
        if isinstance(context.original_route, APIRoute):
            # A rule that a route and its helper both take is one rule, and is checked once.
            rules = [getattr(r, "role", None) or r.__name__ for r in {*rules_of(context.dependant)}]
            routes += [Route(method, context.path, rules) for method in sorted(context.methods)]
        elif context.path != "/static":
            routes.append(Route("GET", context.path, []))
    return routes


def faults_of(route):
    if len(route.rules) != 1:
        return f"has {len(route.rules)} access rules"
    (rule,) = route.rules
    if (rule == "anyone") != (str(route) in OPEN_TO_ANYONE):
        return "is open to anyone, or is listed as such, but not both"
    if bool(re.search(r"/audits/{", route.path)) != (rule in ROLES):
        return "must take a role if it lies within an audit, and only then"
    if rule == "viewer" and route.method not in ("GET", "HEAD"):
        return "lets a viewer change something"
    if "/admin/" in route.path and rule != "admin":
        return "lies under /admin, but takes others too"
    return None


def seat_the_cast(workspace):
    """Also puts back what a request has deleted or left."""
    with workspace.db.write() as connection:
        audits.change(connection, 1, deleted=False)
        audits.remove_member(connection, 1, users.first_admin(connection).id)
        for role in ROLES:
            audits.set_role(connection, 1, users.ever_named(connection, f"the {role}").id, role)


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    """The app, and a client for each part. The admin belongs to no audit."""
    with Workspace(Location(tmp_path_factory.mktemp("walk"))) as workspace, App(workspace) as app:
        assert app.imported(jsonl(quiz_rows(model=HIDDEN[1])), name=HIDDEN[0]) == 1
        with workspace.db.write() as connection:
            cast = {
                part: users.add(connection, f"the {part}", is_admin=False)
                for part in (*ROLES, "outsider")
            }
        seat_the_cast(workspace)
        clients = {part: app.client_of(user) for part, user in cast.items()}
        yield app, clients | {"admin": app.client, "anonymous": app.client_of(None)}


def send(client, route, audit_id=1):
    return client.request(route.method, route.address(audit_id), follow_redirects=False)


def guarded(app):
    return [route for route in routes_of(app.web) if route.rules and route.rules != ["anyone"]]


def test_every_route_has_the_one_access_rule_that_fits_it(walk):
    routes = routes_of(walk[0].web)
    assert {str(route): faults_of(route) for route in routes if faults_of(route)} == {}
    assert {str(route) for route in routes} >= OPEN_TO_ANYONE
    assert [name for name, n in Counter(map(str, routes)).items() if n > 1] == []


def test_the_walk_finds_a_route_with_a_missing_or_wrong_rule(walk):
    web, router = create_app(walk[0].workspace, SITE), APIRouter(prefix="/new")

    @router.get("/none")
    def none(): ...

    @router.get("/two")
    def two(a: access.SignedIn, b: access.Admin): ...

    @router.get("/open")
    def opened(a: access.Anyone): ...

    @router.get("/audits/{audit_id}")
    def no_role(a: access.SignedIn): ...

    @router.post("/audits/{audit_id}")
    def changing(a: access.Viewer): ...

    web.include_router(router)
    web.add_route("/new/plain", none)
    added = [route for route in routes_of(web) if route.path.startswith("/new")]
    assert [bool(faults_of(route)) for route in added] == [True] * 6


def test_nobody_gets_past_a_rule_that_is_not_for_them(walk):
    app, clients = walk
    wrong = {}
    for route in guarded(app):
        for part in clients.keys() - ADMITTED[route.rules[0]]:
            reply = send(clients[part], route)
            found = reply.status_code, reply.headers.get("location", "").partition("?")[0]
            if part == "anonymous":
                expected = (401, "") if route.path.startswith("/api/") else (303, "/signin")
            elif route.rules[0] in ROLES and part not in ROLES:
                expected = 404, ""
            else:
                expected = 403, ""
            if found != expected:
                wrong[f"{route} as {part}"] = found
    assert wrong == {}


@pytest.mark.parametrize("part", ["outsider", "admin"])
def test_to_others_an_audit_looks_just_like_one_that_does_not_exist(walk, part):
    app, clients = walk
    for route in guarded(app):
        if route.rules[0] in ROLES:
            real, missing = (send(clients[part], route, audit).text for audit in (1, 987654))
            assert real == missing.replace("987654", "1"), route
        elif route.method == "GET":
            text = send(clients[part], route).text
            assert not [word for word in HIDDEN if word in text], route


def test_an_audit_of_ones_own_is_no_way_to_the_runs_jobs_or_uploads_of_another(walk):
    app, _ = walk
    own = app.imported(jsonl(quiz_rows()))
    borrowing = [r for r in guarded(app) if re.search(r"{(run|job|upload)_id}", r.path)]
    assert borrowing
    for route in borrowing:
        reply = send(app.client, route, own)
        assert reply.status_code in (400, 404), route
        assert not [word for word in HIDDEN if word in reply.text], route


def test_everyone_whom_a_rule_admits_gets_past_it(walk):
    """With no body and made-up ids a route may well refuse, but never for who is asking."""
    app, clients = walk
    wrong, shown = {}, ""
    for route in sorted(guarded(app), key=lambda route: route.method != "GET"):
        for part in sorted(ADMITTED[route.rules[0]]):
            try:
                reply = send(clients[part], route)
            except Exception as error:
                wrong[str(route)] = repr(error)
                continue
            shown += reply.text
            if reply.status_code >= 500 or reply.status_code == 401 or _is_barred(route, reply):
                wrong[f"{route} as {part}"] = reply.status_code
            if route.method != "GET" and not reply.is_error:
                seat_the_cast(app.workspace)
    assert not wrong, wrong
    assert all(word in shown for word in HIDDEN)


def _is_barred(route, reply):
    refusals = ["This needs the role", "Only an admin of this server"]
    refusals += ["There is no audit 1."] if route.rules[0] in ROLES else []
    to_sign_in = reply.headers.get("location", "").startswith("/signin")
    return to_sign_in or (reply.is_error and any(words in reply.text for words in refusals))


def test_the_open_routes_answer_everyone_and_show_no_audit(walk):
    app, _ = walk
    for route in routes_of(app.web):
        if route.rules == ["anyone"]:
            for user in (None, app.owner):
                reply = send(app.client_of(user), route)
                assert reply.status_code < 500, route
                assert not [word for word in HIDDEN if word in reply.text], route
