"""axe-core on every screen, light and dark. The screens are found by following links."""

import html
import re
from urllib.parse import urlsplit

import pytest
from fastapi.routing import iter_route_contexts

from retally.audits.local import scratch_workspace
from retally.web.app import create_app
from tests.support.app import SITE
from tests.support.browser import visit
from tests.support.needs import ROOT, missing
from tests.support.server import retally, until
from tests.support.studies import FILL_TICKET, jsonl, triage

AXE = ROOT / ".tools" / "axe" / "axe.min.js"
SERIOUS = """async () => (await axe.run({resultTypes: ["violations"]})).violations
    .filter((found) => ["serious", "critical"].includes(found.impact))
    .map((found) => [found.id, ...found.nodes.slice(0, 3).map((at) => at.html.slice(0, 160))])"""


def page_routes():
    with scratch_workspace() as workspace:
        routes = iter_route_contexts(create_app(workspace, SITE).routes)
        return [r for r in routes if "GET" in (r.methods or ()) and not r.path.startswith("/api/")]


def crawl(server, *starts):
    """One address for each route that gives a whole page."""
    routes, tried, screens, waiting = page_routes(), set(), {}, list(starts)
    for address in waiting:
        route = next((r.path for r in routes if r.path_regex.match(urlsplit(address).path)), None)
        if route is None or route in tried:
            continue
        tried.add(route)
        reply = server.client.get(address, follow_redirects=True)
        assert reply.status_code == 200, address
        if (
            reply.text.lstrip().startswith("<!doctype")
            and "content-disposition" not in reply.headers
        ):
            screens[route] = address
            waiting += map(html.unescape, re.findall(r'<a [^>]*?href="(/[^"#]*)', reply.text))
    return screens


def settled(server, audit):
    jobs = f"/api/v1/audits/{audit}/jobs"
    until(lambda: all(j["state"] in ("done", "failed") for j in server.client.get(jobs).json()))
    return audit


@pytest.fixture(scope="module")
def screens(server):
    example = settled(server, server.client.post("/api/v1/example").json()["id"])
    amended = settled(server, server.upload(*triage()))
    server.client.post(f"/api/v1/audits/{amended}/amendments", content=FILL_TICKET)
    unclear = settled(server, server.upload(jsonl([{"question": "Why?", "answer": "So."}] * 3)))
    settled(server, amended)
    job = server.job(unclear)["id"]
    found = crawl(server, f"/audits/{example}", f"/audits/{unclear}/jobs/{job}/setup", "/")
    others = [f"/audits/{unclear}", f"/audits/{amended}/compare", f"/audits/{amended}/rules/ledger"]
    others += [f"/audits/{example}/search?q=answer", f"/audits/{example}/nowhere"]
    return found, others


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_no_screen_has_a_serious_violation(browser, server, screens, scheme):
    if not AXE.exists():
        missing("axe-core is not in .tools/axe")
    found, others = screens
    assert len(found) >= 25
    invitation = retally("user", "invite", "--data", server.data).stdout
    public = ["/signin", re.search(r"/join/\S+", invitation)[0]]
    violations = {}
    for signed_in, addresses in ((True, [*found.values(), *others]), (False, public)):
        with visit(browser, server, signed_in=signed_in, color_scheme=scheme) as page:
            for address in addresses:
                page.goto(address, wait_until="networkidle")
                page.evaluate(AXE.read_text(encoding="utf-8"))
                violations[address] = page.evaluate(SERIOUS)
    assert {address: found for address, found in violations.items() if found} == {}
