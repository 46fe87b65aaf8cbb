import csv
import io
import re
from html import unescape

import pytest
from markdown_it import MarkdownIt
from plotly.graph_objects import Figure

from retally.audits import amendments
from retally.audits.counts import find_count
from retally.audits.reports.contents import report_of
from retally.audits.verifying import verify
from retally.reading import RuleSet
from retally.web.reporting import report_file
from tests.records.cases import STRICT, amended, export_of, half_cut, quiz, rerun, storied
from tests.support.server import retally
from tests.support.studies import FILL_TICKET, jsonl, quiz_rows, triage

HOSTILE = "=1+1 </script><img src=x onerror=alert(1)> a|b *c* [d](e) \\input{f} $_%&#^~ \0\ud800"


@pytest.fixture(scope="module")
def story(on_sqlite):
    return on_sqlite.access(storied(on_sqlite))


def words(html, section=None):
    """The text that a reader sees."""
    html = html if isinstance(html, str) else html.decode()
    if section:
        html = re.search(rf'<section[^>]* id="{section}".*?</section>', html, re.DOTALL)[0]
    html = re.sub(r"<(script|style).*?</\1>", "", html, flags=re.DOTALL)
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", html)).split())


def table(app, audit, kind, **parameters):
    reply = app.client.get(f"/audits/{audit}/matrix.{kind}", params=parameters)
    assert reply.status_code == 200, reply.text
    assert reply.content == app.client.get(f"/api/v1{reply.url.raw_path.decode()}").content
    text = reply.content.decode("utf-8-sig")
    return list(csv.reader(io.StringIO(text))) if kind == "csv" else text


def test_the_report_keeps_withdrawn_amendments_and_marks_changed_contracts(on_sqlite, story):
    html = on_sqlite.client.get(f"/api/v1/audits/{story.audit.id}/report").text
    ledger = words(html, "ledger")
    assert re.search(r"4 Amendment by owner, [^.]* withdrawn by entry 5 .* Try it strictly", ledger)
    assert re.search(r"3 Amendment [^.]* withdrawn by entry 4, restored by entry 5", ledger)
    assert re.search(r"6 Contract change by owner, [^.]* widens the contract", ledger)
    assert "birch not run 0.000 † (contract changed)" in words(html, "reported")
    recounted = words(html, "recounted")
    assert "0.600 † (contract changed)" in recounted
    assert re.search(r"alder [\d.]+ not run", recounted)
    assert "Ledger entry 6 widened what counts as valid." in recounted
    for section in ("findings", "plots", "cells", "tasks"):
        assert "†" in words(html, section)
    assert "harness fault 2" in words(html, "review")
    assert f"--expect {verify(on_sqlite.workspace, story.audit).ledger_head}" in words(html)
    assert words(on_sqlite.client.get(f"/audits/{story.audit.id}/report").text, "ledger") == ledger


def test_the_methods_tell_what_was_done(story):
    methods = report_of(story).methods
    for claim in (
        "We audited 18 saved outputs from 2 runs (2 models, 2 tasks)",
        "standard format rules and 1 further rule",
        "where the key “ticket” is missing, fill it from the output's item.",
        "3 amendments to the rules were made after the first scores were available",
        "Of these, 2 were later withdrawn in whole or in part, and 1 of those restored.",
        "1 change was made to the contract (schema, references, metric or threshold) of “triage”",
        "Ledger entry 6 widened",
        "10 outputs were recovered (a valid answer where it had none), 0 lost",
    ):
        assert claim in methods


def test_an_earlier_count_claims_nothing_that_came_later(story):
    report = report_of(story, 2)
    assert "10 gave no valid answer (10 invalid)" in report.methods
    assert "4 later changes of rules or contracts are on record but not applied" in report.methods
    assert not re.search("amendment|further rule|widened", report.methods)
    html = report_file(report)
    assert "This is not the latest count." in words(html)
    assert words(html, "ledger").count("after this count") == 4
    assert "†" not in words(html)


def test_an_amendment_that_is_not_counted_yet_is_listed_as_such(on_sqlite):
    access = on_sqlite.access(amended(on_sqlite))
    amendments.register(access, RuleSet.from_toml(STRICT))
    report = report_of(access)
    on_sqlite.finish_jobs()
    assert "has not been counted yet" in words(report_file(report))
    assert "withdrawn" not in report.methods


def test_the_methods_claim_no_recount_where_there_is_none(on_sqlite):
    rows = [{"output": "A poem.", "harness_score": 1}, {"output": "", "harness_score": 0}]
    report = report_of(on_sqlite.access(on_sqlite.imported(jsonl(rows))))
    assert "from 1 run with Retally" in report.methods
    assert "diagnosed but not recounted" in report.methods
    assert not re.search("denominator|is right if|own extraction", report.methods)
    assert "A dash stands for" in words(report_file(report), "recounted")


def test_reruns_are_labelled_as_another_protocol(on_sqlite):
    audit = on_sqlite.imported(half_cut())
    for scope in ("all", "unanswered"):
        on_sqlite.upload(rerun(on_sqlite, audit, scope), audit=audit)
    report = report_of(on_sqlite.access(audit))
    assert "1 run was made by asking a model again under another protocol" in report.methods
    assert "1 run combines original outputs with re-run ones" in report.methods
    html = report_file(report)
    for section in ("recounted", "cells"):
        assert "0.250 § (another protocol)" in words(html, section)
        assert "¶ (mixed protocols)" in words(html, section)
    assert words(html, "ledger").count("Re-run by owner") == 2
    assert r"0.250$^{\S" in table(on_sqlite, audit, "tex", show="recounted")


