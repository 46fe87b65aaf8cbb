"""A real Chromium, found on the PATH or through RETALLY_CHROMIUM."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.needs import missing

_NAMES = ("chromium", "chromium-browser", "google-chrome")


@contextmanager
def chromium():
    path = os.environ.get("RETALLY_CHROMIUM") or next(filter(None, map(shutil.which, _NAMES)), None)
    if not path:
        missing("Chromium is not installed")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        arguments = ["--disable-gpu", "--disable-quic"]
        with playwright.chromium.launch(executable_path=path, args=arguments) as browser:
            yield browser


@contextmanager
def visit(browser, server, *, signed_in=True, **options):
    """A page in a fresh profile. Any script error, blocked resource or outside request fails."""
    options.setdefault("viewport", {"width": 1280, "height": 800})
    faults = []
    with browser.new_context(base_url=server.url, **options) as context:
        if signed_in:
            cookies = server.client.cookies.items()
            context.add_cookies([{"name": k, "value": v, "url": server.url} for k, v in cookies])
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on(
            "console", lambda note: "Content Security" in note.text and faults.append(note.text)
        )
        own = (server.url, "data:", "blob:")
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        yield page
    assert not faults
