import json
from statistics import mean

import numpy as np
import pytest

from retally.outputs import UNNAMED
from retally.scoring import entry_texts
from retally.scoring.semantic import pair_off
from tests.scoring.batches import assess_all, contract, output
from tests.scoring.study import METRIC, load_study

TERMS = contract("json", metric=METRIC)


def register(*risks):
    return {"risks": [{"description": text, "category": category} for text, category in risks]}


REFERENCE = register(
    ("Heavy rain may flood the building site", "environmental"),
    ("The price of steel could rise sharply", "financial"),
)


def test_paraphrases_match_one_to_one_and_strangers_do_not(embedder):
    answer = register(
        ("Staff may dislike the new logo", "people"),
        ("Steel may become much more expensive", "market"),
        ("The construction site could be flooded by storms", "Environmental"),
        ("Floods are possible at the site", "environmental"),
    )
    (one,) = assess_all(TERMS, [output(json.dumps(answer), REFERENCE)], embedder=embedder)
    pairs = {(match.answer, match.reference, match.same_category) for match in one.matches}
    assert pairs == {(1, 1, False), (2, 0, True)}
    assert (one.score, one.extras) == (1, {"precision": 0.5, "category_agreement": 0.5})


def test_extras_are_present_only_where_they_are_defined(embedder):
    outputs = [
        output(json.dumps(register(("Staff may dislike the new logo", "people"))), REFERENCE),
        output(json.dumps(register()), REFERENCE),
        output(json.dumps(register(("", None))), register(("", None), ("Rain", None))),
        output("No register today.", REFERENCE),
        output(json.dumps(REFERENCE), register()),
    ]
    assessed = assess_all(TERMS, outputs, embedder=embedder)
    no_match = (0, {"precision": 0})
    assert [(one.score, one.extras) for one in assessed] == [*[no_match] * 3, (0, {}), (None, {})]


def test_the_most_similar_pair_is_taken_first_and_the_threshold_is_included():
    assert pair_off(np.array([[0.8, 0.9], [0.45, 0.85], [0.44, 0.1]]), 0.45) == [
        (0, 1, 0.9),
        (1, 0, 0.45),
    ]


def test_entries_keep_their_places_whatever_their_shape():
    entries = [{"description": "a", "mitigation": "b", "category": "c"}, {"mitigation": None}, "d"]
    for value in (entries, {"risks": entries}, json.dumps({"risks": entries})):
        assert entry_texts(value, METRIC) == [("a b", "c"), ("", None), ("d", None)]


def figures(scores, extras):
    averaged = {
        name: mean(values)
        for name in ("precision", "category_agreement")
        if (values := [one[name] for one in extras if name in one])
    }
    return {"recall": mean(scores), **averaged}


def test_the_studys_published_figures_before_and_after_its_fix(corpus, embedder):
    study = load_study(corpus)
    runs = study.assess(study.read(), embedder)
    found = {(run.model, run.variant): one for (run, _), one in zip(study.runs, runs, strict=True)}
    cells = json.loads((corpus / "risk-register/expected.json").read_text())["cells"]
    assert len(cells) == len(found) == 9
    for cell in cells:
        ours = found[cell["model"], cell["variant"]]
        theirs = [one.comparisons[UNNAMED] for one in ours]
        for when, computed in {
            "before": figures([one.reported for one in theirs], [one.extras for one in theirs]),
            "after": figures([one.score for one in ours], [one.extras for one in ours]),
        }.items():
            published = {k: v for k, v in cell[when].items() if k != "unread" and v is not None}
            assert computed == pytest.approx(published, abs=0.001), (cell, when)
    everything = [one for run in runs for one in run]
    assert sum(len(one.matches) for one in everything) == 885
    changes = [one.comparisons[UNNAMED].change for one in everything]
    assert (changes.count("recovered"), changes.count("same")) == (39, 392 - 39)
