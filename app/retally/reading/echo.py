"""The prompt, where a library saved it at the head of the output."""

import re
from collections.abc import Sequence

from retally.reading.lazy import pattern, skip

_TOKEN = r"<[|｜][^<>\n]{1,40}[|｜]>|</?s>|<(?:bos|pad|(?:start|end)_of_turn)>|\[/?INST\]|<</?SYS>>"
_ROLE = r"(?:system|user|human|assistant|model)(?::|(?=\r?\n|<))"
_TEMPLATE = pattern(rf"(?:\s|{_TOKEN}|{_ROLE})*", re.IGNORECASE)
"""What a chat template puts around messages."""
_TEMPLATE_ONLY = pattern(
    rf"(?:\s|{_TOKEN})*+(?:system\b.*?user(?:\s|{_TOKEN})*+|{_TEMPLATE.pattern}+)",
    re.IGNORECASE | re.DOTALL,
)
"""Also with a system message of the template's own."""
_LONGEST_GAP = 2000
_SHORTEST = 20
"""Characters. A shorter prompt could open a reply by chance."""


def echo_end(raw: str, prompt: str | Sequence[str]) -> int:
    """Where the whole prompt ends, if the text begins with it. Else 0."""
    messages = [message.strip() for message in ([prompt] if isinstance(prompt, str) else prompt)]
    if not _SHORTEST <= sum(map(len, messages)) <= len(raw):
        return 0
    end = 0
    for message in filter(None, messages):
        start = raw.find(message, end, end + _LONGEST_GAP + len(message))
        if start < 0 or not _TEMPLATE_ONLY.fullmatch(raw, end, start):
            return 0
        end = start + len(message)
    after = skip(_TEMPLATE, raw, end)
    # A model that completes a stem often restates it, and then the sentence is its own.
    is_stem = raw[end - 1].isalnum() and raw[end:after] == " " and "\n" not in raw[:end]
    return 0 if is_stem else after
