"""Whatever a file holds, it is read or refused. What is read can be counted, shown and verified."""

import bz2
import gzip
import json
import lzma
import random

import pytest

from retally import RuleSet, read
from retally.errors import InputError
from retally.formats import Spec
from tests.faults.oddities import ODD_TEXTS, trying, with_odd_bytes, with_odd_value
from tests.faults.ordeal import assert_sound
from tests.formats import uploads
from tests.formats.harnesses import samples
from tests.reading.test_properties import FRAGMENTS
from tests.records.cases import amended, export_of, packed, unpacked
from tests.support.fuzzing import SCALE
from tests.support.studies import SCHEMA, quiz_rows

ROWS = list(quiz_rows(3, topic="ores", repeat=0, output_tokens=9, max_tokens=64, prompt="Which?"))
FLAT = [row | {"choices": "['A', 'B', 'C', 'D']"} for row in ROWS]
LINES = uploads.jsonl(ROWS).encode()
RULES = {
    "reason": "Format only.",
    "rule": [
        {"type": "key-synonym", "key": "team", "synonym": "group"},
        {"type": "fill-from-metadata", "key": "ticket", "from": "item"},
        {"type": "answer-cue", "cue": "Verdict"},
        {"type": "answer-pattern", "pattern": r"pick (\w+)"},
        {"type": "reasoning-delimiters", "open": "<<", "close": ">>"},
        {"type": "json-start", "after": "RESULT"},
        {"type": "turn-off", "rule": "latex"},
    ],
}
SPEC = {
    "source": [
        {
            "files": ["replies/{model}.json"],
            "rows": "rows",
            "fields": {"item": "id", "output": "reply.0", "harness_score": "ok", "task": "set"},
            "values": {"variant": "plain", "max_tokens": 9},
            "slices": ["topic"],
            "pool": True,
        },
        {"files": "wide.csv", "columns": ["ash"], "fields": {"output": "{model}", "task": "set"}},
    ],
    "task": [
        {
            "name": "triage",
            "kind": "json",
            "schema": "schema.json",
            "reference": "truth/{item}.json",
            "reference_field": "gold",
            "metric": {"name": "json", "field": "team"},
        },
        {
            "name": "s*",
            "kind": "number",
            "metric": {"name": "number", "absolute_tolerance": 0.5},
            "references": {"file": "answers.csv", "item": "id", "reference": "gold"},
        },
        {"name": "quiz", "kind": "choice", "choices": ["A", "B"], "multiple": False},
    ],
}
SPECIFIED = {
    "replies/elm.json": {
        "rows": [
            {"id": "t1", "set": "triage", "reply": ['{"team": "billing"}'], "ok": 0, "topic": "a"},
            {"id": "s1", "set": "sums", "reply": ["It is 4."], "ok": 1, "topic": "b"},
        ]
    },
    "wide.csv": "set,ash\nquiz,A\n",
    "schema.json": SCHEMA,
    "truth/t1.json": {"gold": {"team": "billing"}},
    "answers.csv": "id,gold\ns1,4\n",
}


def toml_of(value, top=True):
    if isinstance(value, dict):
        pairs = [f"{json.dumps(key)} = {toml_of(each, False)}" for key, each in value.items()]
        return "\n".join(pairs) if top else f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(toml_of(each, False) for each in value)}]"
    return repr(value) if isinstance(value, float) else json.dumps(value)


def survivors(cases, attempt):
    """The cases that were not refused. Some must be, and some not, or the damage proves little."""
    kept, cases = [], list(cases)
    for case in cases:
        with trying(case):
            try:
                attempt(case)
            except InputError as error:
                assert str(error).strip()
            else:
                kept.append(case)
    assert 0 < len(kept) < len(cases)
    return kept


def rewritten(dice, archive):
    """Damage to a member, which the archive's own checksums would otherwise catch."""
    members = unpacked(archive)
    name = dice.choice([name for name in members if members[name] and "theme" not in name])
    return members | {name: with_odd_bytes(dice, members[name])}


def inspect_eval():
    log = samples.inspect()["log.json"]
    members = {f"samples/{one['id']}_epoch_1.json": one for one in log.pop("samples")}
    return uploads.zipped({"header.json": log, **members})