def test_cut_off_outputs_bring_their_lengths_and_slices(on_sqlite):
    (exhibit,) = report_of(on_sqlite.access(on_sqlite.imported(half_cut()))).exhibits
    assert [plot.title for plot in exhibit.plots] == ["Length of the outputs", "Outputs by topic"]
    for figure in (exhibit.scores, *(plot.figure for plot in exhibit.plots)):
        assert Figure(figure).data


def test_the_tables_follow_the_matrix_page_and_keep_the_marks(on_sqlite, story):
    audit = story.audit.id
    assert table(on_sqlite, audit, "csv", show="change", rows="task", q="birch") == [
        ["Task (change)", "birch", "birch: notes"],
        ["triage", "0.6", "contract changed; in doubt"],
    ]
    assert table(on_sqlite, audit, "csv", show="recounted", count=2, q="birch")[1][1] == "0.0"
    assert "| birch |  | 0.600 †! |" in table(on_sqlite, audit, "md")
    latex = table(on_sqlite, audit, "tex", show="answered")
    assert r"birch &  & 100\%$^{\dagger!}$ \\" in latex
    assert "Ledger entry 6 widened what counts as valid." in latex
    assert table(on_sqlite, audit, "csv", q="nobody") == [["Model (recounted)"]]


def test_runs_that_share_a_place_are_not_pooled(on_sqlite):
    audit = on_sqlite.imported(*(jsonl(quiz_rows(seed=n), f"try{n}.jsonl") for n in (1, 2)))
    cells = find_count(on_sqlite.access(audit)).cells
    assert table(on_sqlite, audit, "csv")[1:] == [
        ["alder", str(cell.reported), f"run {cell.run}"] for cell in cells
    ]


def test_users_text_stays_text_in_every_table(on_sqlite):
    audit = on_sqlite.imported(jsonl(quiz_rows(model=HOSTILE, task="[x]\nnext--line")))
    assert table(on_sqlite, audit, "csv")[1][0].startswith("'=1+1 ")

    html = MarkdownIt().enable("table").render(table(on_sqlite, audit, "md"))
    name, _ = re.findall(r"<td[^>]*>(.*?)</td>", html)
    assert "<" not in name
    assert unescape(name) == HOSTILE.replace("\0\ud800", r"\x00\ud800")

    header, _, row = table(on_sqlite, audit, "tex").splitlines()[6:9]
    assert header == r"Model & {[}x{]} next-{}-line \\"
    assert r"\textbackslash{}input\{f\} \$\_\%\&\#\textasciicircum{}\textasciitilde{}" in row


def test_the_file_draws_offline_prints_and_keeps_text_as_text(on_sqlite, browser, tmp_path):
    cut = {"output": HOSTILE, "finish_reason": "length", "topic": HOSTILE}
    rows = [
        row | (cut if n % 2 else {"topic": "easy"})
        for n, row in enumerate(quiz_rows(60, model=HOSTILE, task=HOSTILE, variant=HOSTILE))
    ]
    access = on_sqlite.access(on_sqlite.imported(jsonl(rows), name=HOSTILE[:60]))
    rules = {"reason": HOSTILE, "rule": [{"type": "answer-cue", "cue": HOSTILE[:60]}]}
    amendments.register(access, RuleSet.from_dict(rules))
    on_sqlite.finish_jobs()
    file = tmp_path / "report.html"
    file.write_bytes(on_sqlite.client.get(f"/api/v1/audits/{access.audit.id}/report").content)

    events = []
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, events.append)
        page.on("request", lambda sent: sent.url.startswith("data:") or events.append(sent.url))
        page.goto(file.as_uri())
        page.locator(".plot[data-drawn]").nth(2).wait_for()
        assert page.locator("h1").text_content() == HOSTILE[:60].strip()
        assert page.locator("img, a[href], iframe").count() == 0
        assert page.pdf(format="A4").startswith(b"%PDF")
        page.emulate_media(media="print")
        # The width of A4 within the margins.
        page.set_viewport_size({"width": 680, "height": 1000})
        assert page.evaluate("document.documentElement.scrollWidth") == 680
    assert events == [file.as_uri()]


def test_an_audit_with_no_count_has_an_empty_tab_and_no_file(on_sqlite):
    audit = on_sqlite.upload(quiz(), finish=False)["id"]
    assert "nothing to report yet" in on_sqlite.client.get(f"/audits/{audit}/report").text
    for path in ("report", "export", "matrix.csv"):
        assert on_sqlite.client.get(f"/api/v1/audits/{audit}/{path}").status_code == 404
    on_sqlite.finish_jobs()


def test_the_command_reports_on_run_files_and_marks_their_rules(tmp_path):
    (tmp_path / "triage").mkdir()
    for name, content in [*triage(), ("rules.toml", FILL_TICKET)]:
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    done = retally("report", "triage", "--rules", "rules.toml", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    html = (tmp_path / "triage-report.html").read_bytes()
    assert "0.600 ‡ (unregistered rules)" in words(html, "recounted")
    assert "‡" not in words(html, "reported")
    assert "were not registered beforehand" in words(html, "methods")
    assert not re.search("retally verify|Ledger head", words(html))


def test_the_command_gives_the_same_for_a_stored_audit_and_its_export(on_sqlite, story, tmp_path):
    (tmp_path / "story.zip").write_bytes(export_of(on_sqlite, story.audit.id))
    stored = ("--audit", story.audit.id, "--data", on_sqlite.workspace.data)
    retally("report", *stored, "--show", "change", "-o", tmp_path / "matrix.tex")
    assert (tmp_path / "matrix.tex").read_text() == table(
        on_sqlite, story.audit.id, "tex", show="change"
    )
    html = retally("report", tmp_path / "story.zip", "-o", "-").stdout
    assert words(html, "methods") == f"Methods {report_of(story).methods}"
