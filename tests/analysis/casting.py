"""Runs for tests: through the real reader and scoring, or from readings given outright."""

import itertools

from retally.analysis import CountedRun, Tally, cells_of, diagnose, select
from retally.contracts import Assessment, ChoiceMetric, Comparison, Contract, read_output
from retally.outputs import Output, Run, Verdict
from retally.reading import STANDARD
from retally.scoring import Embedder, MemoryCache, assess

OPTIONS = {"A": "copper", "B": "zinc", "C": "tin", "D": "lead"}
CHOICE = Contract(kind="choice", choices=OPTIONS, metric=ChoiceMetric())
FREE = Contract(kind="free")
CUT_TEXT = "First we weigh each of the metals against the other ones, and then the density of the"

_run_ids = itertools.count(1)


def reply(text, score=None, read=None, **fields):
    """The fields of an output whose reference is A, with what the harness read and scored."""
    parsed = None if read is None else bool(read)
    verdicts = {"": Verdict(score, read or None, parsed=parsed)}
    return {"text": text, "reference": "A", "verdicts": verdicts, **fields}


RIGHT = reply("Answer: A", 1.0, "A")
WRONG = reply("Answer: B", 0.0, "B")
CUT = reply(CUT_TEXT, 0.0, "", finish_reason="length", output_tokens=64, max_tokens=64)


class Audit:
    """Collects runs, and diagnoses them together."""

    def __init__(self):
        self.runs = []
        self._rows = {}

    def add(self, rows, contract=CHOICE, rules=STANDARD, **about):
        run = Run(**{"model": "m", "task": "t", "name": "r", "format": "test", **about})
        outputs = [Output(**{"item": f"q{at}", **row}) for at, row in enumerate(rows)]
        readings = [read_output(output, run, contract, rules) for output in outputs]
        assessments = assess(outputs, readings, run, contract, Embedder(MemoryCache()))
        return self.add_counted(outputs, readings, assessments, run, contract, rules)

    def add_counted(self, outputs, readings, assessments, run, contract, rules=STANDARD):
        tally = Tally.of(outputs, readings, assessments, run, contract, rules)
        counted = CountedRun(next(_run_ids), run, contract, Tally.from_bytes(tally.to_bytes()))
        self.runs.append(counted)
        self._rows[counted.run_id] = list(zip(outputs, readings, strict=True))
        return counted

    def diagnose(self):
        cells = [cell for counted in self.runs for cell in cells_of(counted)]
        return diagnose(self.runs, cells, lambda run_id, at: self._rows[run_id][at])

    def findings(self, counted=None):
        """One run's findings by kind: the first run's, unless another is named."""
        run_id = (counted or self.runs[0]).run_id
        return {f.kind: f for f in self.diagnose().findings if f.run_id == run_id}

    def picked(self, finding):
        counted = next(each for each in self.runs if each.run_id == finding.run_id)
        return select(counted, finding.scorer, finding.selection).tolist()


def audit_of(rows, contract=CHOICE, **about):
    audit = Audit()
    audit.add(rows, contract, **about)
    return audit


def agreed(score):
    """An assessment on which the harness and the recount agree."""
    return Assessment(score, comparisons={"": Comparison(score, "same")})
