"""What a verification found."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from msgspec import Struct
from sqlalchemy.exc import DBAPIError

from retally.audits.jobs import StoppedError

MOST_LISTED = 50

Outcome = Literal["passed", "incomplete", "failed"]
"""Incomplete: no fault was found, but something could not be rechecked."""


class Check(Struct):
    name: str
    outcome: Outcome = "passed"
    summary: str = ""
    """What was looked at."""
    faults: list[str] = []
    """The first few. Each names the upload, output, entry or count."""
    total_faults: int = 0
    not_rechecked: list[str] = []

    def fault(self, message: str) -> None:
        self.outcome = "failed"
        self.total_faults += 1
        if len(self.faults) < MOST_LISTED:
            self.faults.append(message)

    def pass_over(self, message: str) -> None:
        if self.outcome == "passed":
            self.outcome = "incomplete"
        if message not in self.not_rechecked:
            self.not_rechecked.append(message)

    @contextmanager
    def reading(self, what: str) -> Iterator[None]:
        """Whatever goes wrong in the block is a fault of `what`: damage can take any form."""
        try:
            yield
        except StoppedError:
            raise
        except Exception as error:
            if isinstance(error, DBAPIError) and error.connection_invalidated:
                raise
            cause = str(error).partition("\n")[0][:200] or type(error).__name__
            self.fault(f"{what} is damaged and cannot be read ({cause}).")


class Verification(Struct, kw_only=True):
    outcome: Outcome
    ledger_number: int
    ledger_head: str | None
    """The hash of the ledger's last entry. Compare it with one that was noted elsewhere."""
    checks: list[Check]

    @property
    def faults(self) -> list[str]:
        return [fault for check in self.checks for fault in check.faults]


def worst_outcome(checks: list[Check]) -> Outcome:
    outcomes = {check.outcome for check in checks}
    if "failed" in outcomes:
        return "failed"
    return "incomplete" if "incomplete" in outcomes else "passed"
