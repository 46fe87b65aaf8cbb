import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retally.contracts import Contract, JsonMetric, NumberMetric
from retally.errors import InputError
from retally.formats import Spec
from retally.formats.spec import Fields, ReferenceTable, SourceSpec, TaskSpec, Values
from tests.formats.uploads import jsonl, passed_over, read, zipped

MANUAL = Path(__file__).parents[2] / "docs" / "spec.md"
SPEC = """
[source]
files = "out/{model}/*.json"
[source.fields]
item = "case"
output = "said.0.words"
[[task]]
name = "plans"
schema = "schema.json"
reference = "truth/{item}.json"
"""
STUDY = {
    "out/ash/1.json": {"case": "a", "said": [{"words": "{}"}]},
    "out/ash/2.json": {"case": "b", "said": [{"words": "[]"}]},
    "truth/a.json": {"steps": 1},
    "truth/b.json": {"steps": 2},
    "schema.json": {"type": "object"},
}
WRAPPED = {f"study/{path}": content for path, content in STUDY.items()}
ROWS = jsonl(
    [{"item": 1, "output": "4", "task": "sums"}, {"item": 2, "output": "5", "task": "sums"}]
)


@pytest.mark.parametrize(
    "upload",
    [
        {"u.zip": zipped(STUDY | {"retally.toml": SPEC})},
        {"u.zip": zipped(WRAPPED | {"study/retally.toml": "\ufeff" + SPEC})},
        {"u.zip": zipped(STUDY), "mine.toml": SPEC},
        {"u.zip": zipped(WRAPPED | {"study/retally.toml": "stale"}), "retally (1).toml": SPEC},
        WRAPPED | {"study/retally.toml": SPEC},
    ],
    ids=["inside", "wrapped", "beside", "beside wins", "dropped folder"],
)
def test_spec_is_found_and_its_paths_resolve(tmp_path, upload):
    (run,) = read(tmp_path, upload)
    assert run.names == ("ash", "plans", "")
    assert [(o.text, o.reference) for o in run.outputs] == [
        ("{}", {"steps": 1}),
        ("[]", {"steps": 2}),
    ]
    assert run.contract == Contract(kind="json", metric=JsonMetric(), schema={"type": "object"})


def test_files_that_a_spec_does_not_name_are_passed_over(tmp_path):
    upload = {"u.zip": zipped(STUDY | {"old.jsonl": ROWS, "retally.toml": SPEC})}
    assert passed_over(tmp_path, upload) == {"old.jsonl": "The spec does not name it."}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "output =",
            "ouptut =",
            "in source 1, fields: unknown field `ouptut`. Did you mean `output`",
        ),
        ("[[task]]", "[[tasks]]", "retally.toml: unknown field `tasks`. Did you mean `task`"),
        (
            "name =",
            'kind = "JSON"\nname =',
            "task 1, kind: unknown value `JSON`. Did you mean `json`",
        ),
        ("name =", 'metric = {name = "jsn"}\nname =', "unknown name `jsn`. Did you mean `json`"),
        ("name =", 'metric = {name = "json", feld = ""}\nname =', "Did you mean `field`"),
        ("name =", 'kind = "math"\nname =', 'task 1: a `schema` needs kind = "json"'),
        ('"case"', "3", "source 1, fields, item: Expected `str"),
        ('"case"', "case", "not valid TOML.*line 5"),
        ('"case"', '"cases"', "1.json has no column `cases`.*Did you mean `case`"),
        ("schema.json", "../schema.json", "leaves the archive"),
        ("schema.json", "/srv/schema.json", "leaves the archive"),
        ("schema.json", "shema.json", "no such file. Did you mean `schema.json`"),
        ("out/{model}", "outs/{model}", "as `files`, and the upload holds no such file"),
        ("truth/{item}", "truth/a", "has no {item}"),
        ('"case"', '"said.0.words"', "No item of .* has a reference in truth/"),
    ],
)
def test_faulty_spec_names_the_place_and_the_cure(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, {"u.zip": zipped(STUDY), "retally.toml": SPEC.replace(old, new)})


def test_task_that_no_run_has_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"task `sum`, and no run does. Did you mean `sums`"):
        read(tmp_path, {"r.jsonl": ROWS}, '[[task]]\nname = "sum"\nkind = "text"')


def test_stated_kind_outranks_the_inferred_and_is_unscored_without_references(tmp_path):
    (run,) = read(tmp_path, {"r.jsonl": ROWS}, '[task]\nkind = "choice"\nchoices = ["4", "5"]')
    assert (run.contract.kind, run.contract.inferred) == ("choice", False)
    assert (run.contract.choices, run.contract.metric) == ({"4": "", "5": ""}, None)


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("key.csv", "ID;Question;Answer\n2.0;Three and three?;6\n1.0;Two and two?;4\n"),
        ("key.json", {"1": "4", "2": "6"}),
        ("key.json", {"data": [{"id": 1, "gold": "4"}, {"id": 2, "gold": "6"}]}),
    ],
)
def test_second_table_makes_a_batch_file_scorable(tmp_path, name, key):
    body = {"model": "ash", "choices": [{"index": 0, "message": {"content": "4"}}]}
    reply = {"response": {"status_code": 200, "body": body}, "error": None}
    batch = jsonl({"custom_id": item} | reply for item in "123")
    (run,) = read(tmp_path, {"b.jsonl": batch, name: key}, f'[task.references]\nfile = "{name}"')
    assert [output.reference for output in run.outputs] == ["4", "6", None]
    assert run.contract.metric == NumberMetric()
    assert run.run.settings["outputs missing from the references"].startswith("1,")


def test_item_with_two_references_is_refused(tmp_path):
    files = {"r.jsonl": ROWS, "key.csv": "id,answer\n1,4\n1,5\n"}
    with pytest.raises(InputError, match=r"key.csv, line 3: the item '1' comes again"):
        read(tmp_path, files, '[task.references]\nfile = "key.csv"')


def test_source_settings_override_the_guess(tmp_path):
    rows = jsonl([{"response": "a", "answer": "b", "topic": "t", "level": "hard"}])
    spec = """
    [source]
    files = "*.jsonl"
    pool = true
    slices = ["Level"]
    fields = {reference = ""}
    values = {model = "ash", max_tokens = 64}
    """
    (run,) = read(tmp_path, {"a.jsonl": rows, "b.jsonl": rows}, spec)
    assert run.names == ("ash", "", "")
    seen = [(o.reference, o.max_tokens, o.slices) for o in run.outputs]
    assert seen == [(None, 64, {"level": "hard"})] * 2


def test_spec_survives_being_written_and_read():
    examples = re.findall(r"```toml\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    assert examples
    for spec in map(Spec.from_toml, [SPEC, *examples]):
        assert Spec.from_toml(spec.to_toml()) == spec


def test_manual_names_every_field():
    tables = (Fields, Values, SourceSpec, TaskSpec, ReferenceTable)
    names = {name for table in tables for name in table.__struct_fields__}
    assert {name for name in names if f"`{name}`" not in MANUAL.read_text()} == set()


WORDS = st.sampled_from(["source", "task", "fields", "files", "kind", "metric", "name", "json", ""])


@given(
    st.dictionaries(
        WORDS,
        st.recursive(
            WORDS | st.integers(),
            lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
            max_leaves=6,
        ),
        max_size=2,
    )
)
def test_any_table_is_a_spec_or_a_clear_error(data):
    try:
        spec = Spec.from_dict(data, "mine.toml")
    except InputError as error:
        assert str(error).startswith("mine.toml")
    else:
        assert Spec.from_toml(spec.to_toml()) == spec
