import pytest

from retally.audits import figures, matrix
from retally.audits.counts import find_count
from tests.support.studies import jsonl, quiz_rows


@pytest.fixture
def database():
    """The layout is the same on either."""


def count_of(app, *runs):
    return find_count(app.access(app.imported(jsonl(row for run in runs for row in run))))


def test_the_grid_spreads_over_what_varies_and_sorts_sizes_by_number(app):
    runs = [
        quiz_rows(4, model, variant=v) for model in ("m-70b", "m-7b") for v in ("long", "short")
    ]
    grid = matrix.lay_out(count_of(app, *runs).cells)
    assert [row.name for row in grid.rows] == ["m-7b", "m-70b"]
    assert [column.name for column in grid.columns] == ["long", "short"]


@pytest.mark.parametrize("rows", ["model", "task", "variant"])
@pytest.mark.parametrize("columns", ["model", "task", "variant"])
def test_every_choice_of_axes_gives_each_cell_a_place_of_its_own(app, rows, columns):
    runs = [quiz_rows(2, m, task=t, variant=v) for m in "ab" for t in "cd" for v in "ef"]
    grid = matrix.lay_out(count_of(app, *runs).cells, rows, columns)
    assert [len(cells) for cells in grid.places.values()] == [1] * 8


def test_cells_at_either_end_or_with_many_unread_outputs_are_flagged(app):
    count = count_of(
        app,
        quiz_rows(40, "healthy"),
        quiz_rows(3, "perfect", reference="A", output="A", harness_answer="A", harness_score=1),
        quiz_rows(3, "zero", reference="B", output="A", harness_answer="A", harness_score=0),
        quiz_rows(30, "mute"),
        quiz_rows(
            10, "mute", repeat=1, output="Hard to say.", harness_answer=None, harness_score=0
        ),
    )
    flagged = {cell.model for cell in count.cells if matrix.flag_of(count, cell)}
    assert flagged == {"perfect", "zero", "mute"}


def test_a_large_grid_is_shown_fifty_rows_at_a_time(app):
    count = count_of(app, *(quiz_rows(1, f"model-{number}") for number in range(1, 61)))
    first = app.client.get(f"/audits/{count.audit_id}").text
    second = app.client.get(f"/audits/{count.audit_id}?first_row=50").text
    assert (first.count('<a class="tile'), second.count('<a class="tile')) == (50, 10)
    assert "first_row=50" in first


@pytest.mark.parametrize(
    ("share", "shown"), [(0, "0%"), (0.001, "<1%"), (0.999, ">99%"), (1, "100%")]
)
def test_only_none_is_zero_percent_and_only_all_a_hundred(share, shown):
    assert figures.percent(share) == shown
