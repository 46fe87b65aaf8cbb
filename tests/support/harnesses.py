"""The environment that holds the real harnesses (see tests/harness-requirements.txt)."""

from tests.support.needs import ROOT, missing


def harness_python():
    python = ROOT / ".tools" / "harnesses" / "bin" / "python"
    if not python.exists():
        missing("the harnesses are not installed: see tests/harness-requirements.txt")
    return python
