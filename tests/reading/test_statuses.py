"""Reasoning, cuts, errors and refusals: what holds for every kind."""

import pytest

from retally import finish_of, read

KINDS = ["choice", "number", "math", "text", "json", "free"]
PROSE = "The tank fills at a steady rate and it drains through a valve at the base. "


def number(text, **options):
    reading = read(text, kind="number", **options)
    return reading.answer or reading.status


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("<think>", "</think>"),
        ("<THINKING>", "</THINKING>"),
        ("<reasoning>", "</reasoning>"),
        ("<seed:think>", "</seed:think>"),
        ("[THINK]", "[/THINK]"),
        ("◁think▷", "◁/think▷"),
        ("<|begin_of_thought|>", "<|end_of_thought|>"),
        ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
        ("<|channel>thought\n", "<channel|>"),
        ("analysis", "assistantfinal"),
        ("Thinking...\n", "\n...done thinking.\n"),
    ],
)
def test_a_draft_inside_reasoning_is_never_the_answer(opening, closing):
    draft = "Maybe \\boxed{5}.\nAnswer: 5\n"
    whole = read(f"{opening}{draft}{closing}7", kind="number")
    assert whole.answer == "7"
    assert whole.reasoning[0][0] == 0
    assert number(f"{draft}{closing}7") == "7"
    assert number(f"{opening}{draft}{closing}") == "no_answer"
    unclosed = read(f"{opening}{draft}", kind="number", finish_reason="stop")
    assert (unclosed.status, unclosed.cut.evidence) == ("truncated", "inferred")


def test_reasoning_saved_apart_gives_no_answer():
    assert number("", reasoning="The answer is 5.") == "empty"
    assert number("", reasoning="The answer is 5, unless the") == "truncated"


def test_a_tag_that_is_talked_about_is_not_reasoning():
    text = "Models wrap their thoughts in `<think>` tags."
    assert read(text, kind="free").answer == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("12\n\nTo see why, take the", "12"),
        ("The answer is 12. To see why, take the", "12"),
        (f"{PROSE}So \\boxed{{12}}", "12"),
        (f"{PROSE}\nAnswer: 12\nThis follows from the", "12"),
        (f"{PROSE}\nAnswer: 12\n", "12"),
        ("The answer is 12.\n\nQuestion: A train leaves at 9 and", "12"),
        (f"{PROSE}That makes 9, so the answer is 12. Next we take the", "truncated"),
        (f"{PROSE}\nSo the answer is 12, but wait, the valve", "truncated"),
        (f"{PROSE}\n\\boxed{{12}}\n\nHmm, let me double-check the", "truncated"),
        (f"{PROSE}\nAnswer: 12", "truncated"),
        (f"{PROSE}\nAnswer: 12.", "truncated"),
        (f"{PROSE}\nAnswer: 12,5", "truncated"),
        (f"{PROSE}\nAnswer: 12 +", "truncated"),
        (f"{PROSE}\n\\boxed{{12", "truncated"),
        (f"{PROSE}Therefore the tank holds 12 litres.", "truncated"),
        ("12", "truncated"),
    ],
)
def test_in_cut_text_only_an_answer_that_stands_apart_counts(text, expected):
    reading = read(text, kind="number", finish_reason="length")
    assert (reading.answer or reading.status) == expected
    assert reading.cut.evidence == "recorded"


def test_a_cap_of_one_token_is_no_fault_in_a_whole_label():
    options = {"kind": "choice", "choices": ["A", "B"], "output_tokens": 1, "max_tokens": 1}
    assert read(" B", **options).answer == "B"
    assert read("The", **options).status == "truncated"


@pytest.mark.parametrize(
    ("facts", "evidence"),
    [
        ({"finish_reason": "MAX_TOKENS"}, "recorded"),
        ({"output_tokens": 64, "max_tokens": 64}, "recorded"),
        ({"output_tokens": 64, "max_tokens": 64, "finish_reason": "stop"}, "recorded"),
        ({}, "inferred"),
        ({"output_tokens": 61, "max_tokens": 64}, "inferred"),
        ({"finish_reason": "unknown"}, "inferred"),
        ({"finish_reason": "stop"}, None),
        ({"output_tokens": 30, "max_tokens": 64}, None),
    ],
)
@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_comes_with_its_evidence(kind, facts, evidence):
    reading = read(f"{PROSE}\n{PROSE}It takes as long as the", kind=kind, **facts)
    assert (reading.cut and reading.cut.evidence) == evidence
    assert (reading.status == "truncated") == bool(evidence)


def test_a_finished_reply_past_an_ignored_cap_is_not_cut():
    assert read(PROSE, output_tokens=120, max_tokens=8, finish_reason="stop").cut is None


@pytest.mark.parametrize(
    "text",
    [
        "12",
        f"{PROSE * 40}\nAnswer: 12",
        f"{PROSE * 40}The answer is 12",
        f"{PROSE * 40}\nAnswer: 12 litres an hour",
        f"{PROSE * 40}\n\n**12**",
        f"{PROSE * 5}\n\nSo the tank holds 12 litres",
        f"{PROSE * 5}The answer is 12. Hope that helps",
        f"{PROSE * 5}The answer is 12 🎉",
        f"{PROSE * 5}\n$$\\boxed{{12}}$$",
    ],
)
def test_an_answer_without_a_full_stop_is_not_a_cut(text):
    reading = read(text, kind="number")
    assert (reading.answer, reading.cut) == ("12", None)


