import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retally.analysis import FINDING_KINDS, breakdown, cells_of, length_plot, lower_caps
from retally.outputs import Scorer, Verdict
from tests.analysis.casting import CHOICE, CUT, CUT_TEXT, FREE, RIGHT, WRONG, Audit, audit_of, reply

HEALTHY = [RIGHT] * 24 + [WRONG] * 6
MISSED = reply("The answer is **A**.", 0.0, "")
FAILED = reply("", 0.0, error="HTTP 529: overloaded")
FAULTS = {
    "unread": ("missed-answers", MISSED),
    "marked wrong": ("missed-answers", reply("Answer: A", 0.0, "A")),
    "another answer": ("misread-answers", reply("Not B.\nAnswer: A", 0.0, "B")),
    "guess": (
        "unearned-credit",
        {**reply("Hard to say."), "verdicts": {"": Verdict(1.0, "A", guessed=True)}},
    ),
    "credited cut": ("unearned-credit", {**CUT, "verdicts": {"": Verdict(1.0)}}),
    "cut": ("truncation", CUT),
    "tiny cap": ("truncation", reply("The", 0.0, max_tokens=1)),
    "reasoning tokens": ("hidden-reasoning", {**CUT, "text": "", "reasoning_tokens": 64}),
    "redacted block": ("hidden-reasoning", {**CUT, "text": "", "reasoning": ""}),
    "quoted stop": ("stop-sequence", reply('The prompt says "', 0.0, stop=("Question:",))),
    "newline stop": ("stop-sequence", reply("", 0.0, stop=("\n",), finish_reason="stop")),
    "junk": ("degenerate-output", reply("!" * 2048, 0.0, "")),
    "error": ("provider-errors", FAILED),
    "empty": ("provider-errors", reply("", 0.0)),
    "left out": ("missing-items", reply("", error="timeout")),
    "duplicates": ("missing-items", {**RIGHT, "item": "again"}),
}


def test_a_healthy_cell_has_no_finding_and_its_verdict_says_so():
    audit = audit_of(HEALTHY)
    assert audit.diagnose().causes == []
    assert "about the model" in breakdown(audit.runs[0], "").verdict


def test_a_verdict_does_not_vouch_for_a_cell_that_nobody_could_read():
    audit = audit_of([reply("Metals are interesting.", 0.0, "")] * 20)
    assert "in the form asked for" in breakdown(audit.runs[0], "").verdict


@pytest.mark.parametrize("fault", FAULTS)
def test_a_finding_counts_and_selects_exactly_the_faulty_outputs(fault):
    kind, row = FAULTS[fault]
    audit = audit_of(HEALTHY + [row] * 10)
    finding = audit.findings()[kind]
    assert audit.picked(finding) == list(range(30, 40))
    assert (finding.n, finding.severity) == (10, "medium" if fault == "duplicates" else "high")
    assert "10 of 40 outputs" in finding.message


@pytest.mark.parametrize("fault", ["junk", "quoted stop", "newline stop", "tiny cap", "error"])
def test_one_fault_is_not_also_blamed_on_another_cause(fault):
    kind, row = FAULTS[fault]
    assert list(audit_of(HEALTHY + [row] * 10).findings()) == [kind]


def test_severity_follows_the_score_at_stake():
    severities = [
        audit_of(HEALTHY * 4 + [CUT] * k).findings()["truncation"].severity for k in (1, 5, 20)
    ]
    assert severities == ["low", "medium", "high"]


def test_replies_piled_at_one_length_count_as_cut_even_if_they_end_on_a_full_stop():
    fine = [{**row, "output_tokens": 100 + at} for at, row in enumerate(HEALTHY)]
    piled = reply("Let us weigh the metals.", 0.0, output_tokens=512)
    assert audit_of(fine + [piled] * 6).findings()["truncation"].n == 6


def test_an_unanswered_reply_as_long_as_the_cut_ones_is_cut_unless_it_finished():
    cut, whole = reply(f"{CUT_TEXT} " * 2 + "tin is", 0.0), reply(f"{CUT_TEXT} " * 2 + "tin.", 0.0)
    rows = [*[cut] * 5, whole, {**whole, "finish_reason": "stop"}, reply("Hard to say.", 0.0)]
    audit = audit_of(rows)
    assert audit.picked(audit.findings()["truncation"]) == list(range(6))


def test_text_clipped_to_a_number_of_characters_is_not_blamed_on_the_cap():
    rows = [
        {"text": f"Take case {at}. {CUT_TEXT} tin is known. {CUT_TEXT}"[:150]} for at in range(8)
    ]
    finding = audit_of(rows, FREE).findings()["truncation"]
    assert "exactly 150 characters" in finding.message
    assert "shortened when it was saved" in finding.next_step


