"""One cell as the value of one field. Each function raises ValueError with what it expected."""

import ast
import json
import math
import re
import warnings
from string import ascii_uppercase
from typing import Any
from unicodedata import normalize

from retally.formats.records import as_text
from retally.formats.replies.messages import prompt_of
from retally.outputs import Image, Message

_NOTHING = frozenset(("", "nan", "none", "null", "na", "n/a", "#n/a", "<na>", "-"))
_NO_ERROR = _NOTHING | {"false", "0", "0.0", "no", "ok", "{}", "[]"}
_NO_ANSWER = frozenset(("", "nan", "NaN", "null", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?"))
_MARKS = {
    **dict.fromkeys(("true", "yes", "y", "correct", "right", "pass", "passed", "✓", "✅"), 1.0),
    **dict.fromkeys(("false", "no", "n", "incorrect", "wrong", "fail", "failed", "✗", "❌"), 0.0),
}
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[,.'’\s]\d{3})+")
_LABELLED = re.compile(r"\s*\(?([A-Z])[.):]\s*(.*)", re.DOTALL)
_QUOTED = re.compile(r"""'(?:[^'\\]++|\\.)*+'?|"(?:[^"\\]++|\\.)*+"?""", re.DOTALL)
_LONGEST_LITERAL = 200_000
"""In characters outside its texts, which cost Python's parser little."""


def label(value: Any) -> str:
    """A name or an id. A spreadsheet's 7.0 is 7."""
    if value is None:
        return ""
    if isinstance(value, str):
        return normalize("NFC", value.strip())
    return str(int(value)) if isinstance(value, float) and value.is_integer() else as_text(value)


def item(value: Any) -> str:
    """pandas writes 7 as 7.0 in a column that has a gap."""
    text = label(value)
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text


def word(value: Any) -> str | None:
    if isinstance(value, list):
        return word(value[0]) if value else None
    text = label(value)
    return None if text.lower() in _NOTHING else text


def count(value: Any) -> int | None:
    if type(value) is int and 0 <= value < 2**31:
        return value
    if (text := word(value)) is None or text == "-1":
        return None
    if _GROUPED.fullmatch(text):
        text = re.sub(r"\D", "", text)
    if not (whole := re.fullmatch(r"\+?(\d{1,9})(?:[.,]0{1,2})?", text)):
        raise ValueError("a whole number")
    return int(whole[1])


def repeat(value: Any) -> int | None:
    """Also from a name such as run_2."""
    return count(re.sub(r"^[A-Za-z]+[ _-]?(?=\d)", "", value) if isinstance(value, str) else value)


def score(value: Any) -> float | None:
    if type(value) is bool or (type(value) in (int, float) and abs(value) < 1e300):
        return float(value)
    if isinstance(value, list) and len(value) != 1:
        raise ValueError("one score")
    if (text := word(value)) is None:
        return None
    if (mark := _MARKS.get(text.lower())) is not None:
        return mark
    try:
        number = float(text.removesuffix("%").replace(",", ".").replace("−", "-"))
    except ValueError:
        raise ValueError("a number, or true or false") from None
    if not math.isfinite(number):
        return None
    return number / 100 if text.endswith("%") else number


def error(value: Any) -> str | None:
    if isinstance(value, dict) and isinstance(value.get("message"), str):
        return str(value["message"])
    if value is True:
        return "The file marks this row as failed."
    text = label(value)
    return None if text.lower() in _NO_ERROR else text


def answer(value: Any) -> Any:
    """A reference or a harness's answer, in types that JSON has."""
    if isinstance(value, str):
        return None if (text := value.strip()) in _NO_ANSWER else text
    if isinstance(value, float):
        return (int(value) if value.is_integer() else value) if math.isfinite(value) else None
    return value if isinstance(value, int | list | dict) else str(value)


def structure(value: Any) -> Any:
    """A list or object that was saved as JSON or as Python prints it. Anything else as it is."""
    if not isinstance(value, str) or not value.lstrip().startswith(("[", "{")):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        if len(value) > _LONGEST_LITERAL and len(_QUOTED.sub("'", value)) > _LONGEST_LITERAL:
            return value
    # NumPy prints an array without commas, and Python would join its texts into one.
    literal = re.sub(r"""(?<=['"])\s+(?=['"])""", ", ", value) if "', " not in value else value
    try:
        with warnings.catch_warnings(action="ignore"):
            return json.loads(json.dumps(ast.literal_eval(literal.strip())))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return value


def text(value: Any) -> str:
    """The words of a reply, which may be saved as a message or a conversation."""
    if isinstance(value, str):
        return value
    if isinstance(value, list) and value and all(isinstance(entry, dict) for entry in value):
        if all("role" in entry for entry in value):
            replies = [entry for entry in value if entry["role"] in ("assistant", "model")]
            return text(replies[-1]) if replies else ""
        if all("type" in entry for entry in value) and any("text" in entry for entry in value):
            return "".join(text(entry["text"]) for entry in value if "text" in entry)
    if isinstance(value, dict) and "role" in value:
        content = value.get("content")
        return text(content.get("text", content) if isinstance(content, dict) else content)
    return "" if value is None or value != value else as_text(value)


def is_answered(value: Any) -> bool:
    """Whether this is a conversation that ends with the model's reply."""
    last = value[-1] if isinstance(value, list) and value else None
    return isinstance(last, dict) and last.get("role") in ("assistant", "model")


def prompt(value: Any) -> tuple[Message, ...]:
    if not isinstance(value, list):
        return (Message("user", text(value)),)
    return tuple(map(_message, _turns(value)))


def _turns(entries: list[Any]) -> list[Any]:
    """Without the reply. A bare list of parts with an image among them is one turn."""
    if is_answered(entries):
        return entries[:-1]
    as_parts = [{"role": "user", "content": entries}]
    is_bare = all(isinstance(entry, dict) and "role" not in entry for entry in entries)
    return as_parts if is_bare and prompt_of(as_parts).images else entries


def prompt_images(turns: list[Any]) -> tuple[Image, ...]:
    return prompt_of(_turns(turns)).images


def _message(entry: Any) -> Message:
    role = label(entry.get("role", "user")) if isinstance(entry, dict) else "user"
    if isinstance(entry, dict) and (shown := prompt_of([entry])).images:
        return Message(role, "".join(message.text for message in shown.messages))
    return Message(role, text(entry))


def choices(value: Any) -> dict[str, str] | None:
    value = structure(value)
    if isinstance(value, str):
        if word(value) is None:
            return None
        separator = next((mark for mark in "\n|;," if mark in value), None)
        if separator is None:
            raise ValueError("a list of options")
        value = [option.strip() for option in value.split(separator) if option.strip()]
    if isinstance(value, dict):
        labels, texts = value.get("label"), value.get("text")
        if isinstance(labels, list) and isinstance(texts, list):
            value = dict(zip(map(label, labels), texts, strict=False))
        return {label(key): text(option) for key, option in value.items()} or None
    if not isinstance(value, list) or len(value) > len(ascii_uppercase) * 40:
        raise ValueError("a list of options")
    if value and all(isinstance(o, dict) and {"label", "text"} <= o.keys() for o in value):
        return {label(option["label"]): text(option["text"]) for option in value}
    return _lettered([text(option) for option in value]) or None


def _lettered(options: list[str]) -> dict[str, str]:
    letters = list(ascii_uppercase[: len(options)])
    if options == letters or len(options) > len(letters):
        return dict.fromkeys(options, "")
    labelled = [found for option in options if (found := _LABELLED.fullmatch(option))]
    if [found[1] for found in labelled] == letters:
        return {found[1]: found[2] for found in labelled}
    return dict(zip(letters, options, strict=True))
