"""What a test needs from outside the checkout. A missing thing skips the test, but fails in CI."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def corpus_folder():
    folder = os.environ.get("RETALLY_CORPUS")
    if not folder or not Path(folder).is_dir():
        missing("RETALLY_CORPUS does not name the corpus folder")
    return Path(folder)
