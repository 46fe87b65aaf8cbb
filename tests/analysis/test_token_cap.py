"""A thinking model, 100 questions, and 64 replies cut at 1,024 tokens before their answer."""

import pytest

from retally.analysis import breakdown, cells_of, length_plot
from tests.analysis.casting import CUT_TEXT, audit_of, reply

ANSWERED_BY_CATEGORY = {"proofs": (0, 8), "optics": (0, 3), "law": (1, 11), "maps": (3, 12)}
ANSWERED_BY_CATEGORY["recall"] = (32, 66)
RECORDS = {
    "finish reasons": lambda cut, at: {"finish_reason": "length" if cut else "stop"},
    "token counts": lambda cut, at: {"output_tokens": 1024 if cut else 200 + 7 * at},
    "token counts and cap": lambda cut, at: {
        "output_tokens": 1024 if cut else 200 + 7 * at,
        "max_tokens": 1024,
    },
    "neither": lambda cut, at: {},
}


def token_cap_audit(record):
    rows, answered = [], 0
    for category, (k, n) in ANSWERED_BY_CATEGORY.items():
        for place in range(n):
            cut = place >= k
            answered += not cut
            label = "A" if answered <= 31 else "C"
            text = CUT_TEXT if cut else f"The densities settle it.\n\nAnswer: {label}"
            score = float(not cut and label == "A")
            fields = RECORDS[record](cut, len(rows))
            rows.append(reply(text, score, slices={"category": category}, **fields))
    return audit_of(rows)


@pytest.mark.parametrize("record", RECORDS)
def test_token_cap_case_gives_the_four_scores_and_both_findings(record):
    audit = token_cap_audit(record)
    [cell] = cells_of(audit.runs[0])
    assert (cell.reported, cell.recounted) == pytest.approx((0.31, 0.31))
    assert cell.answered_only == pytest.approx(31 / 36)
    assert cell.bounds == pytest.approx((0.31, 0.95))

    findings = audit.findings()
    assert findings["truncation"].severity == "high"
    assert len(audit.picked(findings["truncation"])) == 64
    assert "from 0.31 to 0.95" in findings["truncation"].message
    assert "do not quote the answered-only 0.86" in findings["uneven-loss"].message
    assert audit.diagnose().causes[0].kind == "truncation"
    assert "Do not quote 0.86" in breakdown(audit.runs[0], "").caution


@pytest.mark.parametrize(
    ("record", "evidence"),
    [
        ("finish reasons", "were cut off at the token cap"),
        ("token counts and cap", "were cut off at the 1,024-token cap"),
        ("token counts", "all end at exactly 1,024 tokens"),
        ("neither", "inferred from the text"),
    ],
)
def test_truncation_says_what_its_evidence_is(record, evidence):
    assert evidence in token_cap_audit(record).findings()["truncation"].message


def test_a_cap_seen_only_from_a_pile_is_labelled_inferred():
    plot = length_plot(token_cap_audit("token counts").runs[0])
    assert (plot.unit, plot.cap, plot.cap_inferred) == ("tokens", 1024, True)
