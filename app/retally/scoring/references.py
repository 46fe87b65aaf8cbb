"""The wrappers that harnesses put around a reference, whatever the kind of task."""

import json
import re
from typing import Any

# The columns of SQuAD, TriviaQA, DROP and their like.
_ANSWER_KEYS = ("answer", "answers", "value", "text", "aliases", "number", "spans", "label")
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
# A list that was saved as JSON, by Python's str(), or by NumPy, which leaves out the commas.
_LIST_OF_TEXTS = re.compile(rf"[\[(]\s*+(?:{_QUOTED}\s*+,?+\s*+)*+[\])]", re.DOTALL)
_LIST_OF_NUMBERS = re.compile(r"\[\s*+(?:-?\d++(?:\.\d++)?+\s*+,?+\s*+)++\]")
_FINAL_LINE = re.compile(r"####[ \t]*+([^\n#]++)\s*+\Z")
_ESCAPE = re.compile(r"""((?:\\u[0-9a-fA-F]{4})++)|\\([\\'"n])""")
_DEEPEST = 4

Scalar = str | int | float | bool
TRUTH_WORDS = {True: ("true", "yes"), False: ("false", "no")}


def alternatives(reference: Any, *, number_lists: bool = False, depth: int = 0) -> list[Scalar]:
    """The single values in a reference, each without a worked solution that ends in `#### 42`.

    The text "[1, 2]" is two values only with `number_lists`: in maths it is an interval.
    """
    if isinstance(reference, str):
        return _in_text(reference.strip(), number_lists)
    if isinstance(reference, int | float):
        return [reference] if reference == reference else []
    if isinstance(reference, dict):
        reference = [reference[key] for key in _ANSWER_KEYS if key in reference]
    if not isinstance(reference, list | tuple) or depth == _DEEPEST:
        return []
    return [
        value
        for part in reference
        for value in alternatives(part, number_lists=number_lists, depth=depth + 1)
    ]


def sole(saved: Any) -> Any:
    """A harness's answer without the one-element lists that some keep it in."""
    while isinstance(saved, list | tuple) and len(saved) == 1:
        saved = saved[0]
    return saved


def plain(value: Scalar) -> str:
    """A value as text. A spreadsheet's 3.0 is 3."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    return str(value)


def _in_text(text: str, number_lists: bool) -> list[Scalar]:
    if not text:
        return []
    if text[0] in "[(" and _LIST_OF_TEXTS.fullmatch(text):
        quoted = re.findall(_QUOTED, text, re.DOTALL)
        return [value for one in quoted if (value := _final(_unquote(one).strip()))]
    if number_lists and text[0] == "[" and _LIST_OF_NUMBERS.fullmatch(text):
        return [*text[1:-1].replace(",", " ").split()]
    return [_final(text)]


def _final(text: str) -> str:
    line = _FINAL_LINE.match(text, text.rfind("####")) if "####" in text else None
    return line[1].strip() if line else text


def _unquote(quoted: str) -> str:
    return _ESCAPE.sub(_unescape, quoted[1:-1])


def _unescape(found: re.Match[str]) -> str:
    if found[1]:
        return str(json.loads(f'"{found[1]}"'))
    return "\n" if found[2] == "n" else found[2]
