import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from retally.analysis import CountedRun, Selection, Tally, cells_of, select
from retally.contracts import Assessment, Comparison, read_output
from retally.errors import InputError
from retally.outputs import Output, Run, fingerprint
from retally.reading import STANDARD
from tests.analysis.casting import CHOICE, CUT_TEXT

RUN = Run(name="r", format="test")
AWKWARD = st.sampled_from(["", "a", "a=b", "\x00", "\ud800", "<b>", "数"])
SIZES = st.sampled_from([None, 0, 7, -3, 10**30])
OUTPUTS = st.builds(
    Output,
    item=AWKWARD,
    text=st.sampled_from(["Answer: A", "Answer: B", CUT_TEXT, "", "!" * 400, "\ud800"]),
    repeat=st.sampled_from([0, 1, -1, 10**30]),
    slices=st.dictionaries(AWKWARD, AWKWARD, max_size=2),
    error=st.none() | AWKWARD,
    output_tokens=SIZES,
    max_tokens=SIZES,
    loglikelihood=st.booleans(),
)


def tally_of(outputs):
    readings = [read_output(output, RUN, CHOICE, STANDARD) for output in outputs]
    assessments = [
        Assessment(0.5, {"precision": 0.25} if o.text else {}, comparisons={"": Comparison(1.0)})
        for o in outputs
    ]
    return Tally.of(outputs, readings, assessments, RUN, CHOICE, STANDARD)


@given(st.lists(OUTPUTS, max_size=8), st.integers(0, 8))
def test_stored_bytes_do_not_depend_on_the_batches(outputs, at):
    whole = tally_of(outputs).to_bytes()
    assert Tally.join([tally_of(outputs[:at]), tally_of(outputs[at:])]).to_bytes() == whole
    assert Tally.from_bytes(whole).to_bytes() == whole


def test_awkward_slices_survive_storage_and_can_be_selected():
    outputs = [Output(item="1"), Output(item="\ud800", slices={"a=\x00": "b=\ud800"})]
    counted = CountedRun(1, RUN, CHOICE, Tally.from_bytes(tally_of(outputs).to_bytes()))
    assert select(counted, "", Selection(slice=("a=\x00=b=\ud800",))).tolist() == [1]
    assert counted.tally.item.tolist() == [fingerprint("1"), fingerprint("\ud800")]
    assert cells_of(counted)[0].n == 2


def test_columns_are_read_in_place_and_stay_small():
    blob = tally_of([Output(item=str(at)) for at in range(2000)]).to_bytes()
    assert np.shares_memory(Tally.from_bytes(blob).score, np.frombuffer(blob, np.uint8))
    assert len(blob) < 64 * 2000


def test_a_field_that_names_each_item_is_no_slice_however_it_is_batched():
    outputs = [Output(item="q", slices={"id": str(at), "half": str(at % 2)}) for at in range(1500)]
    for at in (700, 1200):
        joined = Tally.join([tally_of(outputs[:at]), tally_of(outputs[at:])])
        assert list(joined.slices) == ["half"]
        assert joined.to_bytes() == tally_of(outputs).to_bytes()


def test_rare_causes_are_folded_and_no_output_is_dropped():
    errors = ["overloaded"] * 5 + [f"no route {at // 100} {at % 100}" for at in range(2500)]
    outputs = [Output(item="q", error=error) for error in errors]
    counts = Tally.join([tally_of(outputs[:9]), tally_of(outputs[9:])]).causes.counts()
    assert (counts["error:overloaded"], counts["error:other, rarer causes"]) == (5, 501)
    assert sum(counts.values()) == len(outputs)


def test_a_newer_or_damaged_tally_is_refused_with_the_cure():
    blob = tally_of([Output(item="1")]).to_bytes()
    with pytest.raises(InputError, match="Upgrade Retally"):
        Tally.from_bytes(blob[:4] + b"\x63" + blob[5:])
    for damaged in (b"", b"not a tally at all", blob[:40], blob[:-16]):
        with pytest.raises(InputError, match="damaged"):
            Tally.from_bytes(damaged)
