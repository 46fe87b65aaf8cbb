"""What an importer hands over: parts that can each be read by themselves."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from retally.contracts import Contract
from retally.outputs import Output, Run


@dataclass(eq=False, slots=True)
class Draft:
    """A run that is being read. All its outputs come with this same object.

    `run` and `contract` may change until the part's last output has been yielded.
    """

    run: Run
    contract: Contract | None = None
    """What the log or the spec states. Left None, it is inferred from the outputs."""


@dataclass(frozen=True, slots=True)
class Part:
    """Files that belong together and hold whole runs, such as a samples file and its results."""

    format: str
    files: tuple[str, ...]
    size: int
    """The unpacked bytes of those files."""
    read: Callable[[], Iterator[tuple[Draft, Output]]]
