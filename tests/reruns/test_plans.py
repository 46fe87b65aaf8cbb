import base64
import json

import pytest

from retally.audits.reruns.schemas import why_not_strict
from retally.audits.reruns.wording import is_same_model
from tests.reruns.cases import PNG, Case, capped_rows
from tests.reruns.scripted import Say
from tests.support.app import as_parts
from tests.support.studies import SCHEMA, TRIAGE_SPEC, jsonl


def test_a_plan_says_what_goes_where_and_sends_nothing(app, model):
    case = Case.of(app).send_to(model.url, "vllm")
    plan = case.plan()
    assert (plan["endpoint"], plan["url"]) == ("vllm box", f"{model.url}/v1")
    assert plan["schema"]["properties"] == {"answer": {"type": "string", "enum": ["A", "B", "C"]}}
    assert plan["variant"] == "re-run: schema, thinking off, cap 256"
    assert (plan["budget"]["requests"], plan["budget"]["output_tokens"]) == (8, 8 * 256)
    assert case.plan(scope="unanswered")["budget"]["requests"] == 4
    assert case.plan(thinking="default")["settings"]["cap"] == 1024
    page = app.client.get(f"{case.page}/runs/{case.run_id}/rerun").text
    assert all(words in page for words in (model.url, "Question 7.", "Confirm and send 8 requests"))
    app.finish_jobs()
    assert not model.seen
    assert case.get("/reruns") == []
    case.rerun()
    assert model.asked(0)[0].body == json.loads(plan["request"])


@pytest.mark.parametrize(
    ("task", "fields", "said", "read"),
    [
        ('kind = "choice"', {"choices": ["yes", "no"], "reference": "no"}, "B", "B"),
        ('kind = "choice"\nmultiple = true', {"reference": ["A", "C"]}, ["C", "A"], ["A", "C"]),
        ('kind = "number"', {"choices": None, "reference": 2.5}, 2.5, "2.5"),
        ('kind = "number"', {"choices": None, "reference": "1/3"}, "1/3", "1/3"),
        ('kind = "number"', {"choices": None, "reference": 12}, "12", "12"),
        ('kind = "math"', {"choices": None, "reference": r"\sqrt{2}"}, r"\sqrt{2}", r"\sqrt{2}"),
        ('kind = "text"', {"choices": None, "reference": "Café"}, "Café", "Café"),
    ],
)
def test_a_reply_that_meets_the_schema_is_scored_under_the_old_contract(
    app, model, task, fields, said, read
):
    spec = f'[[task]]\nname = "quiz"\n{task}'
    case = Case.of(app, capped_rows(2, **fields), spec=spec).send_to(model.url)
    model.script = lambda seen: Say(json.dumps({"answer": said}))
    rerun = case.rerun()
    assert case.after(rerun) == [("answered", read)] * 2
    assert case.new_cell(rerun)["recounted"] == 1
    assert {check["level"] for check in rerun["result"]["checks"]} == {"clear"}
    assert model.seen[0].body["response_format"]["json_schema"]["strict"] is True


def test_a_run_that_shows_no_reasoning_is_left_its_thinking_and_room_for_it(app):
    settings = Case.of(app, capped_rows(output="First I will", max_tokens=512)).plan()["settings"]
    assert (settings["thinking"], settings["cap"]) == ("default", 2048)


def test_each_item_gets_its_own_labels(app, model):
    rows = [row | {"choices": list("ABCDE"[: 2 + at])} for at, row in enumerate(capped_rows(3))]
    case = Case.of(app, rows).send_to(model.url, "ollama")
    assert case.plan()["schemas_differ"]
    case.rerun()
    sent = [model.asked(at)[0].body["format"]["properties"]["answer"]["enum"] for at in range(3)]
    assert sent == [row["choices"] for row in rows]


def test_labels_that_the_prompt_does_not_show_are_added_to_it(app, model):
    rows = list(capped_rows(2, choices=["yes", "no"]))
    rows[1]["prompt"] += "\n(A) yes\n(B) no"
    Case.of(app, rows).send_to(model.url).rerun()
    sent = [model.asked(at)[0].body["messages"][0]["content"].split("\n\n") for at in (0, 1)]
    assert sent[0][:-1] == [rows[0]["prompt"], "A. yes\nB. no"]
    assert sent[1][:-1] == [rows[1]["prompt"]]


def test_a_json_tasks_schema_goes_unchanged_and_strict_modes_objection_is_told(app, model):
    loose = SCHEMA | {"required": ["team"]}
    rows = capped_rows(2, task="triage", choices=None, reference={"team": "billing"})
    case = Case.of(app, rows, ("schema.json", json.dumps(loose)), spec=TRIAGE_SPEC)
    (caution,) = case.send_to(model.url, "openai").plan()["cautions"]
    assert "strict mode rejects" in caution
    assert "the key ticket is optional" in caution
    model.script = lambda seen: Say('{"team": "billing"}')
    assert case.new_cell(case.rerun())["recounted"] == 1
    sent = model.seen[0].body["response_format"]["json_schema"]
    assert (sent["schema"], sent["strict"]) == (loose, False)
    assert case.send_to(model.url, "llama.cpp").plan()["cautions"] == []


@pytest.mark.parametrize(
    ("schema", "why"),
    [
        (SCHEMA, None),
        ({"type": "array", "items": SCHEMA}, "its top level is not one object"),
        (SCHEMA | {"additionalProperties": True}, "the top level allows further keys"),
        (SCHEMA | {"$defs": {"Inner": {"type": "object"}}}, "Inner allows further keys"),
        (SCHEMA | {"properties": {"team": {"type": "string", "not": {}}}}, "team uses not"),
        (SCHEMA | {"properties": {"team": {"type": "array"}}}, "an entry of team states no type"),
    ],
)
def test_what_strict_mode_rejects(schema, why):
    assert why_not_strict(schema) == why


