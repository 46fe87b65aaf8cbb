"""Copies pinned npm releases, unmodified and with their licences, into static/vendor."""

import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

VENDOR = Path(__file__).resolve().parents[1] / "static" / "vendor"

RELEASES = {
    "htmx": ("htmx.org@4.0.2", "dist/htmx.min.js"),
    "plotly": ("plotly.js-cartesian-dist-min@4.1.1", "plotly-cartesian.min.js"),
    "inter": ("@fontsource-variable/inter@6.0.1", "files/inter-latin-wght-normal.woff2"),
    "jetbrains-mono": (
        "@fontsource-variable/jetbrains-mono@5.3.1",
        "files/jetbrains-mono-latin-wght-normal.woff2",
    ),
}


def fetch(folder: Path, release: str, wanted: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["npm", "pack", "--silent", release], cwd=scratch, check=True)
        with tarfile.open(next(Path(scratch).glob("*.tgz"))) as archive:
            licence = next(name for name in archive.getnames() if "/LICENSE" in name.upper())
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            for name in (f"package/{wanted}", licence):
                stream = archive.extractfile(name)
                assert stream is not None
                (folder / Path(name).name).write_bytes(stream.read())
    (folder / "RELEASE").write_text(release + "\n")


if __name__ == "__main__":
    for name, (release, wanted) in RELEASES.items():
        fetch(VENDOR / name, release, wanted)
