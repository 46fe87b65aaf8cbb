import pytest

from retally import InputError, read

GASES = {"A": "argon", "B": "neon", "C": "carbon dioxide", "D": "carbon monoxide"}
TEN = list("ABCDEFGHIJ")
WORKING = "The sample is colourless and it does not burn in air at any temperature. " * 3


def outcome(text, choices=GASES, **options):
    reading = read(text, kind="choice", choices=choices, **options)
    return reading.answer or reading.status


@pytest.mark.parametrize(
    "text",
    [
        "B",
        " b.",
        "(B)",
        "[B]",
        "**B**",
        "B)",
        "B. neon",
        "**B. Neon**\n\nIt glows red in a discharge tube.",
        "B\n\nA is heavier, and C is not an element.",
        "Option B",
        "Answer: B",
        "ANSWER:B",
        "Ans: B",
        "Answer - B",
        "**Answer**: B",
        "**Answer: B**",
        "**Final Answer:** (B) neon",
        "## Answer\n\nB",
        "### ✅ Final Answer:\n> **B. neon**",
        "✅ **Correct answer: B) Neon**",
        "Correct option: B",
        "Final choice: B",
        "Choice: B",
        "Answer:\r\nB\r\n",
        "Answer:\n```\nB\n```",
        "Answer: `B`",
        "The answer is: $\\boxed{B}$",
        "$$\n\\boxed{\\text{B}}\n$$",
        "\\boxed{\\text{B. neon}}",
        "\\boxed{\\mathrm{(B)}\\ \\text{neon}}",
        "\\boxed{\\text{neon}}",
        "\\(\\boxed B\\)",
        "<answer>B</answer>",
        "<answer>\nThe answer is B.\n</answer>",
        "<|begin_of_box|>B<|end_of_box|>",
        '```json\n{"why": "the answer is A only for argon", "answer": "B"}\n```',
        "{'final_answer': 'B'}",
        "#### B",
        "The correct answer is option **B**.",
        "The best answer to this question is therefore B.",
        "My answer would be B.",
        "The answer is most likely B.",
        "The correct choice is (B).",
        "Option B is correct.",
        "Option A is too heavy, so option B is the best answer.",
        "B is the correct answer.",
        "Therefore, (B) is correct.",
        "I'd go with B.",
        "I think it's B.",
        "I would choose option B, as it glows red.",
        f"{WORKING}\n\nB",
        f"{WORKING}\n\n**B. neon**",
        f"{WORKING}\n{WORKING}The closest option is:\n\n**B. neon, at 0.9 g/L**",
        f"{WORKING}This matches option B.",
        "The gas must be:\n\nB. neon\n\nIt is used in signs.",
        "neon",
        "Neon.",
        "The gas is neon.",
        "Given that it glows red, we can conclude that the gas is neon.",
        "The gas is **neon**, not argon.",
        "Neon is lighter than argon.",
        "Réponse : B",
        "Die richtige Antwort ist B.",
        "A resposta correta é a letra B.",
        "La risposta corretta è B.",
        "Jawabannya adalah B.",
        "Правильный ответ: B",
        "答案是B。",
        "故选：B",
        "正解はＢです。",
        "정답은 B입니다.",
        "उत्तर: B",
        "الإجابة هي B",
    ],
)
def test_an_option_is_found_however_it_is_put(text):
    assert outcome(text) == "B"
    assert outcome(text, finish_reason="stop") == "B"


