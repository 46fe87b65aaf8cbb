"""A re-run asks the old run's question, or does not ask."""

import base64
import json

import pytest

from tests.formats.uploads import zipped
from tests.reruns.cases import PNG, Case, capped_rows
from tests.support.app import as_parts

NO_IMAGES = "does not hold the images"


def given(case, file):
    reply = case.client.post(f"/api/v1{case.page}/reruns/prompts", files=as_parts([file]))
    return case.plan(prompts=reply.json()["id"], constrained=False)


def messages_of(plan):
    return json.loads(plan["request"])["messages"]


@pytest.mark.parametrize(
    "fields",
    [
        {"prompt": "<image 1> What is this?"},
        {"prompt": "<image>\nWhat is this?"},
        {"prompt": "<|vision_start|><|image_pad|>What is this?"},
        {"choices": ["<image 1>", "<image 2>"]},
        {"prompt": "Is <image 1> like <image 2>?", "images": ["chart.png"]},
    ],
)
def test_an_item_that_points_to_an_image_is_not_sent_without_it(app, fields):
    case = Case.of(app, capped_rows(2, **fields), ("chart.png", PNG))
    assert NO_IMAGES in case.plan()["obstacle"]


def test_an_image_may_be_pointed_to_twice(app):
    rows = capped_rows(2, prompt="<image 1> What is in <image 1>?", images=["chart.png"])
    assert Case.of(app, rows, ("chart.png", PNG)).plan()["budget"]["images"] == 2


def test_a_vision_harness_needs_images_unless_a_file_says_that_an_item_has_none(app):
    table = "index,question,A,B,answer,prediction\n0,What is this?,Cat,Dog,A,I see\n"
    audit_id = app.imported(("alder_Pets.tsv", table.replace(",", "\t").encode()))
    case = Case(app.client, audit_id, app.finish_jobs)
    assert NO_IMAGES in case.plan()["obstacle"]
    assert NO_IMAGES in given(case, ("p.csv", b"item,prompt\n0,What?\n"))["obstacle"]
    assert given(case, ("p.csv", b"item,prompt,images\n0,What?,\n"))["obstacle"] is None
    archive = zipped({"p.csv": b"item,prompt,images\n0,What?,a.png\n", "a.png": PNG})
    assert given(case, ("p.zip", archive))["budget"]["images"] == 1


@pytest.mark.parametrize("bare", [False, True])
def test_an_image_among_a_prompts_messages_is_not_lost(app, bare):
    url = f"data:image/png;base64,{base64.b64encode(PNG).decode()}"
    parts = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": "What?"}]
    prompt = parts if bare else [{"role": "user", "content": parts}]
    plan = Case.of(app, capped_rows(2, prompt=prompt)).plan()
    assert (plan["obstacle"], plan["budget"]["images"]) == (None, 2)
    assert messages_of(plan)[0]["content"][1]["text"].startswith("What?")


@pytest.mark.parametrize(
    ("listing", "added"),
    [
        ("A. Oslo\nB. Paris\nC. Rome", False),
        ("(A) Rome (B) Paris", False),
        ("1. Oslo\n2. Paris\n3. Rome", True),
        ("USA: Paris, USA: Rome, USA: Oslo", True),
    ],
)
def test_a_prompt_that_labels_its_options_gets_no_second_list(app, listing, added):
    rows = capped_rows(2, choices=["Paris", "Rome", "Oslo"], prompt=f"Which?\n{listing}")
    (message,) = messages_of(Case.of(app, rows).plan())
    assert ("A. Paris" in message["content"]) is added


@pytest.mark.parametrize("name", ["system", "System Prompt", "system_message"])
def test_the_system_column_of_a_prompts_file_is_sent(app, name):
    file = ("p.csv", f"item,{name},prompt\nq0,Be brief,Why?\n".encode())
    assert messages_of(given(Case.of(app, capped_rows(1, prompt=None)), file)) == [
        {"role": "system", "content": "Be brief"},
        {"role": "user", "content": "Why?"},
    ]
