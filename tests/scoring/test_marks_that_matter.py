import pytest

from retally.scoring.texts import normalise


@pytest.mark.parametrize(("one", "other"), [("> )", "> ]"), ("(1, 2]", "[1, 2)"), ("2*3", "2 3")])
def test_punctuation_that_is_the_answer_tells_answers_apart(one, other):
    assert normalise(one) != normalise(other)


@pytest.mark.parametrize(("one", "other"), [("> ) ]", ">)]."), ("(1,2]", "(1, 2]"), ("**7**", "7")])
def test_spacing_and_emphasis_still_do_not(one, other):
    assert normalise(one) == normalise(other)
