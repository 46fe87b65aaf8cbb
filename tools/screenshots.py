"""Takes the manual's pictures from the example audit. Run it as `python -m tools.screenshots`."""

import tempfile
from pathlib import Path

from tests.support.browser import chromium, visit
from tests.support.server import Server, until

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"


def main() -> None:
    with tempfile.TemporaryDirectory() as data, Server(data) as server, chromium() as browser:
        audit = server.client.post("/api/v1/example").json()["id"]
        until(lambda: len(server.client.get(f"/api/v1/audits/{audit}/counts").json()) == 2)
        with visit(browser, server, viewport={"width": 1440, "height": 900}) as page:
            page.goto(f"/audits/{audit}", wait_until="networkidle")
            page.screenshot(path=IMAGES / "matrix.png")
            page.locator(".tile.is-high").first.click()
            page.get_by_role("row").filter(has_text="is not allowed").first.click()
            page.set_viewport_size({"width": 1440, "height": 680})
            page.wait_for_load_state("networkidle")
            page.screenshot(path=IMAGES / "output.png")


if __name__ == "__main__":
    main()
