"""Settings of the job system, which come from the environment."""

import os

from retally.errors import InputError


def whole_number(variable: str, default: int, *, most: int) -> int:
    text = os.environ.get(variable) or str(default)
    if not text.isdecimal() or not 0 < int(text) <= most:
        raise InputError(f"{variable} is {text!r}. Set it to a whole number from 1 to {most}.")
    return int(text)
