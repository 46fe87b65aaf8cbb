"""The labels that people give. Each is one bit, so that many opinions join with a single OR."""

from retally.errors import InputError

FAULTS = ("harness_fault", "model_fault", "cut_off", "bad_reference", "unsure")
VERDICTS = ("read_rightly", "read_wrongly", "unsure")
"""The labels of a spot check."""

BITS = {
    "harness_fault": 1,
    "model_fault": 2,
    "cut_off": 4,
    "bad_reference": 8,
    "read_rightly": 1,
    "read_wrongly": 2,
    "unsure": 16,
    "disputed": 32,
}
SURE = 15
"""The bits of the labels that take a side."""
BY_GROUP = 128
"""Set beside a label that came with a whole group."""


def labels_for(check: int | None) -> tuple[str, ...]:
    return FAULTS if check is None else VERDICTS


def outcomes_for(check: int | None) -> dict[int, str]:
    return {BITS[name]: name for name in (*labels_for(check), "disputed")}


def check_choice(what: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"There is no {what} {value!r}. Choose from: {', '.join(choices)}.")