WHOLE_FILES = {
    "r.jsonl": lambda: LINES,
    "r.json": lambda: json.dumps({row["item"]: row for row in ROWS}).encode(),
    "r.csv": lambda: uploads.delimited(FLAT, ";").encode(),
    "r.tsv": lambda: uploads.delimited(FLAT, "\t").encode("utf-16"),
    "r.parquet": lambda: uploads.parquet(ROWS),
    "r.jsonl.gz": lambda: gzip.compress(LINES, mtime=0),
    "r.jsonl.bz2": lambda: bz2.compress(LINES),
    "r.jsonl.xz": lambda: lzma.compress(LINES),
    "r.tar": lambda: uploads.tarred({"a/" * 60 + "r.jsonl": LINES}, "w")[:3072],
    "r.zip": lambda: uploads.zipped({"inner.zip": uploads.zipped({"r.jsonl": LINES}, 0)}, 0),
    "r.eval": inspect_eval,
}


@pytest.mark.parametrize("name", WHOLE_FILES)
def test_a_file_with_bytes_lost_or_added_is_read_or_refused(tmp_path, name):
    dice, whole = random.Random(name), WHOLE_FILES[name]()
    damaged = [whole, *(with_odd_bytes(dice, whole) for _ in range(60 * SCALE))]
    assert whole in survivors(damaged, lambda data: uploads.read(tmp_path, {name: data}))


@pytest.mark.parametrize("name", ["r.xlsx", "r.eval"])
def test_a_sound_zip_with_a_damaged_member_is_read_or_refused(tmp_path, name):
    dice = random.Random(name)
    whole = uploads.workbook({"S": uploads.grid(FLAT)}) if name == "r.xlsx" else inspect_eval()
    damaged = (rewritten(dice, whole) for _ in range(80 * SCALE))
    survivors(damaged, lambda members: uploads.read(tmp_path, {name: uploads.zipped(members)}))


def assert_shown(app, audit):
    assert_sound(app.workspace, audit)
    for cell in app.get(f"/audits/{audit}/matrix")["cells"]:
        home = f"/audits/{audit}/runs/{cell['run_id']}"
        outputs = (f"{home}/outputs/{position}" for position in range(cell["n"]))
        for address in (home, f"/api/v1{home}/outputs", f"/api/v1{home}/outputs.csv", *outputs):
            with trying((address, cell["task"])):
                assert app.client.get(address).status_code == 200
    for page in ("", "/findings", "/review", "/rules", "/report", "/matrix.csv", "/export.zip"):
        assert app.client.get(f"/audits/{audit}{page}").status_code == 200


def test_rows_with_odd_fields_that_are_read_are_also_counted_and_shown(app, tmp_path, offline):
    dice = random.Random(app.workspace.db.is_sqlite)
    more = {"reasoning": "Hm.", "reasoning_tokens": 2, "error": None, "harness_error": None}
    plain = [{"reference": "4", "output": "It is 4."}, {"reference": {"a": 1}, "output": "{}"}]

    def cases():
        for number in range(30 * SCALE):
            kind = dice.choice([{}, *({"choices": None, **fields} for fields in plain)])
            rows = [row | more | kind | {"task": f"task {number}"} for row in ROWS[:2]]
            for _ in range(3):
                rows = with_odd_value(dice, rows) if any(rows) else rows
            yield f"{number}.jsonl", uploads.jsonl(rows).encode()

    files = survivors(cases(), lambda file: uploads.read(tmp_path, dict([file])))
    for start in range(0, len(files), 30):
        assert_shown(app, app.imported(*files[start : start + 30]))


