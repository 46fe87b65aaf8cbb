"""The sizes past which input is refused. Each is set by the variable RETALLY_<NAME>."""

import os
from dataclasses import dataclass, fields

from retally.errors import InputError, LimitError


@dataclass(frozen=True, slots=True)
class Limits:
    max_upload_bytes: int = 5 * 10**9
    max_unpacked_bytes: int = 20 * 10**9
    max_archive_members: int = 2_000_000
    max_archive_depth: int = 3
    max_json_depth: int = 200
    max_output_bytes: int = 10 * 10**6

    @classmethod
    def from_environment(cls) -> "Limits":
        values = {}
        for field in fields(cls):
            variable = variable_of(field.name)
            if text := os.environ.get(variable):
                if not text.isdecimal() or not int(text):
                    raise InputError(f"{variable} is {text!r}. Set it to a whole number above 0.")
                values[field.name] = int(text)
        return cls(**values)

    def refusal(self, name: str, what: str) -> LimitError:
        """The error for `what` (a file and a place in it) having passed the limit `name`."""
        return LimitError(
            f"{what} is past the limit {name} ({getattr(self, name):,}). "
            f"Send less, or raise {variable_of(name)}."
        )


def variable_of(name: str) -> str:
    return f"RETALLY_{name.upper()}"
