"""The risk-register study, against the figures that its authors published."""

import json

import pytest

from tests.support.server import retally


def test_the_study_is_recounted_as_published(corpus):
    study = corpus / "risk-register"
    expected = json.loads((study / "expected.json").read_text())
    options = "--spec", study / "retally.toml", "--rules", study / "rules.toml", "--json"
    done = retally("audit", study / "study.zip", *options)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    cells = {(cell["model"], cell["variant"]): cell for cell in result["cells"]}
    assert (result["outputs"], len(cells)) == (392, 9)
    for published in expected["cells"]:
        cell = cells[published["model"], published["variant"]]
        assert (cell["n"], cell["statuses"]) == (published["n"], published["statuses_after"])
        for ours, theirs in (("reported", "before"), ("recounted", "after")):
            assert cell[ours] == pytest.approx(published[theirs]["recall"], abs=0.001)
            for extra in ("precision", "category_agreement"):
                found = cell[f"{ours}_extras"].get(extra)
                assert found == pytest.approx(published[theirs][extra], abs=0.001)
    assert sum(cell["recovered"] for cell in cells.values()) == 39
    assert sum(cell["lost"] for cell in cells.values()) == 0
