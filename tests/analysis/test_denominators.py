"""What a score covers, and what the findings say of that."""

from msgspec.structs import replace

from retally.analysis import cells_of
from retally.contracts import Question
from retally.outputs import Scorer
from tests.analysis.casting import CHOICE, CUT, CUT_TEXT, RIGHT, WRONG, audit_of, reply

FAILED = {"error": "429 rate limit"}


def cell_of(audit):
    return cells_of(audit.runs[0])[0]


def test_a_failed_request_without_a_reference_stays_in_the_denominator():
    cell = cell_of(audit_of([RIGHT] * 6 + [FAILED] * 6))
    assert (cell.recounted, cell.bounds, cell.unscored) == (0.5, (0.5, 1.0), 0)
    assert cell_of(audit_of([FAILED] * 6)).bounds == (0.0, 1.0)


def test_items_that_have_no_key_are_left_out_whether_answered_or_not():
    unkeyed = [{"text": "Answer: B"}] * 6 + [FAILED] * 2
    assert cell_of(audit_of([RIGHT] * 4 + unkeyed)).recounted == 1.0
    assert cell_of(audit_of(unkeyed)).recounted is None


def test_outputs_that_the_recount_leaves_out_are_a_finding():
    audit = audit_of([RIGHT] * 6 + [RIGHT | {"reference": "E"}] * 6)
    finding = audit.findings()["missing-items"]
    assert "recount leaves out 6 of 12 outputs" in finding.message
    assert (finding.severity, audit.picked(finding)) == ("medium", [6, 7, 8, 9, 10, 11])


def test_bounds_say_how_many_of_the_cuts_they_cover():
    cut = reply(CUT_TEXT, 0.0)
    on_a_stop = reply(CUT_TEXT[:-7] + " rises.", 0.0)
    message = audit_of([RIGHT] * 10 + [cut] * 8 + [on_a_stop] * 2).findings()["truncation"].message
    assert message.startswith("10 of 20")
    assert "bounds, which cover 8 of them, are 0.50 to 0.90" in message
    assert "anywhere from" in audit_of([RIGHT, CUT] * 5).findings()["truncation"].message


def test_a_corrected_reference_is_not_blamed_on_the_harness():
    corrected = replace(CHOICE, references={f"q{at}": "B" for at in range(10)})
    assert "missed-answers" not in audit_of([WRONG] * 10 + [RIGHT] * 2, corrected).findings()


def test_scores_in_an_unknown_unit_are_not_measured_against_the_recount():
    rows = [reply("Answer: A", 10.0, "A")] * 6 + [reply("Answer: A", -1.0, "B")] * 6
    finding = audit_of(rows, scorers=[Scorer(maximum=None)]).findings()["misread-answers"]
    assert "recount" not in finding.message
    assert finding.stake == 0.5


def test_a_correction_reaches_the_reruns_of_its_variant_only():
    questions = {"q0": [Question(name="q0 in test", reference="A", variants=["test"])]}
    corrected = replace(CHOICE, references={"q0 in test": "B"}, questions=questions)
    for split, score in (("test", 1.0), ("valid", 0.0)):
        audit = audit_of([WRONG], corrected, variant=f"{split} + re-run: cap 64", protocol="rerun")
        assert cell_of(audit).recounted == score
