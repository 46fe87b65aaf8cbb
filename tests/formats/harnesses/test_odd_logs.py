"""What holds for every importer, whatever its files hold."""

import json
import random

import msgspec
import pytest

from retally.errors import InputError
from retally.outputs import Output, Run
from tests.formats.harnesses import samples
from tests.formats.replies import samples as replies
from tests.support.fuzzing import SCALE
from tests.support.harnesses import runs_in, runs_of, write_logs

EVERY_SAMPLE = (*samples.ALL, *replies.ALL)
ODD_VALUES = (
    None,
    True,
    -1,
    10**400,
    1.5,
    float("nan"),
    "",
    "x",
    [],
    [[]],
    [None],
    ["x", 1],
    {},
    {"x": {}},
)
CHANGES = 150 * SCALE


def places_in(value):
    steps = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for step in steps:
        yield value, step
        yield from places_in(value[step])


@pytest.mark.parametrize("sample", samples.ALL)
def test_no_key_of_a_configuration_is_kept(tmp_path, sample):
    assert samples.SECRET not in repr(runs_of(tmp_path, sample()))


@pytest.mark.parametrize("sample", EVERY_SAMPLE)
def test_a_byte_order_mark_and_crlf_change_nothing(tmp_path, sample):
    clean = runs_of(tmp_path, sample())
    for path in tmp_path.rglob("*.json*"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert runs_in(tmp_path) == clean


@pytest.mark.parametrize("sample", EVERY_SAMPLE)
@pytest.mark.parametrize("order", [sorted, reversed])
def test_the_order_of_keys_changes_nothing(tmp_path, sample, order):
    def reordered(content):
        return json.loads(json.dumps(content), object_pairs_hook=lambda pairs: dict(order(pairs)))

    def facts(runs):
        for output in (output for one in runs for output in one.outputs):
            output.origin = ""
        return [(one.run.model, one.run.task, one.contract, one.outputs) for one in runs]

    files = sample()
    clean = runs_of(tmp_path, files)
    saved_again = {name: reordered(files[name]) for name in files if ".json" in name}
    assert facts(runs_of(tmp_path, saved_again)) == facts(clean)


@pytest.mark.parametrize("sample", EVERY_SAMPLE)
def test_a_missing_or_odd_field_gives_well_typed_outputs_or_a_clear_refusal(tmp_path, sample):
    dice, whole = random.Random(0), sample()
    write_logs(tmp_path, whole)
    names = [name for name in whole if name.endswith((".json", ".jsonl"))]
    for _ in range(CHANGES if names else 0):
        name = dice.choice(names)
        content = json.loads(json.dumps(whole[name]))
        holder, step = dice.choice(list(places_in(content)))
        if dice.random() < 0.2:
            del holder[step]
        else:
            holder[step] = dice.choice(ODD_VALUES)
        try:
            runs = runs_of(tmp_path, {name: content})
        except InputError as error:
            assert ".json" in str(error)
        else:
            for one in runs:
                msgspec.convert(msgspec.to_builtins(one.run), Run)
                msgspec.convert(msgspec.to_builtins(one.outputs), list[Output])
        write_logs(tmp_path, {name: whole[name]})


@pytest.mark.parametrize(
    "sample", [one for one in EVERY_SAMPLE if one is not replies.other_batches]
)
def test_a_file_that_was_cut_short_is_refused_by_name(tmp_path, sample):
    files = sample()
    name = next(name for name in files if not name.endswith(("request.json", "questions.jsonl")))
    path = write_logs(tmp_path, {name: files[name]}) / name
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError) as refusal:
        runs_in(tmp_path)
    assert path.name in str(refusal.value)
