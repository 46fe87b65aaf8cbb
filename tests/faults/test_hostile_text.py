"""Hostile text in every field stays text wherever it is shown, and raw outputs stay as they are."""

import re
import socket
from urllib.parse import quote

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from retally.audits.workspace import Location, Workspace
from retally.cli import main
from retally.outputs import to_bytes
from tests.accounts.cast import PASSWORD
from tests.faults.crawling import Document, crawl
from tests.faults.history import live_through, raw_texts, send, typed
from tests.faults.hostile import (
    MARK,
    assert_inert_download,
    assert_inert_page,
    assert_inert_table,
    assert_inert_terminal,
    hostile,
)
from tests.faults.ordeal import assert_sound
from tests.records.cases import export_of
from tests.support.app import App
from tests.support.browser import visit
from tests.support.server import Server

# Each must turn up on some page, or the crawl has proved nothing about it.
FIELDS = (
    "audit alder acme quiz meta variant choi cot END q0 prompt0 optionA reasoning thought topic "
    "hard output cut finish error Time answer parser reference guess1 key other billing legal "
    "file person note why cue wrong guard comment ruling asked token endpoint"
)
ODD_PLACES = [
    *(f"/audits/1/runs/3/outputs/{position}" for position in range(6)),
    *(f"/audits/1/runs/4/outputs/{position}?count=1" for position in (8, 10)),
    "/audits/1/runs/1/outputs/1",
    "/audits/1/runs/5/outputs/1",
    "/audits/1/review/outputs/3/2",
    f"/audits/1/search?q={MARK}",
    "/audits/1/search?q=" + quote(hostile("output"), errors="surrogatepass"),
]


def downloads(app):
    """Every address of the API that has the audit's contents, in each of its formats."""
    known = {"audit_id": 1, "run_id": 3, "position": 2, "job_id": 1, "rerun_id": 1}
    for path, methods in app.get("/openapi.json")["paths"].items():
        if "get" in methods and not re.search("setup|/comments|/batch", path):
            kinds = ("csv", "md", "tex") if "{kind}" in path else ("csv", "jsonl")
            for address in sorted({path.format(**known, format=k, kind=k) for k in kinds}):
                yield address + ("?a=2&b=3" if "/pair" in path else f"?q={MARK}")


def name_what_the_server_has(app):
    token, note = {"label": typed(hostile("token"))}, {"note": typed(hostile("note"))}
    assert app.client.post("/account/password", data={"password": PASSWORD}).is_success
    assert app.client.post("/account/tokens", data=token).is_success
    assert app.client.post(
        "/audits/1/members/invitations", data=note | {"role": "viewer"}
    ).is_success
    port = app.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
    endpoint = {"provider": "ollama", "url": f"http://127.0.0.1:{port}"}
    send(app.client, "POST", "/endpoints", endpoint | {"name": hostile("endpoint")})


def test_it_stays_text_in_every_page_and_download_and_every_link_works(app, offline):
    history = live_through(app, hostile)
    name_what_the_server_has(app)
    shown, plots = set(), 0
    for seen in crawl(app.client, ["/", *ODD_PLACES, *downloads(app)]):
        where = f"{seen.address} from {seen.source}"
        assert seen.reply.status_code == 200, (where, seen.reply.text[-1500:])
        if seen.document:
            assert_inert_page(seen.document, where)
            assert "\0" not in seen.reply.content.decode(), where
            shown.update(re.findall(rf"=(\w+) {MARK}", seen.reply.text))
            plots += any(MARK in str(figure) for figure in seen.document.figures)
        else:
            assert_inert_download(seen.reply, where)
    assert [field for field in FIELDS.split() if field not in shown] == []
    assert plots

    raw = raw_texts(app, history.audit)
    assert not {to_bytes(text) for text in history.texts} - set(raw)
    copy = app.imported(("copy.retally.zip", export_of(app, history.audit)))
    assert raw_texts(app, copy) == raw
    for audit in (history.audit, copy):
        assert_sound(app.workspace, audit)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    with Workspace(Location(folder)) as workspace, App(workspace) as app:
        live_through(app, hostile)
    return folder


def test_it_stays_text_in_the_terminal(data, tmp_path, offline):
    def run(*arguments):
        done = CliRunner().invoke(main, list(map(str, arguments)), color=True)
        assert done.exit_code == 0, (arguments, done.output, done.exception)
        assert_inert_terminal(done.output)
        return done

    upload = max(data.glob("uploads/*/*"), key=lambda path: path.read_bytes().startswith(b"PK"))
    named = tmp_path / "\x1b[2J[b] \udcff.zip"
    named.write_bytes(upload.read_bytes())
    stored = ("--audit", 1, "--data", data)
    for arguments in (
        ("audit", named),
        ("audit", named, "--json"),
        ("verify", "--data", data),
        ("user", "list", "--data", data),
        ("rerun", *stored, 2, "--batch", tmp_path / "batch.jsonl", "--yes"),
    ):
        assert MARK in run(*arguments).output, arguments
    run("report", *stored, "--format", "csv", "-o", tmp_path / "matrix.csv")
    assert_inert_table((tmp_path / "matrix.csv").read_bytes(), "matrix.csv")


HOVER = """canvas => canvas.data.flatMap((trace, curveNumber) =>
    [trace.hovertext].flat().map((_, pointNumber) => {
        Plotly.Fx.unhover(canvas);
        Plotly.Fx.hover(canvas, [{curveNumber, pointNumber}]);
        return canvas.querySelector(".hoverlayer").outerHTML;
    }))"""


def plotted_labels(page):
    """The tooltips that hold the text, once none of the page has taken it for markup."""
    page.locator("details").evaluate_all("folds => folds.forEach(fold => (fold.open = true))")
    expect(page.locator(".plot:not([data-drawn]):visible, .htmx-request")).to_have_count(0)
    assert MARK in page.locator("body").inner_text(), page.url
    assert not page.locator(f'[{MARK}], a[*|href="/{MARK}"]').count(), page.url
    canvases = page.locator(".plot[data-drawn] .plot-canvas").all()
    tips = [tip for canvas in canvases for tip in canvas.evaluate(HOVER) if MARK in tip]
    assert not any(tag == "a" for tip in tips for tag, _ in Document(tip).tags), page.url
    return tips


def test_it_stays_text_in_a_browser(data, browser, tmp_path):
    pages = "", "/findings", "/runs/3", "/runs/3/outputs/2", "/pair?a=2&b=3", "/reruns/1"
    report, labels = tmp_path / "report.html", []
    with Server(data, None, "--no-jobs") as server, visit(browser, server) as page:
        for path in (*pages, "/review/outputs?run=3&at=3-2"):
            assert page.goto(f"/audits/1{path}").ok, path
            labels += plotted_labels(page)
        report.write_bytes(server.client.get("/audits/1/report.html").content)
    assert labels
    with browser.new_page() as page:
        page.goto(report.as_uri())
        assert plotted_labels(page)
