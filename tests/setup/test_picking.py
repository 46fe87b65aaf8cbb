"""What each pick on the set-up screen does to the spec."""

import pytest

from retally.audits.setup import looking
from retally.contracts import NumberMetric
from retally.formats import Spec
from tests.formats.uploads import delimited, zipped
from tests.setup.forms import SetupForm
from tests.setup.samples import ANSWER_KEY, BATCH, UNCLEAR
from tests.support.app import as_parts
from tests.support.studies import jsonl, quiz_rows, triage


@pytest.fixture
def database():
    return None


def form_for(app, *files, **fields):
    return SetupForm(app, app.upload(*files, **fields))


def spec_in(form):
    return Spec.from_toml(form["toml"])


def cells(app, audit):
    app.finish_jobs()
    return app.get(f"/audits/{audit}/matrix")["cells"]


def add(app, form, file):
    (upload,) = app.client.post(f"/api/v1{form.address}/files", files=as_parts([file])).json()
    return form.set(fresh=upload["id"])


@pytest.mark.parametrize("files", [[UNCLEAR], [BATCH], triage(), [jsonl(quiz_rows())]])
def test_a_form_sent_back_untouched_keeps_its_spec(app, files):
    form = form_for(app, *files)
    before = form["toml"]
    assert form.set()["toml"] == before


def test_only_picks_that_name_files_or_columns_survey_again(app, monkeypatch):
    form, surveys, propose = form_for(app, jsonl(quiz_rows(task=None))), [], looking.propose
    monkeypatch.setattr(looking, "propose", lambda *given: surveys.append(1) or propose(*given))
    form.set(kind="number").set(absolute_tolerance="0.5")
    assert spec_in(form).tasks[0].metric == NumberMetric(absolute_tolerance=0.5)
    assert "within 0.5" in form.html
    assert not surveys
    form.set({"role.0.finish_reason": ""}).set(kind="text")
    assert len(surveys) == 1


def test_a_column_that_is_turned_off_is_not_guessed_again(app):
    form = form_for(app, jsonl(quiz_rows(topic="ores")))
    form.set({"role.0.reference": "", "role.0.topic": ""})
    assert (form["role.0.reference"], form["role.0.topic"]) == ("", "")
    assert cells(app, form.start())[0]["recounted"] is None


def test_a_table_with_no_known_name_is_ticked_and_given_its_output(app):
    form = form_for(app, ("r.csv", b"k,v\na,1\nb,2\n"))
    assert form.send({"action": "import"}).status_code == 400
    form.set(use="other-0")
    assert "is marked as the raw output" in form.html
    form.set({"role.0.v": "output", "value.0.model": "elm", "value.0.max_tokens": "64"})
    assert [(c["model"], c["n"]) for c in cells(app, form.start())] == [("elm", 2)]


def test_files_that_are_left_out_can_be_taken_in_again(app):
    form = form_for(app, jsonl(quiz_rows()), ("b.csv", b"id,response\n1,Yes\n"))
    assert [s.files for s in spec_in(form.set(use="1")).sources] == ["runs.jsonl"]
    assert len(spec_in(form.set(use=["0", "other-0"])).sources) == 2


def test_a_wide_table_loses_only_the_model_that_is_turned_off(app):
    rows = [{"id": 1, "gold": "B"} | {f"{m}_response": "Answer: B" for m in ("ash", "elm", "oak")}]
    form = form_for(app, ("wide.csv", delimited(rows).encode())).set({"role.0.elm_response": ""})
    assert [cell["model"] for cell in cells(app, form.start())] == ["ash", "oak"]


def wide_form(app, names, **more):
    rows = [{"id": 1, "gold": "B"} | dict.fromkeys(names, "Answer: B") | more]
    return form_for(app, ("wide.csv", delimited(rows).encode()))


def models_of(app, form):
    return sorted(cell["model"] for cell in cells(app, form.start()))


def test_a_wide_table_keeps_its_models_when_one_is_ticked_again(app):
    form = wide_form(app, ["ash_response", "elm_response", "oak_response"])
    form.set({"role.0.elm_response": ""}).set({"role.0.elm_response": "output"})
    assert models_of(app, form) == ["ash", "elm", "oak"]


def test_a_wide_table_takes_a_column_that_is_named_unlike_the_rest(app):
    form = wide_form(app, ["ash_response", "elm_response", "ours"]).set({"role.0.ours": "output"})
    assert models_of(app, form) == ["ash_response", "elm_response", "ours"]


def test_a_wide_table_that_was_not_recognised_is_set_up_by_picking(app):
    names = ["baseline", "ours", "tuned"]
    form = wide_form(app, names).set(use="other-0")
    for name in names:
        form.set({f"role.0.{name}": "output"})
    assert models_of(app, form) == names


