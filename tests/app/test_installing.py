import os
import site
import subprocess
import sys
import venv

import pytest

from tests.support.needs import ROOT, missing
from tests.support.server import Server


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def wheel(folder):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def repository(_):
    if not (ROOT / ".git").exists():
        missing("The checkout is not a git repository")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, repository])
def test_an_installed_retally_serves_the_example_from_outside_the_checkout(source, tmp_path):
    home = tmp_path / "environment"
    venv.create(home)
    python = home / "bin" / "python"
    # The dependencies are borrowed. This does not run the .pth file that points at the checkout.
    packages = next(home.glob("lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(os.linesep.join(site.getsitepackages()))
    options = "--no-deps", "--no-build-isolation", "--no-index", "--ignore-installed"
    run(python, "-m", "pip", "install", *options, source(tmp_path / "dist"))
    check = f"import retally.bundled as b; assert b.ROOT.is_relative_to({str(home.resolve())!r})"
    run(python, "-c", check)

    with Server(tmp_path / "data", program=[home / "bin" / "retally"], cwd=tmp_path) as server:
        audit = server.client.post("/api/v1/example").json()["id"]
        assert server.finished(audit)["findings"][0]["severity"] == "high"
        assert 'class="tile' in server.client.get(f"/audits/{audit}").text
        for name in ("retally.css", "vendor/htmx/htmx.min.js", "vendor/htmx/LICENSE"):
            assert server.client.get(f"/static/{name}").status_code == 200