def test_a_free_task_gets_no_schema_and_more_room(app, model):
    case = Case.of(app, spec='[[task]]\nname = "quiz"\nkind = "free"').send_to(model.url)
    plan = case.plan()
    assert (plan["schema"], plan["instruction"], plan["settings"]["cap"]) == (None, None, 1024)
    assert "cannot score" in plan["cautions"][0]
    rerun = case.rerun()
    assert rerun["result"]["verdict"].startswith("8 of 8 outputs now hold an answer.")
    assert "response_format" not in model.seen[0].body
    assert app.client.get(f"{case.page}/reruns/{rerun['id']}").status_code == 200


@pytest.mark.parametrize(
    ("provider", "expected"),
    [
        ("ollama", {"think": False, "options": {"num_predict": 99}, "stream": False}),
        ("openai", {"reasoning_effort": "none", "max_completion_tokens": 99, "max_tokens": None}),
        ("compatible", {"reasoning_effort": "none", "max_tokens": 99}),
        ("vllm", {"chat_template_kwargs": {"enable_thinking": False}, "max_tokens": 99}),
        ("llama.cpp", {"chat_template_kwargs": {"enable_thinking": False}, "max_tokens": 99}),
        ("openrouter", {"reasoning": {"effort": "none"}, "max_tokens": 99}),
    ],
)
def test_thinking_cap_and_images_are_sent_as_each_provider_documents(
    app, model, provider, expected
):
    case = Case.of(app, capped_rows(2, images=["chart.png"]), ("chart.png", PNG))
    assert case.send_to(model.url, provider).rerun(cap=99, thinking="off")["state"] == "done"
    seen, data = model.seen[0], base64.b64encode(PNG).decode()
    assert {name: seen.body.get(name) for name in expected} == expected
    (message,) = seen.body["messages"]
    if provider == "ollama":
        assert (seen.path, message["images"]) == ("/api/chat", [data])
    else:
        image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}
        assert (seen.path, message["content"][0]) == ("/v1/chat/completions", image)


def test_an_image_address_is_neither_fetched_nor_passed_on(app, model):
    rows = list(capped_rows(3, images=["chart.png"]))
    rows[1]["images"] = [f"{model.url}/far.png"]
    case = Case.of(app, rows, ("chart.png", PNG)).send_to(model.url)
    assert "no image in the upload for 1 item" in case.plan()["cautions"][0]
    assert [status for status, _ in case.after(case.rerun())] == ["answered", "error", "answered"]
    assert sorted(seen.item for seen in model.seen) == [0, 2]


def test_a_prompt_that_holds_a_chat_template_is_pointed_out(app):
    case = Case.of(app, capped_rows(2, prompt="<|im_start|>user\nQuestion 1<|im_end|>"))
    assert "chat template" in case.plan()["cautions"][0]


def test_odd_characters_in_a_prompt_are_sent(app, model):
    case = Case.of(app, capped_rows(2, prompt="Question 1 \0 \ud83d <b>")).send_to(model.url)
    assert "&lt;b&gt;" in app.client.get(f"{case.page}/runs/{case.run_id}/rerun").text
    assert case.rerun()["replies"] == 2
    assert model.seen[0].body["messages"][0]["content"].startswith("Question 1 \0 \ufffd <b>")


@pytest.mark.parametrize(
    "file",
    [
        ("p.csv", b"Prompts of the quiz\n\nID;Prompt\nq1;Question 1, new\nq0;Question 0, new\n"),
        jsonl(
            {"item": f"q{at}", "messages": [{"role": "user", "content": f"Question {at}, new"}]}
            for at in (0, 1)
        ),
    ],
)
def test_prompts_come_from_a_file_where_the_log_saved_none(app, model, file):
    case = Case.of(app, capped_rows(2, prompt=None)).send_to(model.url)
    assert "The log saved no prompts" in case.plan()["obstacle"]
    refused = app.client.post(f"/api/v1{case.page}/runs/{case.run_id}/rerun", json={})
    assert refused.status_code == 400
    kept = app.client.post(f"/api/v1{case.page}/reruns/prompts", files=as_parts([file])).json()
    assert case.rerun(prompts=kept["id"], constrained=False)["replies"] == 2
    assert model.asked(1)[0].body["messages"] == [{"role": "user", "content": "Question 1, new"}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"name,words\nq0,Hello\n", "Its columns are: name, words"),
        (b"item,prompt\nq0,One\nq0,Two\n", "line 3: the item 'q0' comes again"),
    ],
)
def test_an_unusable_file_of_prompts_is_refused_and_not_kept(app, content, message):
    case = Case.of(app)
    files = as_parts([("p.csv", content)])
    assert message in app.client.post(f"/api/v1{case.page}/reruns/prompts", files=files).text
    assert len(case.get("/uploads")) == 1


def test_a_refused_form_keeps_what_was_typed(app, model):
    case = Case.of(app).send_to(model.url)
    form = {"endpoint": case.endpoint, "model": "my-model", "cap": "0"}
    reply = app.client.post(f"{case.page}/runs/{case.run_id}/rerun", data=form)
    assert (reply.status_code, case.get("/reruns")) == (400, [])
    assert 'value="my-model"' in reply.text


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ("openai/gpt-4o", "gpt-4o-2024-08-06", True),
        ("Qwen3", "qwen3:latest", True),
        ("qwen3:8b", "qwen3:32b", False),
        ("gpt-4o", "gpt-4o-mini", False),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-08-06", False),
    ],
)
def test_which_names_mean_one_model(a, b, same):
    assert is_same_model(a, b) is is_same_model(b, a) is same
