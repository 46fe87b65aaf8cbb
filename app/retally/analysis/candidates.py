"""Format-only rules that one failed output calls for, tried by reading it again."""

from retally.contracts import Contract
from retally.outputs import Output, Run
from retally.reading import Reading, RuleSet

READABLE = "readable"
"""Stands among an output's candidates when, all together, they give it an answer."""


class Candidates:
    def __init__(self, run: Run, contract: Contract, rules: RuleSet) -> None:
        self._run = run
        self._contract = contract
        self._rules = rules

    def of(self, output: Output, reading: Reading) -> tuple[str, ...]:
        return ()
