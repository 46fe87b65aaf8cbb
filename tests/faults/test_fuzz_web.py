"""No request gets a 500: not from Schemathesis, nor for odd values in forms and links.

An error that nothing handles is raised into the test. Model endpoints are left out, and the audit
has none, so that no request can make the server call an address.
"""

import json
import random
import re
from contextlib import suppress
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode

from tests.faults.crawling import HTMX, crawl, document_of
from tests.faults.history import live_through
from tests.faults.hostile import assert_inert_page, hostile
from tests.faults.oddities import ODD_TEXTS, trying, with_odd_value
from tests.faults.ordeal import assert_sound
from tests.support.fuzzing import SCALE

_PLACE = {"label": "unsure", "outputs": [[3, 1]], "count": 1}
_CHANGE = {"task": "words", "reason": "Why.", "kind": "text", "references": {"1": "x"}}
_WISHES = {"model": "m", "scope": "all", "cap": 99, "temperature": 0.5, "thinking": "off"}
# Bodies that are accepted as they stand. One odd value in these gets further than a random body.
BODIES = {
    "/guards": {"run_id": 3, "position": 1, "reason": "Why.", "count": 1},
    "/runs/2/rerun/plan": _WISHES,
    "/runs/2/rerun": _WISHES,
    "/review/labels": _PLACE,
    "/review/settlements": _PLACE | {"outputs": [[3, 5]]},
    "/review/comments?output=3-0": {"text": "See.", "passage": [0, 2]},
    "/review/assignments": {"person": "person", "run": 2},
    "/review/assignments/share": {"people": ["person"]},
    "/review/checks": {"size": 3, "seed": 2},
    "/contract-changes/check": _CHANGE | {"kind": "choice", "choices": {"x": "y", "z": "w"}},
    "/contract-changes": _CHANGE,
}
REAL = {
    **dict.fromkeys(("audit_id", "job_id", "rerun_id", "number", "position"), 1),
    "run_id": 3,
    "user_id": 2,
    "format": "csv",
    "kind": "md",
    "count": 1,
    "old": 2,
    "a": 2,
    "b": 3,
    "run": 3,
    "output": "3-2",
    "scorer": "",
}
# These would call an address, or take away the audit or the session that the rest need.
LEFT_OUT = re.compile("endpoints|oidc|signout|/(delete|leave|example)$|memberships")

schemathesis.serializer.alias("application/toml", "text/plain")
# Postgres refuses all that SQLite does, and more, so the quick run keeps to it.
pytestmark = pytest.mark.parametrize(
    "database", ["postgres", "sqlite"] if SCALE > 1 else ["postgres"], indirect=True
)


@pytest.fixture
def lived_in(app, offline):
    live_through(app, str)
    return app


def assert_still_whole(app):
    app.finish_jobs()
    for audit in app.get("/audits"):
        for job in app.get(f"/audits/{audit['id']}/jobs"):
            assert "unexpectedly" not in (job["error"] or "")
    assert_sound(app.workspace, 1)


def test_schemathesis_finds_no_fault_in_the_api(lived_in):
    schema, dice, statuses = lived_in.get("/openapi.json"), random.Random(0), set()
    # The session signs the requests. A made-up token would stop them all at the door.
    del schema["security"], schema["components"]["securitySchemes"]

    def fuzz(operation, mode):
        @settings(
            max_examples=3 * SCALE, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
        )
        @given(operation.as_strategy(generation_mode=mode))
        def ask(case):
            for name in case.path_parameters or ():
                if name == "audit_id" or (name in REAL and dice.random() < 0.8):
                    case.path_parameters[name] = REAL[name]
            for name in case.query or ():
                if name in REAL and dice.random() < 0.8:
                    case.query[name] = REAL[name]
            request = case.as_transport_kwargs(base_url=str(lived_in.client.base_url))
            sent = requests.Request(**request).prepare()
            with trying(request):
                reply = lived_in.client.request(
                    sent.method, sent.url, content=sent.body, headers=dict(sent.headers)
                )
                assert reply.status_code < 500, reply.text
                assert reply.is_success or reply.json()["error"]
            statuses.add(reply.status_code)

        ask()

    for found in schemathesis.openapi.from_dict(schema).get_all_operations():
        operation = found.ok()
        if LEFT_OUT.search(operation.path) or operation.label == "DELETE /api/v1/audits/{audit_id}":
            continue
        fuzz(operation, GenerationMode.POSITIVE)
        # Some operations take nothing that could be wrong.
        with suppress(Unsatisfiable):
            fuzz(operation, GenerationMode.NEGATIVE)
    assert statuses >= {200, 201, 400, 404}
    assert_still_whole(lived_in)


def test_one_odd_value_in_a_sound_body_is_used_or_refused(lived_in):
    dice = random.Random(0)
    for path, body in BODIES.items():
        for sent in (body, *(with_odd_value(dice, body) for _ in range(12 * SCALE))):
            with trying((path, sent)):
                reply = lived_in.client.post(f"/api/v1/audits/1{path}", content=json.dumps(sent))
                assert reply.is_success if sent is body else reply.status_code < 500, reply.text
    assert_still_whole(lived_in)


def encoded(fields):
    return urlencode(fields, errors="surrogatepass")


def test_odd_values_in_the_links_and_forms_of_pages_are_used_or_refused(lived_in):
    dice, client, pages = random.Random(0), lived_in.client, list(crawl(lived_in.client, ["/"]))
    requests = {}
    for page in pages:
        parts = urlsplit(page.address)
        for name, _ in (query := parse_qsl(parts.query)):
            key = "GET", re.sub(r"\d+", "", parts.path), name
            requests.setdefault(key, (parts.path, dict(query), page.partial))
        for form, inputs in page.document.forms if page.document else ():
            method = "POST" if "hx-post" in form else form.get("method", "get").upper()
            action = form.get("hx-post") or form.get("action") or form.get("hx-get") or parts.path
            fields = {given["name"]: given.get("value") or "1" for _, given in inputs}
            for name in fields:
                key = method, re.sub(r"\d+|\?.*", "", action), name
                requests.setdefault(key, (action, fields, "hx-post" in form))
    assert len(requests) > 100

    for (method, path, name), (action, fields, partial) in requests.items():
        for value in (
            () if LEFT_OUT.search(path) else (hostile(name), *dice.choices(ODD_TEXTS, k=SCALE))
        ):
            sent, headers = encoded(fields | {name: value}), HTMX if partial else {}
            with trying((method, action, sent)):
                if method == "GET":
                    reply = client.get(f"{action.partition('?')[0]}?{sent}", headers=headers)
                else:
                    headers = headers | {"content-type": "application/x-www-form-urlencoded"}
                    reply = client.post(action, content=sent, headers=headers)
                assert reply.status_code < 500, reply.text
                if document := document_of(reply):
                    assert_inert_page(document, action)
    assert_still_whole(lived_in)