def test_a_wide_table_never_gives_one_models_scores_to_another(app):
    form = wide_form(app, ["ash_response", "elm_response"], ash_correct=1, elm_correct=0)
    form.set({"role.0.ash_correct": ""})
    assert spec_in(form).sources[0].fields.harness_score == ""
    form.set({"role.0.ash_correct": "harness_score"})
    assert [cell["reported"] for cell in cells(app, form.start())] == [1, 0]


def test_choices_are_typed_as_labels_or_with_their_texts(app):
    form = form_for(app, BATCH).set(kind="choice")
    assert spec_in(form.set(choices="yes, no")).tasks[0].choices == ["yes", "no"]
    (task,) = spec_in(form.set(choices="A = 1,5\nB = 2", multiple="on")).tasks
    assert (task.choices, task.multiple) == ({"A": "1,5", "B": "2"}, True)
    assert spec_in(form.set(kind="")).tasks == []


def test_one_task_of_several_gets_settings_of_its_own(app):
    form = form_for(app, jsonl([*quiz_rows(task="a"), *quiz_rows(task="b")]))
    form.set(task="").set(kind="text").set(task="b")
    assert form["kind"] == "text"
    tasks = spec_in(form.set(kind="free")).tasks
    assert [(task.name, task.kind) for task in tasks] == [(None, "text"), ("b", "free")]


def test_an_added_table_that_matches_no_item_says_so_and_can_be_replaced(app):
    form = add(app, form_for(app, BATCH), ("key.csv", b"code,gold\nx,1\ny,2\n"))
    assert "not clear which column is the item" in form.html
    assert "has a reference in key.csv" in form.pick("table.item", "code").html
    assert form.send({"action": "import"}).status_code == 400
    assert cells(app, add(app, form, ANSWER_KEY).start())[0]["recounted"] == 0.75


def test_references_that_begin_after_the_previewed_rows_do_not_bar_the_import(app):
    form = form_for(app, jsonl([{"item": f"q{n}", "output": "Answer: 4"} for n in range(1002)]))
    add(app, form, ("key.csv", b"id,gold\nq1000,4\nq1001,4\n"))
    assert "At least 1,000 outputs" in form.html
    assert cells(app, form.start())[0]["n"] == 1002


def test_an_added_schema_is_taken_as_the_schema(app):
    outputs, (_, schema), _ = triage()
    form = add(app, form_for(app, outputs), ("ticket.json", schema.encode()))
    assert cells(app, form.start())[0]["statuses"] == {"invalid": 10}


def test_a_spec_with_a_wrong_path_keeps_the_rest_and_is_mended_by_a_pick(app):
    *files, (name, spec) = triage()
    form = form_for(app, *files, (name, spec.replace("schema.json", "shema.json")))
    assert "shema.json" in form.html
    assert spec_in(form.pick("schema", "triage/schema.json")).tasks[0].metric.field == "team"
    assert cells(app, form.start())[0]["statuses"] == {"invalid": 10}


def test_a_source_that_does_not_fit_is_kept_until_it_is_mended(app):
    spec = '[source]\nfiles = "sums.csv"\nfields = { output = "writen" }'
    form = form_for(app, UNCLEAR, spec=spec).set(kind="number")
    assert spec_in(form).sources[0].fields.output == "writen"
    assert cells(app, form.set({"role.0.written": "output"}).start())[0]["n"] == 4


def test_a_spec_that_is_no_toml_is_shown_as_it_was_sent(app):
    form = form_for(app, UNCLEAR, spec="[[task]\n")
    assert form["toml"] == "[[task]\n"
    refused = form.send({"action": "import"})
    assert (refused.status_code, "not valid TOML" in refused.text) == (400, True)
    assert spec_in(form.set(action="revert")).sources[0].files == "sums.csv"


def test_a_faulty_spec_in_the_archive_is_there_to_be_mended(app):
    *files, (name, spec) = triage()
    form = form_for(app, *files, (name, spec.replace("kind =", "knid =")))
    form.set(toml=form["toml"].replace("knid", "kind"))
    assert cells(app, form.start())[0]["statuses"] == {"invalid": 10}


def test_odd_names_stay_text_and_can_be_picked(app):
    name = '<b>"a.b"</b> & =\\'
    rows = [{"id": n, "output": "Yes", name: f"<i>{n % 2}\0\ud800"} for n in range(4)]
    form = form_for(app, ("u.zip", zipped({"<r>.jsonl": jsonl(rows)[1]})))
    assert "<b>" not in form.html and "<i>1" not in form.html
    assert spec_in(form.set({f"role.0.{name}": "model"})).sources[0].fields.model == name
    assert len(cells(app, form.start())) == 2
