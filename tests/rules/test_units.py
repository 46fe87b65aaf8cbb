import pytest

from retally.audits.counts import find_count
from retally.audits.matrix import change_of
from tests.support.studies import jsonl, quiz_rows

pytestmark = pytest.mark.parametrize("database", [None])


def scored(app, right, wrong):
    rows = quiz_rows(4, output="Answer: A", harness_answer="A")
    marks = [right, wrong, wrong, wrong]
    return app.imported(
        jsonl(row | {"harness_score": mark} for row, mark in zip(rows, marks, strict=True))
    )


def test_scores_of_0_and_100_are_recounted_in_percent(app):
    (cell,) = find_count(app.access(scored(app, 100, 0))).cells
    assert (cell.reported, cell.recounted, change_of(cell)) == (25, 25, 0)


def test_no_change_is_shown_from_scores_in_an_unknown_unit(app):
    audit = scored(app, 1, -1)
    (cell,) = find_count(app.access(audit)).cells
    assert (cell.reported, cell.recounted, change_of(cell)) == (-0.5, 0.25, None)
    assert app.get(f"/audits/{audit}/compare", old="reported")["moves"]["rose"] is None
