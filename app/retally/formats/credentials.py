"""Keys and passwords, which get into logs through addresses, settings and error messages."""

import re
from functools import lru_cache

_HIDDEN = "[hidden]"
_SECRET_NAME = re.compile(
    r"(?i)key(?!word)|token(?!s|iz)|secret|passw|pwd|auth(?!ors?\b)|credential|cookie|bearer"
    r"|signature|header|ur[li]\b|endpoint|dsn"
)
_SECRET_VALUE = re.compile(
    r"\b(sk-\S{8}|hf_\w{16}|AKIA|AIza|gsk_|ghp_|Bearer |eyJ)|://|[A-Za-z0-9]{32}"
)
_IN_TEXT = re.compile(
    r"(?<=://)[^/\s@]{1,200}(?=@)"
    # lm-eval writes "=" as "__" when it names a file after the model's arguments.
    r"|(?P<name>(?i:(?:key|token|secret|password|[?&](?:sig|code))=|api_key__))"
    r"[^\s&,'\"]+"
    r"|(?P<scheme>\bBearer )[\w.~+/=-]{8,}"
    r"|(?<![A-Za-z0-9-])(?:sk-(?=[\w-]{0,40}\d)[\w-]{20,}|(?:hf_|gsk_|ghp_|xai-)[A-Za-z0-9]{30,}"
    r"|AIza[\w-]{30,}|AKIA[A-Z0-9]{16})"
)


def names_a_secret(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


@lru_cache(maxsize=4096)
def may_be_secret(value: str) -> bool:
    """For a value that can be left out on a mere suspicion, such as a slice or a setting."""
    return _SECRET_VALUE.search(value) is not None


def without_secrets(text: str) -> str:
    """For a name or a message that has to be shown all the same."""
    return _IN_TEXT.sub(lambda found: (found["name"] or found["scheme"] or "") + _HIDDEN, text)
