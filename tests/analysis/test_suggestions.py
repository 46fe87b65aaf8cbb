import json

import pytest

from retally.contracts import Contract, JsonMetric
from retally.reading import RuleSet
from retally.scoring import check_rules
from tests.analysis.casting import CHOICE, RIGHT, Audit, audit_of, reply

SCHEMA = {
    "type": "object",
    "required": ["ticket_id", "faults"],
    "properties": {
        "ticket_id": {"type": "string"},
        "faults": {"type": "array", "items": {"enum": ["leak", "rust"]}},
        "notes": {"type": "array"},
    },
}
FAULTS = Contract(kind="json", schema=SCHEMA, metric=JsonMetric(field="faults"))
FILL = {"type": "fill-from-metadata", "key": "ticket_id", "from": "item"}
SYNONYM = {"type": "key-synonym", "key": "faults", "synonym": "fault_list"}


def rows_of(*values):
    return [{**reply(json.dumps(v), None, ""), "reference": {"faults": ["leak"]}} for v in values]


def rules_for(audit):
    return [suggestion.rule for suggestion in audit.diagnose().suggestions]


@pytest.mark.parametrize("closed", [False, True])
def test_suggested_rules_recover_just_what_they_promise(closed):
    schema = {**SCHEMA, "additionalProperties": not closed}
    contract = Contract(kind="json", schema=schema, metric=FAULTS.metric)
    rows = rows_of({"faults": ["leak"]}, {"fault_list": ["leak"]}, {"faults": ["gremlins"]})
    audit = audit_of(rows, contract)
    fill, synonym = audit.diagnose().suggestions
    assert (fill.rule, fill.affected, fill.readable) == (FILL, 3, 2)
    assert (synonym.rule, synonym.examples) == (SYNONYM, ((audit.runs[0].run_id, 1),))
    missed = audit.findings()["missed-answers"]
    assert (audit.picked(missed), missed.stake) == ([0, 1], pytest.approx(2 / 3))

    rules = RuleSet.from_dict({"rule": rules_for(audit)})
    check_rules(rules, contract)
    amended = Audit()
    assert amended.add(rows, contract, rules).tally.status_counts == {"answered": 2, "invalid": 1}
    assert rules_for(amended) == []


@pytest.mark.parametrize(
    "value",
    [
        {"ticket_id": "q0", "faults": ["gremlins"]},
        {"ticket_id": "q0"},
        {"ticket_id": "q0", "notes": ["leak"]},
        {"ticket_id": "q0", "repairs": ["leak"]},
        {"ticket_id": "q0", "fault_count": 2},
    ],
)
def test_content_errors_get_no_suggestion(value):
    audit = audit_of(rows_of(value), FAULTS)
    assert rules_for(audit) == []
    assert "missed-answers" not in audit.findings()


@pytest.mark.parametrize("metric", [JsonMetric(), JsonMetric(field="ticket_id")])
def test_a_scored_key_is_never_offered_for_filling(metric):
    contract = Contract(kind="json", schema=SCHEMA, metric=metric)
    assert rules_for(audit_of(rows_of({"faults": ["leak"]}), contract)) == []


def test_an_id_is_not_filled_from_an_item_that_is_something_else():
    [row] = rows_of({"faults": ["leak"]})
    assert rules_for(audit_of([{**row, "item": "17"}], FAULTS)) == []
    other = {**row, "reference": {"ticket_id": "T-9", "faults": []}}
    assert rules_for(audit_of([other], FAULTS)) == []


def test_a_slice_of_the_keys_own_name_is_the_source():
    rows = [{**row, "slices": {"Ticket ID": "T-9"}} for row in rows_of({"faults": ["leak"]})]
    assert rules_for(audit_of(rows, FAULTS)) == [{**FILL, "from": "Ticket ID"}]


@pytest.mark.parametrize(("times", "suggested"), [(2, False), (3, True)])
def test_a_cue_is_suggested_once_it_recurs(times, suggested):
    row = reply("B is soft, and C is too. D is heavy.\nHukumu yangu: A.", 0.0, "")
    audit = audit_of([RIGHT] * 5 + [row] * times, CHOICE)
    assert rules_for(audit) == [{"type": "answer-cue", "cue": "Hukumu yangu"}] * suggested
    assert ("missed-answers" in audit.findings()) == suggested


def test_ruling_an_option_out_is_no_cue():
    assert rules_for(audit_of([reply("Hard to say.\nIt is not B.", 0.0, "")] * 5)) == []