@pytest.mark.parametrize(
    "text",
    [
        "Answer: A\n\nWait, argon is heavier than that.\n\nAnswer: B",
        "The answer is A. Actually, no: the answer is B.",
        "The answer is A. Wait, that's wrong. It's B.",
        "My first answer was A, but the correct answer is B.",
        "You might think the answer is A. The answer is B.",
        "The answer is B. If it were heavier, the answer would be A.",
        "Answer: B\n\nA common wrong answer is C.",
        "Answer: B\n\nWhy not the others?\n- A. argon: too heavy\n- C. carbon dioxide: a compound",
        "The answer is B, and A is wrong.",
        "The answer is B, not A.",
        "Is the answer A? No. The answer is B.",
        'The format is "Answer: A". Mine follows.\nAnswer: B',
        "End with 'The answer is (X)'. Fine. The answer is (B).",
        "A. argon: incorrect\nB. neon: fits\nC. carbon dioxide: no\n\nAnswer: B",
        "Answer:\nA. This is too heavy.\nB. This glows red.\n\nSo option B is correct.",
        "Taking each:\n- **A) Argon**: Incorrect.\n- **B) Neon**: Correct. It glows.\n- C) No.",
        "The answer is B.\n\nIf you meant the heavier gas, the answer is A.",
        "I first thought the answer was A, but it's actually B.",
        "Answer A is wrong. Answer B is correct.",
        "Question: Which gas glows red?\nA. argon\nB. neon\n\nAnswer: B",
        "The answer is (B).\n\nQ: Which gas is a compound?\nA: The answer is (C).",
        "B<|im_end|>\n<|im_start|>user\nAnd the next?<|im_end|>\n<|im_start|>assistant\nAnswer: D",
        "The answer is (B).\n\nNow for the next question. It is toxic, so the answer is (D).",
        "So the correct answer is:\n\nAnswer: B",
        "I can't see the picture, but from the text the answer is B.",
    ],
)
def test_the_answer_that_stands_is_neither_simply_first_nor_last(text):
    assert outcome(text) == "B"


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("Answer: A/B", "ambiguous"),
        ("The answer is either (A) or (B).", "ambiguous"),
        ("The answer is (A) argon or (B) neon.", "ambiguous"),
        ("Answer: A, C", "ambiguous"),
        ("Answer: AC", "ambiguous"),
        ("Answer: A\nAnswer: B", "ambiguous"),
        ("\\boxed{A} or \\boxed{B}", "ambiguous"),
        ("Answer: C. neon", "ambiguous"),
        ("Option A is correct. Option B is correct.", "ambiguous"),
        (f"{WORKING}The answer is (A).\n\nFinal answer: (D)", "ambiguous"),
        ("Answer: E", "invalid"),
        ("E", "invalid"),
        ("The answer is helium.", "invalid"),
        ("It is not argon.", "no_answer"),
        ("Option A is incorrect.", "no_answer"),
        ("We can rule out (A).", "no_answer"),
        ("Both argon and neon are noble gases.", "no_answer"),
        ("The answer depends on the pressure.", "no_answer"),
        ("Answer: <letter>", "no_answer"),
        ("Option A says argon is light.", "no_answer"),
        ("The answer is A. Hmm, or is it? I am not sure.", "no_answer"),
        ("A) argon B) neon C) carbon dioxide", "ambiguous"),
        ("Vitamin C is an acid.", "no_answer"),
        ("Let f(a) be the mass of point A.", "no_answer"),
        ("(a) The first part asks for the mass of the gas in the tube.", "no_answer"),
        ("A: The tube would have to be weighed first of all.", "no_answer"),
        ("The answer is A. No wait, that's wrong.", "no_answer"),
        ("Maybe the answer is A.\n\nI cannot determine it from the picture.", "no_answer"),
        ("(A) argon\n(B) neon\n(C) carbon dioxide", "no_answer"),
        (f"So the answer is A. But wait, is it? {WORKING * 3}Who knows.", "no_answer"),
    ],
)
def test_no_option_is_invented(text, status):
    assert outcome(text) == status


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Answer: I", "I"),
        ("The answer is I because it is inert.", "I"),
        ("Answer: I think it is C.", "C"),
        ("Answer: I don't know.", "no_answer"),
        ("Answer: A noble gas would not react in this way at all.", "no_answer"),
        ("I cannot provide an answer.", "refused"),
        ("I would need the table.", "no_answer"),
        ("The answer is a bit unclear from these figures alone.", "no_answer"),
        ("The answer is E = mc^2 in the limit of rest.", "no_answer"),
    ],
)
def test_a_word_or_variable_is_not_a_label(text, expected):
    assert outcome(text, TEN) == expected