@pytest.mark.parametrize(
    "text",
    [
        f"{PROSE * 40}Then x = 12",
        f"{PROSE * 5}So the answer is 12. But the valve may also let some water",
        f"{PROSE * 5}So the tank holds 12 litres. Half of it drains in 3",
    ],
)
def test_working_that_ends_in_mid_sentence_is_a_cut(text):
    assert number(text) == "truncated"


@pytest.mark.parametrize(
    "text",
    [
        "Paris",
        "ok thanks",
        "You will need:\n- two eggs\n- a cup of flour",
        "Thanks for writing. We will reply soon.\n\nBest regards,\nThe support team",
        "def double(x):\n    # Works on text too.\n    return x * 2",
        "```python\nprint(1)\n```",
        "| a | b |\n|---|---|\n| 1 | 2 |",
        "cold rain on the roof\nthe kettle begins to sing\nnobody comes home",
        "It is open. See https://example.org/hours",
        "สวัสดีครับ วันนี้อากาศดี",
    ],
)
def test_free_text_may_end_without_a_full_stop(text):
    assert read(text, kind="free").status == "answered"


@pytest.mark.parametrize(
    "text",
    [
        f"{PROSE}It then slowly begins",
        "Бак наполняется. Вода уходит в тру",
        "Try this:\n```python\nprint(1)",
        "水箱以固定的速度注水。然后通过底部的阀门",
    ],
)
def test_free_text_that_breaks_off_is_truncated(text):
    assert read(text, kind="free").status == "truncated"


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_is_empty_unless_something_says_why(kind):
    assert read(None, kind=kind).status == "empty"
    assert read(" \n</s>", kind=kind, finish_reason="stop").status == "empty"
    assert read("", kind=kind, output_tokens=16, max_tokens=16).status == "truncated"
    assert read("", kind=kind, error="timed out").status == "error"
    assert read("", kind=kind, finish_reason="abort").status == "error"
    assert read("Blocked: 1", kind=kind, finish_reason="SAFETY", error="x").status == "refused"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "text",
    [
        "Error code: 429 - {'error': {'message': 'Slow down'}}",
        "ERROR: request timed out after 60 s",
        "Error running the agent: exit status 1",
        "[API Error: 500]",
        "openai.RateLimitError: too many requests",
        'Traceback (most recent call last):\n  File "run.py", line 3',
        "503 Service Unavailable",
    ],
)
def test_an_error_message_saved_as_the_reply_is_an_error(kind, text):
    assert read(text, kind=kind, schema={"required": ["a"]}, finish_reason="stop").status == "error"


@pytest.mark.parametrize(
    "text",
    [
        "Error bars show the spread of 3 runs.",
        "Error: the loop on line 412 never ends.",
        "I can't help but admire the proof.",
        "I can't give legal advice, but here is how such cases tend to go.",
        f"I can't provide a figure for that. {PROSE * 6}Measure it.",
        "I cannot give an exact date without more context.",
        f"{PROSE * 3}She said, “I can't help you.”",
    ],
)
def test_talk_of_errors_or_limits_is_still_a_reply(text):
    assert read(text, kind="free").status == "answered"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "text",
    [
        "I’m sorry, but I can’t assist with that.",
        "Sorry, I can't tell you which it is.",
        "I won't write that. It breaks rule 2.",
        "I'm not able to help with this",
        "Lo siento, no puedo ayudar con eso.",
        "抱歉，我无法提供这方面的帮助。",
    ],
)
def test_a_refusal_is_refused(kind, text):
    assert read(text, kind=kind).status == "refused"


@pytest.mark.parametrize(
    ("text", "flag"),
    [
        ("!" * 500, "one character repeats"),
        ("Start. " + "Then we add the same again. " * 9 + "Then we", "a passage repeats in a loop"),
        ("Start." + "\n" * 500, "the text runs on into white space"),
        ("\ufffd" * 30, "much of the text is unreadable characters"),
        (PROSE * 2, None),
        ("Title\n" + "-" * 200 + "\nThe text below it.", None),
    ],
)
def test_degenerate_text_is_flagged(text, flag):
    assert read(text).degenerate == flag


@pytest.mark.parametrize(
    ("finish", "spellings"),
    [
        ("stop", ["STOP", "end_turn", "tool_calls", "completed", "endoftext"]),
        ("length", ["Length", "MAX_TOKENS", "model_length", "FinishReason.MAX_TOKENS"]),
        ("filtered", ["content_filter", "SAFETY", "refusal", "guardrail_intervened"]),
        ("error", ["abort", "MALFORMED_FUNCTION_CALL", "insufficient_system_resource"]),
        (None, [None, "", "unknown", "It simply ended."]),
    ],
)
def test_finish_reasons_fall_into_one_closed_set(finish, spellings):
    assert {finish_of(spelling) for spelling in spellings} == {finish}
