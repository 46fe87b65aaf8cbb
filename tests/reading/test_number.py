import pytest

from retally import canonical_number, read


def outcome(text, **options):
    reading = read(text, kind="number", **options)
    return reading.answer or reading.status


@pytest.mark.parametrize(
    ("written", "canonical"),
    [
        ("0", "0"),
        ("-0.0", "0"),
        ("007", "7"),
        ("+3", "3"),
        (".50", "0.5"),
        ("1,234.50", "1234.5"),
        ("1 234 567", "1234567"),
        ("1\u202f234", "1234"),
        ("1\\,234", "1234"),
        ("1,\\!234", "1234"),
        ("12,34,567", "1234567"),
        ("1.234,5", "1234.5"),
        ("1.234.567", "1234567"),
        ("3,5", "3.5"),
        ("0,125", "0.125"),
        ("-$40", "-40"),
        ("\\$1,200", "1200"),
        ("€9.90", "9.9"),
        ("35%", "35"),
        ("1e-3", "0.001"),
        ("6.02 × 10²³", "602000000000000000000000"),
        ("2.5 \\times 10^{-2}", "0.025"),
        ("-14/6", "-7/3"),
        ("8/2", "4"),
        ("-\\dfrac{7}{3}", "-7/3"),
        ("\\frac{-7}{3}", "-7/3"),
        ("\\frac12", "1/2"),
        ("2 1/2", "5/2"),
        ("2\\frac{1}{2}", "5/2"),
        ("¾", "3/4"),
        ("４２", "42"),
        ("٤٢", "42"),
        ("twenty-one", "21"),
        ("one hundred and five", "105"),
        ("2.5 million", "2500000"),
        ("123456789012345678901234567890.25", "123456789012345678901234567890.25"),
    ],
)
def test_each_way_to_write_a_number_has_one_canonical_form(written, canonical):
    assert canonical_number(written) == canonical
    assert outcome(f"Answer: {written}") == canonical
    assert outcome(f"The result is $\\boxed{{{written}}}$.") == canonical