@pytest.mark.parametrize(
    ("choices", "text", "expected"),
    [
        (["1", "2", "3", "4"], "Answer: 3", "3"),
        (["1", "2", "3", "4"], "Option 2 is correct.", "2"),
        (["1", "2", "3", "4"], "Answer: 7", "invalid"),
        (["1", "2", "3", "4"], "1. Read the text.\n2. Think about it.", "no_answer"),
        ([1, 2, 3], "2", "2"),
        (["yes", "no"], "No, it has a factor of 7.", "no"),
        (["yes", "no"], "It has no factors, so it is prime. [Yes]", "yes"),
        (["yes", "no"], "There are no more primes to try.", "no_answer"),
        (["yes", "no"], "Answer: yes or no", "ambiguous"),
        (["True", "False"], "The statement is false.", "False"),
        (["True", "False"], "The statement is not true.", "no_answer"),
        (["entailment", "not entailment"], "Label: not entailment", "not entailment"),
        (["positive", "negative"], "The review is positive.", "positive"),
        (["A", "B", "tie"], "Verdict: [[B]]", "B"),
        (["A", "B", "tie"], "A careful reader would like both of them.", "no_answer"),
        (["i", "ii", "iii"], "Answer: (ii)", "ii"),
        (["А", "Б", "В"], "Ответ: Б", "Б"),
        ({"A": "T cells", "B": "mast cells", "C": "B cells"}, "The answer is B cells.", "C"),
        ({"A": "C", "B": "D", "C": "A", "D": "B"}, "Answer: C", "C"),
        ({"A": "12", "B": "12.5", "C": "125"}, "The answer is 12.5.", "B"),
        ({"A": "30°", "B": "45°"}, "So the angle is 45 degrees.", "B"),
        ({"A": "tin", "B": "None of the above"}, "The answer is none of the above.", "B"),
        ({"A": "tin", "B": "Cannot be determined"}, "Answer: Cannot be determined", "B"),
        ({"A": "tin", "B": "lead", "C": "A and B"}, "Answer: C. A and B", "C"),
        (GASES, "**A) argon**\n\nWhy not the others:\n- B) neon: too light\n- C) a compound", "A"),
        (None, "Answer: Q", "Q"),
    ],
)
def test_labels_may_be_letters_numbers_or_words(choices, text, expected):
    assert outcome(text, choices) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Answer: A, C",
        "Answer: C and A",
        "ANSWER: AC",
        "A, C",
        "AC",
        "A C",
        "The answers are (A) and (C).",
        "The correct options are A and C.",
        "Options A and C are correct.",
        "Option A is correct. Option B is wrong. Option C is correct.",
        "Answer: A. argon, C. carbon dioxide",
        "Answer:\nA. argon\nC. carbon dioxide",
        "\\boxed{A, C}",
        '{"answer": ["C", "A"]}',
        "The answer is argon and carbon dioxide.",
    ],
)
def test_several_answers_come_as_a_sorted_list(text):
    assert outcome(text, multiple=True) == ["A", "C"]


def test_several_answers_may_be_one_but_not_a_hedge_or_a_stranger():
    assert outcome("Answer: B", multiple=True) == ["B"]
    assert outcome("Answer: A or C", multiple=True) == "ambiguous"
    assert outcome("Answer: A, F", multiple=True) == "invalid"


def test_a_list_of_options_that_touches_the_cut_may_be_incomplete():
    assert outcome("Answer: A,", multiple=True, finish_reason="length") == "truncated"


@pytest.mark.parametrize(
    ("text", "marked", "repairs"),
    [
        ("Answer: B", "B", ()),
        ("  Answer: **b**", "b", ("letter-case", "markdown")),
        (
            "<think>A?</think>The answer is neon.",
            "neon",
            ("think-block", "answer-phrase", "option-text"),
        ),
        ("İİ. 答案：Ｂ", "Ｂ", ("answer-phrase", "full-width")),
        ("\\boxed{\\text{B}}", "B", ("boxed", "latex")),
    ],
)
def test_the_span_and_repairs_say_how_the_answer_was_found(text, marked, repairs):
    reading = read(text, kind="choice", choices=GASES)
    assert text[slice(*reading.span)] == marked
    assert reading.repairs == repairs


def test_unusable_arguments_are_named():
    with pytest.raises(InputError, match="no kind 'essay'"):
        read("A", kind="essay")
    with pytest.raises(InputError, match="empty label"):
        read("A", kind="choice", choices=["A", ""])
