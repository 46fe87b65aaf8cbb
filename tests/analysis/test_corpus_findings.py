"""What other people's real logs must raise unaided, and what they must not."""

import pytest

from retally.audits.counts import find_count
from retally.audits.local import audit_paths
from retally.audits.summary import summarise


def summary_of(path, spec=None):
    with audit_paths([path], spec) as (access, _):
        return summarise(find_count(access))


@pytest.fixture
def audit(corpus):
    return lambda name: summary_of(corpus / "harness-logs" / f"{name}.zip")


def raised(summary, kind):
    return [finding for finding in summary.findings if finding.kind == kind]


def zero_runs(summary):
    return {cell.run_id for cell in summary.cells if cell.reported == 0}


def test_the_studys_top_finding_is_the_parser_and_both_of_its_rules_are_suggested(corpus):
    folder = corpus / "risk-register"
    summary = summary_of(folder / "study.zip", folder / "retally.toml")
    top = summary.findings[0]
    assert (top.kind, top.severity, top.variant) == ("missed-answers", "high", "structured")
    assert "llama" in top.model.lower()
    assert [each.rule["type"] for each in summary.suggestions] == [
        "fill-from-metadata",
        "key-synonym",
    ]
    assert sum(finding.n for finding in raised(summary, "missed-answers")) == 39


def test_junk_explains_the_zero_cells(audit):
    summary = audit("lm-eval--degenerate-zero-cells")
    assert len(zero_runs(summary)) == 2
    assert zero_runs(summary) <= {f.run_id for f in raised(summary, "degenerate-output")}
    assert {f.cause for f in raised(summary, "floor") if f.run_id in zero_runs(summary)} == {
        "degenerate-output"
    }


def test_a_leading_space_is_a_missed_answer(audit):
    summary = audit("lm-eval--pre-0.4-2023")
    [cell] = [cell for cell in summary.cells if cell.recounted and "boolq" in cell.task]
    assert (cell.reported, cell.recounted) == (0, 13 / 16)
    assert (summary.findings[0].kind, summary.findings[0].run_id) == ("missed-answers", cell.run_id)


def test_a_thinking_model_is_seen_to_be_cut_without_finish_reasons(audit):
    summary = audit("lm-eval--thinking-two-models")
    assert any("Kimi" in f.model and f.severity == "high" for f in raised(summary, "truncation"))
    assert any("Kimi" in f.model for f in raised(summary, "stop-sequence"))


def test_reasoning_that_used_up_the_cap_is_named(audit):
    assert raised(audit("inspect--reasoning-hit-cap"), "hidden-reasoning")


def test_error_text_is_flagged_on_the_zero_cells_only(audit):
    summary = audit("inspect--error-text-scored-wrong")
    assert len(zero_runs(summary)) == 3
    assert {f.run_id for f in raised(summary, "provider-errors")} == zero_runs(summary)


def test_a_one_token_cap_is_blamed_only_where_it_cost_answers(audit):
    models = {f.model.lower() for f in raised(audit("helm--one-token-cap"), "truncation")}
    assert any("llama-3-70b" in model for model in models)
    assert not any("gpt-4o" in model for model in models)


def test_credited_guesses_are_unearned(audit):
    found = raised(audit("homemade--mmmu-pro"), "unearned-credit")
    assert any("vision_direct" in f"{f.model} {f.task} {f.variant}" for f in found)


def test_a_refusal_read_as_an_option_is_misread(audit):
    found = raised(audit("homemade--mmlu-pro"), "misread-answers")
    assert any("gemini" in f.model.lower() and f.n >= 22 for f in found)


@pytest.mark.parametrize("name", ["inspect--epochs-three-models", "vlmevalkit--two-models"])
def test_healthy_logs_raise_nothing_high(audit, name):
    summary = audit(name)
    assert summary.cells
    assert [f.message for f in summary.findings if f.severity == "high"] == []