def test_an_odd_spec_or_a_file_that_it_names_is_used_or_refused(tmp_path, offline):
    dice, whole = random.Random(0), toml_of(SPEC)
    named = {name: SPECIFIED[name] for name in SPECIFIED if name.endswith(".json")}

    def cases():
        yield whole, {}
        for _ in range(100 * SCALE):
            yield toml_of(with_odd_value(dice, SPEC)), {}
            yield with_odd_bytes(dice, whole.encode()).decode(errors="replace"), {}
            yield whole, {name: json.dumps(v) for name, v in with_odd_value(dice, named).items()}

    def attempt(case):
        spec = Spec.from_toml(case[0])
        assert Spec.from_toml(spec.to_toml()).to_toml() == spec.to_toml()
        uploads.read(tmp_path, {"study.zip": uploads.zipped(SPECIFIED | case[1])}, spec)

    assert (whole, {}) in survivors(cases(), attempt)


def test_odd_rules_are_refused_or_can_be_saved_and_read_with():
    dice, whole = random.Random(0), toml_of(RULES)
    pieces = [
        *FRAGMENTS,
        *ODD_TEXTS,
        "Verdict",
        "pick ",
        "<<",
        ">>",
        "RESULT",
        '{"group": "billing"}',
    ]
    tasks = [{"kind": kind} for kind in ("number", "math", "text")]
    tasks += [{"kind": "choice", "choices": ["A", "B"]}, {"kind": "json", "schema": SCHEMA}]

    def cases():
        yield whole
        for _ in range(150 * SCALE):
            yield toml_of(with_odd_value(dice, RULES))
            yield with_odd_bytes(dice, whole.encode()).decode(errors="replace")

    def attempt(case):
        rules = RuleSet.from_toml(case)
        assert RuleSet.from_toml(rules.to_toml()).to_dict() == rules.to_dict()
        for task in tasks * 3:
            text = "".join(dice.choices(pieces, k=dice.randrange(12)))
            with trying((case, text)):
                span = read(text, **task, rules=rules, metadata={"item": "T-1"}).span
                assert span is None or 0 <= span[0] <= span[1] <= len(text)

    assert whole in survivors(cases(), attempt)


def test_an_odd_schema_or_list_of_choices_is_refused_or_read_with(offline):
    dice = random.Random(0)
    step = {"type": "object", "properties": {"n": {"type": "integer", "minimum": 0}}}
    schema = {
        **SCHEMA,
        "$defs": {"step": step},
        "properties": {
            **SCHEMA["properties"],
            "steps": {"type": "array", "items": {"$ref": "#/$defs/step"}, "minItems": 1},
            "code": {"anyOf": [{"pattern": "^a+$"}, {"const": None}]},
        },
    }
    answer = {"ticket": "T", "team": "Billing", "steps": [{"n": 1}], "code": "aa"}
    choices = {"A": "oak", "B": "7", "C": "none of these"}

    def cases():
        for _ in range(150 * SCALE):
            text = json.dumps(with_odd_value(dice, answer))
            yield text, {"kind": "json", "schema": with_odd_value(dice, schema)}
            label, option = dice.choice(ODD_TEXTS), dice.choice(ODD_TEXTS)
            yield (
                f"Answer: {label} {option}",
                {"kind": "choice", "choices": choices | {label: option}},
            )

    survivors(cases(), lambda case: read(case[0], **case[1]))


@pytest.mark.parametrize("database", [None], ids=["sqlite"])
def test_an_export_with_odd_rows_is_refused_or_can_be_shown(app, offline):
    dice, members = random.Random(0), unpacked(export_of(app, amended(app)))
    del members["SHA256SUMS"]
    tables = [name for name in members if name.endswith((".json", ".jsonl")) and members[name]]
    for _ in range(12 * SCALE):
        name = dice.choice(tables)
        lines = members[name].splitlines() if name.endswith("l") else [members[name]]
        rows = with_odd_value(dice, [json.loads(line) for line in lines])
        changed = members | {name: uploads.jsonl(rows).encode()}
        with trying((name, [row for row in rows if row not in map(json.loads, lines)])):
            reply = app.client.post("/api/v1/audits", files={"files": ("a.zip", packed(changed))})
            assert reply.status_code < 500, reply.text
            app.finish_jobs()
            (latest, *_) = app.get("/audits")
            assert "unexpectedly" not in (latest["job"]["error"] or "")
            for page in ("", "/uploads", "/rules/ledger"):
                assert app.client.get(f"/audits/{latest['id']}{page}").status_code < 500
