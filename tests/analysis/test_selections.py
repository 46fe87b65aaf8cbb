"""Filters, groups and plot marks: each selects just the outputs that it counts."""

import json

import numpy as np
import pytest

from retally.analysis import (
    MARKS,
    Selection,
    breakdown,
    cells_of,
    chips,
    group_leftovers,
    leftovers,
    length_plot,
    lower_caps,
    score_marks,
    select,
    slice_bars,
)
from retally.contracts import Contract
from retally.errors import InputError
from tests.analysis.casting import CUT, RIGHT, WRONG, audit_of, reply

SILENT = reply("Metals are interesting.", 0.0, "", finish_reason="stop")


@pytest.fixture(scope="module")
def counted():
    rows = [
        {
            "output_tokens": 3 * at,
            **row,
            "max_tokens": 64,
            "reasoning_tokens": at,
            "slices": {"half": "early" if at < 10 else "late"},
        }
        for at, row in enumerate([RIGHT, RIGHT, WRONG, CUT, SILENT] * 4)
    ]
    return audit_of(rows).runs[0]


def picked(counted, **filters):
    return select(counted, "", Selection(**filters)).tolist()


def test_filters_combine(counted):
    assert picked(counted, status=("truncated", "no_answer"), slice=("half=early",)) == [3, 4, 8, 9]
    assert picked(counted, mark=("unread", "cut"), positions=(3, 4, 99, -1)) == [3]
    assert picked(counted, min_length=3, max_length=6) == [1, 2]
    assert picked(counted, slice=("half=none",)) == picked(counted, group="none") == []


def test_not_answered_is_not_the_same_as_wrong(counted):
    assert picked(counted, mark=("wrong",)) == [2, 7, 12, 17]


@pytest.mark.parametrize("mark", MARKS)
def test_a_mark_picks_nothing_in_an_empty_run(mark):
    assert picked(audit_of([]).runs[0], mark=(mark,)) == []


@pytest.mark.parametrize(
    "filters",
    [
        {"mark": ("nope",)},
        {"status": ("nope",)},
        {"slice": ("nope",)},
        {"versus": "nope"},
        {"part": "nope", "min_length": 1},
    ],
)
def test_an_unknown_filter_is_named(counted, filters):
    with pytest.raises(InputError, match="nope"):
        picked(counted, **filters)


def test_each_chip_removes_its_own_filter(counted):
    group = breakdown(counted, "").groups[0]
    assert chips(counted, Selection(mark=("lost",), group=group.key, min_length=5)) == [
        ("lost", Selection(group=group.key, min_length=5)),
        (group.label, Selection(mark=("lost",), min_length=5)),
        ("at least 5 tokens", Selection(mark=("lost",), group=group.key)),
    ]


def test_every_plot_mark_and_group_selects_its_own_count(counted):
    plot = length_plot(counted)
    bars = slice_bars(counted, "half")
    marks = [
        *bars,
        *plot.whole,
        *plot.parts,
        *lower_caps(counted, ""),
        *breakdown(counted, "").groups,
    ]
    assert [len(select(counted, "", mark.selection)) for mark in marks] == [m.n for m in marks]
    assert [sum(bar.n for bar in each) for each in (bars, plot.whole, plot.parts)] == [20, 20, 40]
    sizes = [len(select(counted, "", m.selection)) for m in score_marks(cells_of(counted)[0])]
    assert sizes == [20, 20, 12, 4]


def test_lower_caps_cost_the_longer_answers_and_stop_at_the_real_cap(counted):
    points = lower_caps(counted, "")
    assert (points[-1].cap, points[-1].score) == (64, 0.4)
    right = [3 * at for at in range(20) if at % 5 < 2]
    expected = [sum(length <= point.cap for length in right) / 20 for point in points]
    assert [point.score for point in points] == pytest.approx(expected)


def test_failures_group_by_cause_with_the_same_key_in_every_run():
    contract = Contract(kind="json", schema={"properties": {"colour": {"enum": ["red"]}}})
    rows = [reply(json.dumps({"colour": colour})) for colour in ("teal", "pink", "pink", "red")]
    groups = breakdown(audit_of(rows, contract).runs[0], "").groups
    assert [(group.n, group.examples) for group in groups] == [(2, (1, 2)), (1, (0,))]
    assert "pink" in groups[0].label
    assert breakdown(audit_of(rows[:1], contract).runs[0], "").groups[0].key == groups[1].key


def test_errors_that_differ_only_in_their_request_id_are_one_group():
    rows = [reply("", error=f"HTTP 500 for req_0a1b2c3d4e5f{at}") for at in range(3)]
    [group] = breakdown(audit_of(rows).runs[0], "").groups
    assert (group.n, group.label) == (3, "HTTP 500 for req_…")


def test_leftovers_group_by_their_endings(counted):
    positions = leftovers(counted.tally)
    assert positions == [4, 9, 14, 19]
    vectors = np.array([[1, 0, 0], [0, 1, 0], [0.9, 0.1, 0], [2, 0, 0.3]])
    [group] = group_leftovers(positions, ["one", "two", "three", "four"], vectors)
    assert (group.label, select(counted, "", group.selection).tolist()) == (
        "ends like “one”",
        [4, 14, 19],
    )
