"""The small files that users type: specs and rules."""

from pathlib import Path

from retally.errors import InputError, LimitError

LARGEST = 10**6


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return text_of(stream.read(LARGEST + 1), str(path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error


def text_of(data: bytes, name: str) -> str:
    if len(data) > LARGEST:
        raise LimitError(f"{name} is over {LARGEST:,} bytes, the most for a spec or rules file.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(
            f"{name} is not UTF-8 text (byte {error.start}). Save it as UTF-8."
        ) from error
