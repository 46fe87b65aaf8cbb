"""The settings that a plan suggests, and how they tell one re-run from another."""

import json

import pytest

from retally.audits.counts import find_count
from retally.audits.reruns.planning import Wishes, _settle
from tests.reruns.cases import Case, capped_rows
from tests.reruns.scripted import Say


def test_the_suggested_cap_is_never_below_the_old_one(app, model):
    case = Case.of(app, capped_rows(max_tokens=4096)).send_to(model.url, "vllm")
    settings = case.plan()["settings"]
    assert (settings["thinking"], settings["cap"]) == ("off", 4096)


def test_thinking_that_stays_on_and_uses_up_the_cap_stops_the_job_early(app, model):
    model.script = lambda seen: Say("", "length", 256, reasoning="Hmm")
    case = Case.of(app, capped_rows(12)).send_to(model.url, "vllm", concurrency=1)
    rerun = case.rerun()
    assert (rerun["state"], rerun["replies"], len(model.seen)) == ("stopped", 3, 3)
    assert "did not turn thinking off" in rerun["error"]
    assert case.go_on(rerun)["replies"] == len(model.seen) == 12


@pytest.mark.parametrize(("fields", "effort"), [({"reasoning_tokens": 64}, "low"), ({}, None)])
def test_openai_is_sent_only_an_effort_that_its_models_take(app, fields, effort):
    case = Case.of(app, capped_rows(**fields))
    plan = case.plan()
    assert json.loads(plan["request"]).get("reasoning_effort") == effort
    assert (plan["settings"]["cap"], plan["cautions"]) == (1024, [])
    assert "reject" in case.plan(thinking="off")["cautions"][0]
    assert "reject" in case.plan(temperature=0)["cautions"][0]


@pytest.mark.parametrize(
    ("provider", "fields", "wishes", "temperature"),
    [
        ("openai", {"reasoning_tokens": 64}, {}, None),
        ("openai", {"output": "First"}, {}, 0),
        ("vllm", {"reasoning_tokens": 64}, {}, 0),
        ("vllm", {}, {"server_temperature": True}, None),
    ],
)
def test_the_old_temperature_is_kept_where_it_can_be(app, provider, fields, wishes, temperature):
    case = Case.of(app, capped_rows(**fields))
    counted = find_count(app.access(case.audit_id)).counted(case.run_id)
    counted.run.settings["temperature"] = "0"
    assert _settle(counted, Wishes(**wishes), provider).temperature == temperature


def test_reruns_under_other_settings_are_other_variants_and_protocols(app, model):
    case = Case.of(app, capped_rows(2)).send_to(model.url, "vllm")
    first, twin, hot, roomy = (
        case.rerun(**w) for w in ({}, {}, {"temperature": 1.5}, {"cap": 900})
    )
    assert case.new_cell(hot)["variant"] == "re-run: schema, thinking off, cap 256, temperature 1.5"
    for other in twin, hot, roomy:
        pair = {"a": first["new_run_id"], "b": other["new_run_id"]}
        page = app.client.get(f"{case.page}/pair", params=pair)
        assert page.status_code == 200
        assert ("different protocols" in page.text) is (other is not twin)
