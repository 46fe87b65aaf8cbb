from concurrent.futures import ThreadPoolExecutor

import pytest

from retally.scoring import maths, show_reference
from tests.scoring.batches import contract, score

MATH = contract("math")


@pytest.mark.parametrize(
    ("answer", "reference", "expected"),
    [
        ("\\frac{1}{2}", "0.5", 1),
        ("2\\sqrt{2}", "\\sqrt{8}", 1),
        ("(x+1)^2", "$x^2 + 2x + 1$", 1),
        ("\\{2, 1\\}", "\\{1,2\\}", 1),
        ("[1, 2]", "[1,2]", 1),
        ("x = 3", 3, 1),
        ("90^\\circ", "90", 1),
        ("\\frac{\\pi}{2}", "Halving gives $\\boxed{\\pi/2}$ as the angle, from 180.", 1),
        ("\\sqrt{4}", ["7", "2"], 1),
        ("\\text{no solution}", "no solution", 1),
        ("\\text{no real roots}", "no real roots", 1),
        ("1", "[1, 2]", 0),
        ("(1, 2)", "(2, 1)", 0),
        ("[1, 2)", "[1, 2]", 0),
        ("2\\sqrt{3}", "2", 0),
        ("11/2", "1 1/2", 0),
        ("0.0000001", "0.0000002", 0),
        ("\\frac{1}{3}", "0.3", 0),
        ("3", "", None),
    ],
)
def test_maths_answers_are_scored_by_equivalence_off_the_main_thread(answer, reference, expected):
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(score, MATH, f"So \\boxed{{{answer}}}.", reference).result() == expected


def test_a_worked_solution_is_shown_as_its_result():
    assert show_reference("We add them and get $\\boxed{x+1}$.", None, MATH) == "x+1"


def test_equal_texts_and_whole_numbers_need_no_sympy(monkeypatch):
    monkeypatch.delattr(maths, "_verify")
    assert maths.equivalent("\\left( \\dfrac{1}{2}, 3 \\right)", "$(\\frac{1}{2},3)$")
    assert not maths.equivalent("12", "13")


def test_a_runaway_expression_is_stopped_and_the_next_is_still_scored():
    verifier = maths.Verifier(seconds=1.5)
    try:
        assert verifier.verify("1+1", "2")
        child = verifier._child
        with ThreadPoolExecutor(1) as pool:
            assert not pool.submit(verifier.verify, "9^{9^{9^{9}}}+1", "x").result(timeout=60)
        assert child.poll() is not None
        assert verifier.verify("2+2", "4")
    finally:
        verifier.stop()


@pytest.mark.parametrize("wrapper", ["{}", "\\text{{{}}}", "\\{{\\text{{{}}}, 1\\}}"])
def test_an_answer_that_is_python_is_not_run(wrapper, tmp_path):
    marker = tmp_path / "ran"
    assert not maths.equivalent(wrapper.format(f"open('{marker}','w')"), "x")
    assert not marker.exists()
