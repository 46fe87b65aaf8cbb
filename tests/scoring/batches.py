"""Short ways to assess outputs through the real reader."""

from retally.contracts import Contract, default_metric, read_output
from retally.outputs import UNNAMED, Output, Run
from retally.reading import STANDARD
from retally.scoring import Embedder, MemoryCache, assess

RUN = Run(name="run", format="test")


def contract(kind, **terms):
    return Contract(kind=kind, **{"metric": default_metric(kind), **terms})


def output(text, reference=None, verdict=None, **fields):
    verdicts = {UNNAMED: verdict} if verdict else {}
    fields = {"item": "1", "finish_reason": "stop", "verdicts": verdicts, **fields}
    return Output(text=text, reference=reference, **fields)


def assess_all(terms, outputs, run=RUN, embedder=None):
    readings = [read_output(one, run, terms, STANDARD) for one in outputs]
    return assess(outputs, readings, run, terms, embedder or Embedder(MemoryCache()))


def score(terms, text, reference, **fields):
    return assess_all(terms, [output(text, reference, **fields)])[0].score


def comparison(terms, text, reference, verdict):
    return assess_all(terms, [output(text, reference, verdict)])[0].comparisons[UNNAMED]
