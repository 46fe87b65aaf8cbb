import pytest

from retally.formats.inference import infer_contract
from retally.outputs import Output, Run, Verdict

METALS = [f"{metal} ore {grade}" for metal in ("tin", "zinc", "lead") for grade in "wxyz"]


def inferred(references, texts, scores=()):
    sample = [
        Output(item=str(at), reference=reference, text=text)
        for at, (reference, text) in enumerate(zip(references, texts, strict=True))
    ]
    for output, score in zip(sample, scores, strict=False):
        output.verdicts = {"": Verdict(score)}
    return infer_contract(Run(name="run", format="test"), sample)


@pytest.mark.parametrize(
    ("references", "texts", "scores", "because"),
    [
        (METALS, METALS, [1, 0.6, 0] * 4, "part marks"),
        (range(12), ["7"] * 12, [1, 3, 5] * 4, "grades"),
        ([["tin"] * 8 + ["ore", "lead"]] * 12, METALS, (), "annotators"),
        ([0, 1] * 6, ["cheerful", "gloomy"] * 6, (), "number classes"),
        (["?"] * 12, METALS, (), "stand-in"),
        (METALS, ["I cannot help with that."] * 12, [1] * 12, "do not hold the reference"),
        (METALS, [f"They dig {ore} up in the north." for ore in METALS], (), "sentences"),
    ],
)
def test_a_task_with_scoring_of_its_own_gets_no_recount(references, texts, scores, because):
    contract = inferred(references, texts, scores)
    assert (contract.kind, contract.metric) == ("free", None)
    assert because in contract.unscored_because


@pytest.mark.parametrize(
    ("references", "texts", "scores", "kind"),
    [
        (range(12), ["7"] * 12, [-1, 1] * 6, "number"),
        (range(12), ["7"] * 12, [0, 100] * 6, "number"),
        ([0, 1] * 6, ["I would have to count them."] * 12, [0] * 12, "number"),
        ([["tin", "Sn", "stannum", "white tin", "grey tin"]] * 12, ["tin"] * 12, (), "text"),
        (METALS, [f"Answer: {ore}" for ore in METALS], (), "text"),
        (["] )", "> ]"] * 6, ["So the answer is ] ).", "It is > ]."] * 6, [1] * 12, "text"),
        (["北方", "南方"] * 6, ["答案是北方", "答案是南方"] * 6, [1] * 12, "text"),
    ],
)
def test_an_ordinary_task_keeps_its_recount(references, texts, scores, kind):
    contract = inferred(references, texts, scores)
    assert (contract.kind, contract.unscored_because) == (kind, None)


def test_options_are_still_read_where_part_marks_stop_the_recount():
    contract = inferred(["A", "B"] * 6, ["A"] * 12, [1, 0.25] * 6)
    assert (contract.kind, contract.metric) == ("choice", None)


@pytest.mark.parametrize(
    ("texts", "choices"),
    [(["The tone is gloomy."] * 12, {"cheerful": "", "gloomy": ""}), (METALS, None)],
)
def test_words_that_references_and_replies_keep_using_are_options(texts, choices):
    assert inferred(["gloomy", "cheerful"] * 6, texts).choices == choices
