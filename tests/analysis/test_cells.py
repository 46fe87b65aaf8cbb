import msgspec
import pytest
from scipy import stats

from retally.analysis import breakdown, cells_of, compare, kind_disproved
from retally.errors import InputError
from retally.outputs import Scorer, Verdict
from tests.analysis.casting import CUT, FREE, RIGHT, WRONG, Audit, audit_of, reply


def cell_of(*args, **about):
    [cell] = cells_of(audit_of(*args, **about).runs[0])
    return cell


def test_what_the_harness_did_not_save_is_none():
    cell = cell_of([{"text": "Some prose."}], FREE)
    unknown = (cell.reported, cell.recounted, cell.answered_only, cell.bounds, cell.unread)
    assert unknown == (None,) * 5
    assert (cell.recovered, cell.lost, cell.changed, cell.reported_interval) == (None,) * 4


def test_recovered_lost_and_changed_are_counted():
    rows = [reply("Answer: A", 0.0, ""), reply("I cannot tell.", 0.0, "C")]
    cell = cell_of([*rows, reply("Answer: A", 0.0, "B"), RIGHT])
    assert (cell.recovered, cell.lost, cell.changed, cell.unread) == (1, 1, 1, 1)
    assert (cell.reported, cell.recounted, cell.answered_only) == (0.25, 0.75, 1.0)


def test_without_a_recount_bounds_are_built_on_reported_scores_in_the_harness_unit():
    rows = [reply("Fine prose.", 8.0), reply("Fine prose.", 6.0), reply("", 1.0), reply("", 1.0)]
    cell = cell_of(rows, FREE, scorers=[Scorer(maximum=10.0)])
    assert (cell.reported, cell.recounted) == (4.0, None)
    assert (cell.answered_only, *cell.bounds) == pytest.approx((7.0, 4.0, 8.5))
    assert cell_of(rows, FREE, scorers=[Scorer(maximum=None)]).bounds is None


def test_a_recount_is_given_in_the_harness_unit():
    cell = cell_of([reply("Answer: A", 100.0), reply("", 0.0)], scorers=[Scorer(maximum=100.0)])
    assert (cell.reported, cell.recounted, cell.bounds) == (50.0, 50.0, (50.0, 100.0))


def test_log_likelihood_rows_keep_their_score_and_get_no_status():
    audit = audit_of([reply("", score, loglikelihood=True) for score in (1.0, 0.0)])
    [cell] = cells_of(audit.runs[0])
    assert (cell.reported, cell.recounted, cell.statuses) == (0.5, None, {})
    assert audit.findings() == {}
    assert "probabilities" in breakdown(audit.runs[0], "").verdict


def test_outputs_without_a_reference_leave_the_recount_openly():
    cell = cell_of([RIGHT, {**RIGHT, "reference": None}])
    assert (cell.recounted, cell.unscored) == (1.0, 1)


@pytest.mark.parametrize("k", [0, 7, 20])
def test_interval_of_right_or_wrong_scores_is_wilsons(k):
    expected = stats.binomtest(k, 20).proportion_ci(method="wilson")
    assert cell_of([RIGHT] * k + [WRONG] * (20 - k)).recounted_interval == pytest.approx(expected)


def test_repeating_the_same_replies_does_not_narrow_the_interval():
    rows = [RIGHT] * 20 + [WRONG] * 20
    repeated = [
        {**row, "item": str(at), "repeat": r} for at, row in enumerate(rows) for r in range(9)
    ]
    once, often = cell_of(rows).recounted_interval, cell_of(repeated).recounted_interval
    assert often[0] <= once[0] < once[1] <= often[1] < once[1] + 0.02


def test_a_kind_is_disproved_past_a_tenth_of_the_credited_answers():
    credited = reply("Answer: B", 1.0)
    assert not kind_disproved(audit_of([RIGHT] * 18 + [credited] * 2).runs)
    assert kind_disproved(audit_of([RIGHT] * 17 + [credited] * 3).runs)
    assert not kind_disproved(audit_of([WRONG] * 5).runs)


def test_a_second_scorer_that_measures_something_else_disproves_no_kind():
    rows = [
        {**row, "verdicts": {"acc": row["verdicts"][""], "polite": Verdict(1.0)}}
        for row in (RIGHT, WRONG)
    ]
    assert not kind_disproved(audit_of(rows, scorers=[Scorer("acc"), Scorer("polite")]).runs)


def test_comparison_pairs_by_item_and_lists_those_that_differ():
    audit = Audit()
    a = audit.add([RIGHT] * 12 + [WRONG] * 9)
    rows = [WRONG] * 9 + [RIGHT] * 4 + [WRONG] * 7
    b = audit.add([{**row, "item": f"q{at}"} for at, row in enumerate(rows)][::-1])
    found = compare(a, "", b, "")
    assert (found.shared, found.only_a, found.only_b) == (20, 1, 0)
    assert (found.a_better, found.b_better, found.difference) == (9, 1, pytest.approx(0.4))
    assert found.p_value == pytest.approx(stats.binomtest(1, 10).pvalue)
    pairs = sorted((item.position_a, item.position_b) for item in found.items)
    assert pairs == [(at, 19 - at) for at in [*range(9), 12]]


def test_comparison_of_graded_scores_is_the_paired_t_test():
    left, right = [0.1, 0.5, 0.9, 0.4, 0.8], [0.2, 0.1, 0.3, 0.4, 0.5]
    audit = Audit()
    a, b = (audit.add([reply("Prose.", x) for x in scores], FREE) for scores in (left, right))
    found, expected = compare(a, "", b, ""), stats.ttest_rel(left, right)
    assert (found.basis, found.p_value) == ("reported", pytest.approx(expected.pvalue))
    assert found.interval == pytest.approx(expected.confidence_interval())


def test_cells_without_shared_items_or_units_are_not_compared():
    audit = Audit()
    a, b = audit.add([RIGHT]), audit.add([{**CUT, "item": "other"}])
    assert compare(a, "", b, "").difference is None
    with pytest.raises(InputError, match="same unit"):
        compare(a, "", audit.add([RIGHT], scorers=[Scorer(maximum=10.0)]), "")


def test_results_are_plain_python_values():
    audit = audit_of([{**row, "slices": {"s": "x"}} for row in [RIGHT, WRONG, CUT] * 4])
    [counted] = audit.runs
    results = [cells_of(counted), breakdown(counted, ""), audit.diagnose()]
    assert b"NaN" not in msgspec.msgpack.encode([*results, compare(counted, "", counted, "")])
    assert msgspec.json.decode(msgspec.json.encode(results[1]), type=type(results[1])) == results[1]
