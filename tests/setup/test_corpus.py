"""Every real archive, from the drop zone and the command line to its first output."""

import json
import re

from click.testing import CliRunner
from playwright.sync_api import expect

from retally.cli import main
from tests.support.expected_cells import assert_expected_cells, expected_outputs


def archives(corpus):
    found = sorted((corpus / "harness-logs").glob("*.zip"))
    assert len(found) == 36
    return found


def check(archive, result):
    assert result["outputs"] == expected_outputs(archive.stem), archive.stem
    assert_expected_cells(archive.stem, result["cells"])


def test_every_archive_is_audited_by_command_with_no_spec(corpus):
    for archive in archives(corpus):
        done = CliRunner().invoke(main, ["audit", str(archive), "--json"], catch_exceptions=False)
        assert done.exit_code == 0, (archive.stem, done.stderr)
        check(archive, json.loads(done.stdout))


def test_every_archive_imports_in_a_browser_and_its_pages_open(corpus, page, server):
    dropped = []
    for archive in archives(corpus):
        page.goto("/")
        page.get_by_label("Choose files").set_input_files(archive)
        page.wait_for_url(re.compile(r"/audits/\d+"), wait_until="commit")
        dropped.append((archive, int(re.search(r"/audits/(\d+)", page.url)[1])))
    for archive, audit in dropped:
        check(archive, server.finished(audit))
        job = f"/audits/{audit}/jobs/{server.job(audit)['id']}"
        page.goto(job)
        assert page.url.endswith(f"/audits/{audit}"), archive.stem
        cell = page.locator("a.tile").first.get_attribute("href")
        assert page.goto(cell).ok, archive.stem
        output = page.locator("#outputs a[href*='/outputs/']").first.get_attribute("href")
        assert page.goto(output).ok, archive.stem
        expect(page.locator("#output"), archive.stem).to_be_visible()
        for address in (f"/audits/{audit}/uploads", f"{job}/setup"):
            assert server.client.get(address).status_code == 200, (archive.stem, address)
    assert "Traceback" not in server.log
