"""Runs that arrive together or one after another are each scored as what they are."""

import pytest

from retally.audits import counting
from retally.audits.counts import find_count
from retally.audits.verifying import verify
from tests.rules.acts import amend, change, pin, turn_off
from tests.support.studies import jsonl

pytestmark = pytest.mark.parametrize("database", [None])

METALS = ["copper", "zinc", "iron", "tin"]


def rows(model, row):
    return jsonl(
        ({"model": model, "item": str(at)} | row(at) for at in range(12)), f"{model}.jsonl"
    )


def choice(at):
    return {"choices": METALS, "reference": "ABCD"[at % 4], "output": f"Answer: {'ABCD'[at % 4]}"}


def number(at):
    return {"reference": str(at + 10), "output": f"The answer is {at + 10}."}


def having(row, **fields):
    return lambda at: {key: value for key, value in (row(at) | fields).items() if value is not None}


def counted_from(base):
    return lambda at: choice(at) | {"reference": at % 4 + base}


def formula(at):
    return {"reference": f"\\sqrt{{{at + 2}}}", "output": f"\\boxed{{\\sqrt{{{at + 2}}}}}"}


SEVERAL = having(choice, reference=["A", "B"], output="Answer: A, B")
CREDITED = having(choice, harness_score=1)
DISPROVING = having(CREDITED, output="Answer: A")


def imported(app, first, second, together=False):
    if together:
        return app.imported(rows("m", first), rows("n", second))
    return app.imported(rows("n", second), audit=app.imported(rows("m", first)))


def scores(app, audit):
    access = app.access(audit)
    assert verify(app.workspace, access.audit).outcome == "passed"
    return {cell.model: (cell.task, cell.recounted) for cell in find_count(access).cells}


def sentences(app, audit):
    return " ".join(event["sentence"] for event in app.get(f"/audits/{audit}/ledger"))


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize(
    ("first", "second"),
    [(choice, number), (counted_from(0), counted_from(1)), (choice, SEVERAL), (number, formula)],
)
def test_runs_of_different_forms_keep_their_scores(app, first, second, together):
    found = scores(app, imported(app, first, second, together))
    assert [score for _, score in found.values()] == [1.0, 1.0]


def test_a_run_of_another_kind_gets_a_task_that_its_like_then_join(app):
    audit = imported(app, having(choice, task="t"), having(number, task="t"))
    app.imported(
        rows("o", having(number, task="t")), rows("n", having(number, task="t")), audit=audit
    )
    assert scores(app, audit) == {"m": ("t", 1), "n": ("t (number)", 1), "o": ("t (number)", 1)}
    assert len(find_count(app.access(audit)).cells) == 3


def test_a_run_that_the_tasks_contract_can_score_joins_it(app):
    assert scores(app, imported(app, counted_from(1), choice)) == {"m": ("", 1), "n": ("", 1)}


def test_essays_are_not_read_as_choices(app):
    essay = having(number, reference="A long model answer " * 6, output="An essay.")
    assert scores(app, imported(app, essay, choice)) == {"m": ("", None), "n": ("choice", 1)}


@pytest.mark.parametrize("row", [choice, number])
def test_references_that_come_later_are_scored(app, row):
    audit = imported(app, having(row, reference=None), row)
    assert scores(app, audit) == {"m": ("", None), "n": ("", 1)}
    assert "now has a recount" in sentences(app, audit)


def test_references_that_come_later_are_scored_under_a_stated_kind(app):
    spec = ("retally.toml", b'[[task]]\nname = "t"\nkind = "number"\n')
    audit = app.imported(rows("m", having(number, reference=None)), spec)
    app.imported(rows("n", number), spec, audit=audit)
    assert scores(app, audit)["n"] == ("t", 1)


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize("marks", [(0, 0.5), (0.5, 0)])
def test_a_run_of_zeros_does_not_hide_that_a_task_gives_part_marks(app, marks, together):
    audit = imported(app, *(having(number, harness_score=mark) for mark in marks), together)
    assert scores(app, audit) == {"m": ("", None), "n": ("", None)}


def test_the_ledger_says_when_an_upload_ends_a_recount(app):
    assert "left without a recount. Read as choice" in sentences(
        app, imported(app, CREDITED, DISPROVING)
    )


@pytest.mark.parametrize("moment", ["waiting", "about to publish"])
def test_a_guard_pinned_during_an_import_holds(app, monkeypatch, moment):
    audit = app.imported(rows("m", CREDITED))
    app.upload(rows("n", DISPROVING), audit=audit, finish=False)
    diagnose = counting.diagnose

    def pin_and_diagnose(*arguments):
        monkeypatch.undo()
        pin(app, audit, 0)
        return diagnose(*arguments)

    if moment == "waiting":
        pin(app, audit, 0)
    else:
        monkeypatch.setattr(counting, "diagnose", pin_and_diagnose)
    app.finish_jobs()
    amend(app, audit, turn_off("boxed"))
    assert scores(app, audit) == {"m": ("", None), "n": ("", None)}


def test_later_references_do_not_break_a_guard(app):
    audit = app.imported(rows("m", having(number, reference=None)))
    pin(app, audit, 0)
    app.imported(rows("n", number), audit=audit)
    amend(app, audit, turn_off("boxed"))
    assert "guard" in find_count(app.access(audit)).basis.contracts[""].unscored_because


def other_split(at):
    """Its first item has the key and options of the other split's."""
    key = "ADBC"[at % 4]
    return choice(at) | {"variant": "valid", "reference": key, "output": f"Answer: {key}"}


def recounts(app, audit):
    return {model: round(score * 12) for model, (_, score) in scores(app, audit).items()}


def test_a_correction_reaches_only_the_split_that_it_names(app):
    audit = imported(app, having(choice, variant="test"), other_split)
    app.imported(rows("o", having(choice, variant="test, reworded")), audit=audit)
    refusal = change(app, audit, "", 400, references={"0": "B"})["error"]
    assert "“0 in test”" in refusal
    entry = change(app, audit, "", references={"0 in test": "B"})["entry"]
    assert entry["detail"]["changes"] == ["The reference of 0 in test is B in place of A."]
    assert recounts(app, audit) == {"m": 11, "n": 12, "o": 11}
    change(app, audit, "", references={"0 in valid": "C", "0 in test": None})
    assert recounts(app, audit) == {"m": 12, "n": 11, "o": 12}


def test_a_correction_does_not_reach_shuffled_options(app):
    audit = imported(app, choice, having(choice, choices=METALS[::-1]))
    assert "“0 in m”" in change(app, audit, "", 400, references={"0": "B"})["error"]
    change(app, audit, "", references={"0 in m": "B"})
    assert recounts(app, audit) == {"m": 11, "n": 12}


def test_a_correction_reaches_a_later_model_but_not_a_later_split(app):
    audit = app.imported(rows("m", choice))
    change(app, audit, "", references={"0": "B", "1": "C"})
    app.imported(rows("n", other_split), rows("o", choice), audit=audit)
    assert recounts(app, audit) == {"m": 10, "n": 12, "o": 10}
