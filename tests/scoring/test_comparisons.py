import pytest

from retally.contracts import Comparison, JsonMetric
from retally.outputs import UNNAMED, Run, Scorer, Verdict
from tests.scoring.batches import assess_all, comparison, contract, output

CHOICE = contract("choice", choices={"A": "copper", "B": "zinc", "C": "tin"})
SCHEMA = {"type": "object", "required": ["size"], "properties": {"size": {"enum": ["S", "L"]}}}
OBJECT = contract("json", schema=SCHEMA)
FIELD = contract("json", schema=SCHEMA, metric=JsonMetric("size"))
ESSAY = "Let us think about which of these it could be.\nOn balance the answer is B."
NOTHING = "I have looked at the question."


def read(answer, score=None):
    return Verdict(score, answer, parsed=True)


@pytest.mark.parametrize(
    ("terms", "text", "saved", "change"),
    [
        *[(CHOICE, "Answer: B", saved, "same") for saved in ("B", "(B)", "b", "zinc", ["B"], 1)],
        (CHOICE, "Answer: B", "C", "changed"),
        *[(CHOICE, "Answer: B", saved, "recovered") for saved in ("Z", "", "2", ESSAY, "A, B")],
        (CHOICE, NOTHING, "C", "lost"),
        (CHOICE, NOTHING, "Z", "same"),
        *[(contract("number"), "Answer: 1,000", s, "same") for s in ("1000.0", 1000, "$1,000.")],
        (contract("number"), "Answer: 1,000", "1", "changed"),
        (contract("number"), "Answer: 1,000", "It is about 1,000 or so", "recovered"),
        (contract("text"), "Answer: The Hague", "hague", "same"),
        (contract("text"), "Answer: The Hague", "Leiden", "changed"),
        (contract("text"), "Answer: The Hague", ESSAY, "recovered"),
        (contract("math"), "\\boxed{\\dfrac{1}{2}}", "$\\frac{1}{2}$", "same"),
        (contract("math"), "\\boxed{12}", "13", "changed"),
        (contract("math"), "\\boxed{12}", ESSAY, "recovered"),
        (OBJECT, '{"size": "S"}', {"size": "S"}, "same"),
        (OBJECT, '{"size": "S"}', '{ "size":"S" }', "same"),
        (OBJECT, '{"size": "S"}', {"size": "L"}, "changed"),
        (OBJECT, '{"size": "S"}', {"size": "XXL"}, "recovered"),
        (FIELD, '{"size": "S"}', "S", "same"),
        (FIELD, '{"size": "S"}', "L", "changed"),
        (FIELD, '{"size": "S"}', "XXL", "recovered"),
        (FIELD, '{"size": "XXL"}', "XXL", "same"),
        (FIELD, '{"size": "S", "why": "fits"}', {"size": "S"}, "same"),
        (contract("free"), "A poem.", "A poem.", None),
    ],
)
def test_answers_are_compared_in_the_kinds_own_terms(terms, text, saved, change):
    assert comparison(terms, text, None, read(saved)).change == change


def test_a_score_alone_says_nothing_about_a_change():
    assert comparison(CHOICE, "Answer: B", "B", Verdict(0.0)) == Comparison(0.0, None)
    assert comparison(CHOICE, "Answer: B", "B", None) == Comparison(None, None)


def test_the_harnesss_own_score_is_never_replaced():
    assert comparison(CHOICE, "Answer: B", "B", read("B", 0.0)).reported == 0


def test_a_saved_answer_without_a_score_is_reported_under_the_metric():
    failed = Verdict(error="no match", parsed=False)
    verdicts = [read("zinc"), read("C"), read("Z"), failed, None]
    assessed = assess_all(CHOICE, [output("Answer: B", "B", verdict) for verdict in verdicts])
    assert [one.comparisons[UNNAMED].reported for one in assessed] == [1, 0, 0, 0, None]


@pytest.mark.parametrize("other", [read("B", 1.0), Verdict(parsed=True)])
def test_no_reported_zero_is_made_up_beside_real_scores_or_unsaved_answers(other):
    failed = Verdict(error="no match", parsed=False)
    assessed = assess_all(CHOICE, [output("B", "B", failed), output("B", "B", other)])
    assert assessed[0].comparisons[UNNAMED] == Comparison(None, "recovered")
    assert assessed[1].comparisons[UNNAMED].change == "same"


def test_a_guess_counts_in_the_reported_score_but_was_not_read():
    guess = Verdict(answer="B", parsed=False, guessed=True)
    assert comparison(CHOICE, NOTHING, "B", guess) == Comparison(1.0, "same")
    assert comparison(CHOICE, "Answer: C", "B", guess) == Comparison(1.0, "recovered")


def test_a_credited_reply_is_not_recovered_though_it_was_saved_whole():
    assert comparison(CHOICE, ESSAY, "B", read(ESSAY, 1.0)).change == "same"
    assert comparison(CHOICE, ESSAY, "B", read(ESSAY, 0.0)).change == "recovered"


def test_without_a_metric_there_is_no_score_but_still_a_comparison():
    terms = contract("choice", choices=CHOICE.choices, metric=None)
    (assessed,) = assess_all(terms, [output("Answer: B", "B", read("C"))])
    assert assessed.score is None
    assert assessed.comparisons == {UNNAMED: Comparison(None, "changed")}


def test_each_scorer_gets_its_own_comparison():
    run = Run(name="run", format="test", scorers=[Scorer("strict"), Scorer("loose"), Scorer("new")])
    verdicts = {"strict": Verdict(0.0, parsed=False), "loose": read("B", 1.0)}
    (assessed,) = assess_all(CHOICE, [output("Answer: B", "B", verdicts=verdicts)], run)
    assert assessed.comparisons == {
        "strict": Comparison(0.0, "recovered"),
        "loose": Comparison(1.0, "same"),
        "new": Comparison(),
    }


def test_a_log_likelihood_row_keeps_its_reported_score_and_gets_no_other():
    (assessed,) = assess_all(CHOICE, [output("", "B", read("B", 1.0), loglikelihood=True)])
    assert assessed.score is None
    assert assessed.comparisons == {UNNAMED: Comparison(1.0, None)}
