"""An item's reference and options, where a log holds them only inside longer text."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from string import ascii_uppercase
from typing import Any

from retally.formats.homemade import cells
from retally.outputs import Message

_OPTION_SHAPES = ("\n{}. ", "\n{}) ", "\n({}) ", "\n{}: ", "\n{}.")
_CLOSING_ANSWER = re.compile(r"\sThe answer is (\S{1,40}?)\.?")
_LABELLED = re.compile(r"\(?([A-Z])(?:\)?|[.)] (.+))", re.DOTALL)
_BRACE = re.compile(r"\\.|[{}]")


def lettered(options: Iterable[Any]) -> dict[str, str] | None:
    """Options under the labels A to Z, and then 1, 2 and so on."""
    return {
        ascii_uppercase[at] if at < 26 else str(at - 25): str(option)
        for at, option in enumerate(options)
    } or None


def reference_of(target: Any) -> Any:
    """The answer alone, from a worked solution that marks it. A list holds alternatives."""
    if isinstance(target, str) and target.startswith(("['", '["')):
        target = cells.structure(target)
    if isinstance(target, list):
        answers = [_marked_answer(entry) if isinstance(entry, str) else entry for entry in target]
        return answers[0] if len(answers) == 1 else answers or None
    return _marked_answer(target) or None if isinstance(target, str) else target


def _marked_answer(solution: str) -> str:
    solution = solution.strip()
    _, mark, answer = solution.rpartition("#### ")
    if mark and "\n" not in answer:
        return answer
    if (start := solution.rfind("\\boxed{")) >= 0:
        depth = 0
        for brace in _BRACE.finditer(solution, start):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if brace[0] == "}" and not depth:
                return solution[start + len("\\boxed{") : brace.start()]
    if (start := solution.rfind("The answer is ")) > 0 and (
        closing := _CLOSING_ANSWER.fullmatch(solution, start - 1)
    ):
        return closing[1]
    return solution


def options_in(prompt: Sequence[Message]) -> dict[str, str]:
    """The last list of lettered lines in the last question. Earlier lists are worked examples."""
    text = "\n" + next((turn.text for turn in reversed(prompt) if turn.role == "user"), "")
    start, shape = -1, ""
    for candidate in _OPTION_SHAPES:
        # Looking for B first passes over the "A:" with which many prompts ask for the answer.
        second = text.rfind(candidate.format("B"), start + 1)
        if second > 0 and (at := text.rfind(candidate.format("A"), start + 1, second)) > start:
            start, shape = at, candidate
    if not shape:
        return {}
    options = {}
    width = len(shape) - 1
    for label, following in zip(ascii_uppercase, ascii_uppercase[1:] + "?", strict=True):
        start += width
        end = text.find(shape.replace("{}", following), start)
        if end < 0:
            # A chat template's end-of-turn token can follow on the same line.
            options[label] = text[start:].partition("\n")[0].partition("<|")[0].strip()
            break
        options[label] = text[start:end].strip()
        start = end
    return options


def choices_for(
    reference: Any, prompt: Sequence[Message], listed: Any = None
) -> dict[str, str] | None:
    """The options of an item whose reference names one: as the prompt shows them, else as listed.

    Options that lack the reference cannot be this question's, and are not used.
    """
    if not isinstance(reference, str):
        return None
    options = options_in(prompt)
    if not (named := _LABELLED.fullmatch(reference)):
        return options if reference and reference in options.values() else None
    label, text = named.groups()
    if label not in options and isinstance(listed, list | dict):
        with suppress(ValueError):
            options = cells.choices(listed) or {}
    return options if label in options and text in (None, options[label]) else None
