import pytest

from retally.contracts import Contract, read_output
from retally.outputs import Message, Output, Run
from retally.reading import STANDARD

SYSTEM = "Be brief."
PROMPT = "Question: 2 + 2?\nAnswer: 4\n\nQuestion: 3 + 4?\nAnswer:"


def reading(text, *messages):
    prompt = tuple(Message("user", message) for message in messages)
    output = Output(item="1", text=text, prompt=prompt, finish_reason="stop")
    return read_output(output, Run(name="r", format="test"), Contract(kind="number"), STANDARD)


@pytest.mark.parametrize(
    ("text", "messages"),
    [
        (f"{PROMPT} 7", [PROMPT]),
        (f"<s>[INST] {PROMPT} [/INST] 7</s>", [PROMPT]),
        (f"system\n{SYSTEM}\nuser\n{PROMPT}\nassistant\n7", [SYSTEM, PROMPT]),
        (f"system\nThe template's own.\nuser\n{PROMPT}\nassistant\n7", [PROMPT]),
        (f"<|im_start|>user\n{PROMPT}<|im_end|>\n<|im_start|>assistant\n7<|im_end|>", [PROMPT]),
    ],
)
def test_an_example_in_an_echoed_prompt_is_not_the_answer(text, messages):
    found = reading(text, *messages)
    assert (found.answer, text[slice(*found.span)]) == ("7", "7")
    assert "prompt-echo" in found.repairs


def test_reasoning_after_an_echo_keeps_its_place():
    text = f"{PROMPT}<think>Add.</think>7"
    assert [text[a:b] for a, b in reading(text, PROMPT).reasoning] == ["<think>Add.</think>"]


def test_an_echo_alone_is_no_reply():
    assert reading(PROMPT, PROMPT).status == "empty"


def test_a_prompt_that_is_quoted_later_is_part_of_the_reply():
    text = f"Answer: 7\n\n{PROMPT}"
    assert reading(text, PROMPT) == reading(text)


def test_a_restated_stem_is_the_models_own_sentence():
    stem = "The number of legs on a spider is"
    assert reading(f"{stem} 8.", stem) == reading(f"{stem} 8.")