@pytest.mark.parametrize("text", ["", "many", "1/0", "3 or 4", "1, 2", "2x", "1e9999", "9" * 5000])
def test_what_is_not_one_number_has_no_canonical_form(text):
    assert canonical_number(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "48",
        "48 eggs",
        "**48**",
        "$48",
        "x = 48",
        "6 × 8 = 48",
        "48\n\nThere are 6 boxes of 8.",
        "6 boxes of 8 make 48.\n#### 48",
        "Answer: 48 (6 boxes of 8)",
        "Answer: 48 cm^2",
        "Answer: 48 cm²",
        "Answer: $48^\\circ$",
        "Answer: 48 - the product of both",
        "Answer: approximately 48",
        "Answer: 6 * 8 = 48",
        "Answer: 6(8) = 48",
        "Answer: 6 boxes × 8 eggs = 48 eggs",
        "Answer: She has 48 eggs after 2 days.",
        "**Final Answer:**\nShe sells **48 eggs** in 2 days.",
        "The answer is 48, since 6 × 8 = 48.",
        "The answer is 48 hours or 2 days.",
        "The final answer is 48. I hope it is correct.",
        "Answer:\n1. There are 6 boxes.\n2. Each holds 8.\n\nSo there are 48 eggs.",
        "\\[\n\\boxed{x = 48}\n\\]",
        "\\boxed{\\$48}",
        "\\boxed{48\\%}",
        "\\boxed{\\text{48 eggs}}",
        "\\boxed{\\boxed{48}}",
        "A box holds \\boxed{8}. Six of them hold six times that many, giving \\boxed{48}.",
        "<answer> 48 </answer>",
        '{"answer": 48}',
        "**Answer: $48** (6 boxes × $8)",
        "\\boxed{\\textbf{(C) } 48}",
        "Answer:\n- 48 eggs",
        "Therefore, she is 48 when her son is 12.",
        "The crate has 6 boxes. There are 48 eggs in it.",
        "There are 60 eggs. Of those, 48 are brown.",
        "Score: 48",
        "Score: 48\nThe essay is clear, though there are 3 slips of the pen in it.",
        "Result: 8\nThat is for one box, and we have six of them.\nSo she has 48 eggs.",
        "Answer: 6 boxes of 8 make 48.",
        "Answer: 2 * 3 = 6 boxes. Then 6 * 8 = 48 eggs.",
        "She buys 6 boxes. Each holds 8 eggs. She now has 48 eggs.",
        "She buys 6 boxes. Each holds 8 eggs. She has 48 eggs.",
        "Therefore, after 3 weeks she has saved $48.",
        "So, the 6 boxes hold 48 eggs.",
        "In 2019 the farm had 48 hens.",
        "There are 48 eggs with a mass of more than 60 g.",
        "Each box has 8, and 6 × 8 = 48.\n\nShe has **48** eggs.\n\nLet me know if 1 is off!",
        "There are forty-eight eggs.",
        "The answer is 40. Wait, I made a mistake: 6 × 8 = 48.",
        "The answer is 47.6. Rounded to a whole egg, the answer is 48.",
        "Thus she has 48 eggs.\n\nQuestion: A hen lays 3 eggs. How many in 2 days?\nAnswer: 6",
        "We need the count when n is 6.\nProblem: boxes of 8.\nSo the answer is 48.",
        "所以一共有48个鸡蛋。",
        "Die Antwort lautet 48.",
    ],
)
def test_the_stated_number_is_told_from_the_mentioned_ones(text):
    assert outcome(text) == "48"
    assert outcome(text, finish_reason="stop") == "48"


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("Answer: 3 or 4", "ambiguous"),
        ("Answer: 3-4", "ambiguous"),
        ("Answer: 3, 4, 5", "ambiguous"),
        ("The answer is between 3 and 4.", "ambiguous"),
        ("\\boxed{3} and \\boxed{4}", "ambiguous"),
        ("\\boxed{2\\sqrt{3}}", "invalid"),
        ("\\boxed{2^{10}}", "invalid"),
        ("Answer: 3π", "invalid"),
        ("Answer: 5 + 2", "invalid"),
        ("Answer: 10:30", "invalid"),
        ("\\boxed{(3, 4)}", "ambiguous"),
        ("The answer is not 12.", "no_answer"),
        ("The answer is more than 12.", "no_answer"),
        ("We have 3 boxes, but I cannot determine how many eggs each holds.", "no_answer"),
        ("Step 1: read the question.", "no_answer"),
        ("This one is hard.", "no_answer"),
        ("As GPT-4, I find this hard.", "no_answer"),
        ("1. Count the boxes.\n2. Multiply.", "no_answer"),
        ("(a) 10\n(b) 20\n(c) 30", "no_answer"),
        ("Answer: " + "1234567" * 100 + " eggs.", "invalid"),
        ("The answer is an integer between 0 and 999.", "no_answer"),
        ("Let n = 5 be the number of boxes.", "no_answer"),
        ("She has 16 eggs. To find the rest, we subtract:", "no_answer"),
        ("The answer is 18k.", "invalid"),
        ("So the width is 3 m and the height is 4 m.", "no_answer"),
        ("The masses are 58, 59, and 63.", "no_answer"),
        ("Is it 12?", "no_answer"),
        ("Give the answer as \\boxed{number}.", "no_answer"),
    ],
)
def test_no_number_is_invented(text, status):
    assert outcome(text, finish_reason="stop") == status


def test_a_minus_sign_is_not_taken_for_a_dash():
    assert outcome("The answer is - 18.") == "-18"
    assert outcome("Answer - 18") == "18"


def test_the_same_amount_said_twice_is_no_hedge():
    assert outcome("The answer is 3/4 or 0.75.") == "3/4"
    assert outcome("The answer is 0.2 or 20%.") == "0.2"
    assert outcome("The answer is 20% or 30%.") == "ambiguous"