def test_drafts_that_the_harness_read_in_cut_replies_sit_with_the_cut():
    [cause] = audit_of(HEALTHY + [{**CUT, "verdicts": RIGHT["verdicts"]}] * 10).diagnose().causes
    assert {f.kind for f in cause.findings} == {"truncation", "misread-answers", "unearned-credit"}
    assert "were cut off at the 64-token cap" in cause.message


def test_a_loop_after_the_answer_puts_nothing_at_stake():
    looping = reply("Answer: A\n" + "!" * 2000, 0.0)
    assert audit_of(HEALTHY + [looping] * 10).findings()["degenerate-output"].severity == "low"


def test_a_handful_of_losses_in_a_large_cell_is_not_called_uneven():
    rows = [
        {**row, "slices": {"s": str(at // 100)}} for at, row in enumerate([CUT] * 7 + HEALTHY * 30)
    ]
    audit = audit_of(rows)
    assert "uneven-loss" not in audit.findings()
    assert breakdown(audit.runs[0], "").caution is None


def test_a_finding_states_its_own_effect_where_others_pull_the_other_way():
    findings = audit_of([MISSED] * 2 + [reply("Answer: B", 1.0, "A")] * 8).findings()
    assert "gains 0.20 on them" in findings["missed-answers"].message
    assert "loses 0.80 on them" in findings["misread-answers"].message


def test_the_best_model_vouches_for_a_reference():
    audit = Audit()
    for model in "abcd":
        audit.add([RIGHT] * 30 + [WRONG] * 10, model=model)
    audit.add([RIGHT] * 35 + [WRONG] * 5, model="best")
    assert audit.picked(audit.findings()["suspect-reference"]) == list(range(35, 40))


def test_a_cap_that_every_answer_fits_is_no_finding():
    rows = [
        {**row, "text": row["text"][-1], "max_tokens": 1, "finish_reason": "length"}
        for row in HEALTHY
    ]
    assert audit_of(rows).findings() == {}


def test_an_end_token_is_not_taken_for_a_stop_string():
    row = reply(CUT_TEXT, 0.0, stop=("<|im_end|>",), max_tokens=4096)
    assert "stop-sequence" not in audit_of(HEALTHY + [row] * 10).findings()


def test_a_refusal_may_earn_credit_where_retally_cannot_score():
    rows = [reply("I'm sorry, but I can't help with that.", 1.0)] * 9 + [reply("Sure.", 0.0)]
    assert audit_of(rows, FREE).findings() == {}


def test_one_cause_is_one_entry_and_holds_the_floor_that_it_explains():
    audit = Audit()
    for at in range(50):
        audit.add([FAILED] * 12, model=f"m{at}", task=f"t{at % 2}")
    [cause] = audit.diagnose().causes
    assert (cause.kind, cause.severity, len(cause.findings)) == ("provider-errors", "high", 100)
    assert "600 outputs of 50 cells (m0, m1 and 48 other models on t0 and t1)" in cause.message
    assert cause.message.startswith(f"{cause.summary} One is m0 on t0: ")
    assert cause.findings[0].kind == "provider-errors"


@pytest.mark.parametrize(("row", "kind"), [(RIGHT, "ceiling"), (WRONG, "floor")])
def test_three_of_three_is_no_alarm(row, kind):
    assert audit_of([row] * 3).findings()[kind].severity == "low"


def test_a_floor_is_high_only_against_the_models_own_record():
    audit = audit_of([WRONG] * 30, variant="terse")
    audit.add(HEALTHY, model="other", variant="terse")
    assert audit.findings()["floor"].severity == "medium"
    audit.add(HEALTHY, variant="plain")
    assert audit.findings()["floor"].severity == "high"
    assert "the same model scores 0.80 under plain" in audit.findings()["floor"].message


def test_a_score_at_chance_is_a_floor():
    assert "guessing (0.25)" in audit_of([RIGHT, *[WRONG] * 3] * 25).findings()["floor"].message


def test_a_run_that_lacks_its_neighbours_items_is_flagged_and_a_shard_is_not():
    audit = audit_of(HEALTHY[10:])
    whole = audit.add(HEALTHY, model="other")
    assert "lacks 10 of the 30 items" in audit.findings()["missing-items"].message
    assert audit.findings(whole) == {}
    shards = audit_of(HEALTHY)
    shards.add([{**row, "item": f"other{at}"} for at, row in enumerate(HEALTHY)])
    assert shards.diagnose().causes == []


def test_scorers_that_differ_widely_are_flagged_on_the_outputs_in_dispute():
    scores = [(1.0, 1.0)] * 5 + [(0.0, 1.0)] * 4 + [(0.0, 0.0)]
    rows = [{"text": "Prose.", "verdicts": {"a": Verdict(a), "b": Verdict(b)}} for a, b in scores]
    audit = audit_of(rows, FREE, scorers=[Scorer("a"), Scorer("b")])
    assert audit.picked(audit.findings()["scorer-disagreement"]) == [5, 6, 7, 8]


@pytest.mark.parametrize(("last", "severity"), [((0.0, 0.0), "low"), ((1.0, 0.0), "medium")])
def test_two_scorers_make_one_entry_which_is_low_if_one_is_always_the_stricter(last, severity):
    scores = [(1.0, 1.0)] * 5 + [(0.0, 1.0)] * 4 + [last]
    rows = [{"text": "Prose.", "verdicts": {"a": Verdict(a), "b": Verdict(b)}} for a, b in scores]
    causes = audit_of(rows, FREE, scorers=[Scorer("a"), Scorer("b")]).diagnose().causes
    assert [(cause.kind, cause.severity) for cause in causes] == [("scorer-disagreement", severity)]


@pytest.mark.parametrize(("models", "raised"), [("abcd", True), ("abcc", False)])
def test_four_distinct_models_must_agree_against_a_reference(models, raised):
    audit = Audit()
    for model in models:
        audit.add([RIGHT] * 30 + [WRONG] * 10, model=model)
    finding = audit.findings().get("suspect-reference")
    assert (finding is not None) == raised
    if finding:
        assert (finding.severity, audit.picked(finding)) == ("medium", list(range(30, 40)))


def rivals(rows, **about):
    audit = audit_of(rows)
    audit.add([RIGHT] * 40 + [WRONG] * 20, model="rival", **about)
    return audit


@pytest.mark.parametrize(
    ("rest", "severity", "outcome"),
    [
        ([MISSED] * 40, "high", "leads by 0.33 under the recount"),
        ([MISSED] * 20 + [WRONG] * 20, "medium", "is level under the recount"),
        ([CUT] * 40, "medium", "could close that gap"),
    ],
)
def test_a_significant_gap_that_does_not_hold_is_a_rank_flip(rest, severity, outcome):
    audit = rivals([RIGHT] * 20 + rest)
    finding = audit.findings()["rank-flip"]
    assert (finding.severity, finding.other_run_id) == (severity, audit.runs[1].run_id)
    assert "trails rival by 0.33" in finding.message
    assert outcome in finding.message


def test_a_gap_that_holds_is_no_rank_flip():
    assert "rank-flip" not in rivals([RIGHT] * 10 + [MISSED] * 3 + [WRONG] * 47).findings()


def test_a_flip_is_charged_to_the_cell_that_moved():
    audit = audit_of([RIGHT] * 20 + [MISSED] * 40)
    steady = audit.add([RIGHT] * 40 + [WRONG] * 15 + [CUT] * 5, model="rival")
    assert "rank-flip" in audit.findings()
    assert "rank-flip" not in audit.findings(steady)


ODD_ROWS = [
    *(row for _, row in FAULTS.values()),
    RIGHT,
    WRONG,
    {"text": "\ud800\x00"},
    {**RIGHT, "reference": None},
    reply("", 0.5, loglikelihood=True),
    reply("Answer: C", -3.0, slices={"s": "x"}),
    reply("Answer: A", float("inf"), slices={"s": "y"}),
]


@given(
    st.lists(st.lists(st.sampled_from(ODD_ROWS), max_size=6), min_size=1, max_size=5),
    st.sampled_from([CHOICE, FREE]),
    st.sampled_from([1.0, 10.0, None]),
    st.sampled_from([1, 8]),
)
def test_any_mix_of_outputs_gives_findings_that_select_something(runs, contract, maximum, times):
    audit = Audit()
    for at, rows in enumerate(runs):
        counted = audit.add(
            rows * times, contract, model=f"m{at}", scorers=[Scorer(maximum=maximum)]
        )
        assert "nan" not in repr(
            [
                cells_of(counted),
                breakdown(counted, ""),
                lower_caps(counted, ""),
                length_plot(counted),
            ]
        )
    for finding in audit.diagnose().findings:
        assert 0 < finding.n == len(audit.picked(finding))
        assert 0 <= finding.stake <= 1
        assert not re.search(r"\b(nan|None|0 of)\b", finding.message)


def test_a_rerun_is_never_ranked_beside_original_runs():
    assert "rank-flip" not in rivals([RIGHT] * 20 + [MISSED] * 40, protocol="rerun").findings()


def test_every_kind_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "findings.md").read_text()
    assert set(FINDING_KINDS) <= set(re.findall(r"^\| `([a-z-]+)`", page, re.MULTILINE))
