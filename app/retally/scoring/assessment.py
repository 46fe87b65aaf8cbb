"""Scores a batch of readings, and sets each beside what the harness made of the same output."""

from collections.abc import Sequence
from typing import Any

from retally.contracts import (
    Assessment,
    Change,
    ChoiceMetric,
    Comparison,
    Contract,
    JsonMetric,
    NumberMetric,
    SemanticMetric,
)
from retally.outputs import Output, Run, Scorer, Verdict
from retally.reading import Reading, Status
from retally.scoring.choices import ChoiceTerms
from retally.scoring.embedding import Embedder, MemoryCache
from retally.scoring.json_values import JsonFieldTerms, JsonTerms
from retally.scoring.maths import MathTerms
from retally.scoring.numbers import ROUNDING, NumberTerms
from retally.scoring.semantic import SemanticTerms
from retally.scoring.terms import Accepted, Choices, Terms
from retally.scoring.texts import TextTerms

OPENING = 200
_NO_VERDICT = Verdict()
_ABSENT = (None, "")


def assess(
    outputs: Sequence[Output],
    readings: Sequence[Reading | None],
    run: Run,
    contract: Contract,
    embedder: Embedder,
    opening: Sequence[Output] = (),
) -> list[Assessment]:
    """One assessment for each output of a batch from one run.

    The score is None without a metric, a usable reference or a reading, and otherwise 0 for
    anything but an answer, also one that lost its reference with its reply.
    Raises UnavailableError if the metric's model cannot be loaded.
    With a later batch, pass the run's first OPENING outputs: they show how its harness writes
    references and whether it saves scores, which must not depend on where a batch begins.
    """
    contract = contract.for_run(run)
    terms = _terms_of(contract, embedder)
    choices = [contract.choices_of(output) for output in outputs]
    references = [contract.reference_of(output) for output in outputs]
    answers = [
        reading.answer if reading and reading.status is Status.ANSWERED else None
        for reading in readings
    ]
    _settle(terms, contract, opening or outputs)
    accepted: list[Accepted] = [()] * len(outputs)
    if terms and contract.metric:
        accepted = [
            terms.accepted(reference, options) if reading else ()
            for reference, options, reading in zip(references, choices, readings, strict=True)
        ]
    assessments = _score(terms, answers, accepted)
    if terms and contract.metric:
        for index in _lost_with_reference(outputs, readings, references, opening):
            assessments[index].score = 0.0
    for scorer in run.cell_scorers:
        verdicts = [output.verdicts.get(scorer.name, _NO_VERDICT) for output in outputs]
        comparisons = [Comparison(verdict.score) for verdict in verdicts]
        if terms:
            saved = list(map(_saved_answer, [terms] * len(outputs), verdicts, answers, choices))
            for comparison, verdict, ours, theirs, reading in zip(
                comparisons, verdicts, answers, saved, readings, strict=True
            ):
                if reading and _has_parse(verdict):
                    comparison.change = _change(terms, scorer, verdict, ours, theirs)
            earlier = [output.verdicts.get(scorer.name, _NO_VERDICT) for output in opening]
            if contract.metric and _saved_answers_only(earlier + verdicts):
                _report(terms, scorer, comparisons, saved, answers, accepted, assessments)
        for assessment, comparison in zip(assessments, comparisons, strict=True):
            assessment.comparisons[scorer.name] = comparison
    return assessments


def usable_references(outputs: Sequence[Output], contract: Contract) -> list[bool]:
    """Whether the metric can score against each output's reference. No answer is looked at."""
    terms = _terms_of(contract, Embedder(MemoryCache()))
    if terms is None or contract.metric is None:
        return [False] * len(outputs)
    _settle(terms, contract, outputs)
    return [bool(terms.accepted(contract.reference_of(o), contract.choices_of(o))) for o in outputs]


def _settle(terms: Terms | None, contract: Contract, first: Sequence[Output]) -> None:
    if isinstance(terms, ChoiceTerms):
        terms.settle((contract.reference_of(o), contract.choices_of(o)) for o in first[:OPENING])


def _lost_with_reference(
    outputs: Sequence[Output],
    readings: Sequence[Reading | None],
    references: Sequence[Any],
    opening: Sequence[Output],
) -> list[int]:
    """The unanswered outputs that lack a reference because they failed.

    Where answered ones lack it too, those items have no key, and to count only their failures
    would pull the score down.
    """
    bare = [at for at, reference in enumerate(references) if reference in _ABSENT and readings[at]]
    if not bare:
        return []
    answered = {at for at, one in enumerate(readings) if one and one.status is Status.ANSWERED}
    both = [*opening, *outputs]
    is_keyed = any(one.reference not in _ABSENT for one in both) or all(one.error for one in both)
    if not is_keyed or len(answered.intersection(bare)) * 10 > len(answered):
        return []
    return [at for at in bare if at not in answered]


def show_reference(reference: Any, choices: Choices, contract: Contract) -> str:
    """How a reference is understood: "B (zinc)" for the index 1, "42" for a worked solution."""
    if reference in _ABSENT:
        return "No reference"
    terms = _terms_of(contract, Embedder(MemoryCache()))
    if terms is None:
        return reference if isinstance(reference, str) else JsonTerms(None).show(reference, None)
    choices = choices or contract.choices
    if isinstance(terms, ChoiceTerms) and (doubt := terms.show_doubt(reference, choices)):
        return doubt
    shown = [terms.show(one, choices) for one in terms.accepted(reference, choices)]
    return " or ".join(dict.fromkeys(shown)) or f"Not usable for a {contract.kind} task"


def _terms_of(contract: Contract, embedder: Embedder) -> Terms | None:
    metric = contract.metric
    match contract.kind:
        case "choice":
            base = metric.index_base if isinstance(metric, ChoiceMetric) else 0
            return ChoiceTerms(contract.multiple, base)
        case "number":
            return NumberTerms(metric if isinstance(metric, NumberMetric) else ROUNDING)
        case "math":
            return MathTerms()
        case "text":
            return TextTerms()
        case "json" if isinstance(metric, SemanticMetric):
            return SemanticTerms(contract.schema, metric, embedder)
        case "json" if isinstance(metric, JsonMetric) and metric.field:
            return JsonFieldTerms(contract.schema, metric.field)
        case "json":
            return JsonTerms(contract.schema)
    return None


def _score(terms: Terms | None, answers: list[Any], accepted: list[Accepted]) -> list[Assessment]:
    rows = list(zip(answers, accepted, strict=True))
    pairs = [row for row in rows if row[0] is not None and row[1]]
    scored = iter(terms.score(pairs) if terms else ())
    return [
        (Assessment(0.0) if answer is None else next(scored)) if expected else Assessment()
        for answer, expected in rows
    ]


def _has_parse(verdict: Verdict) -> bool:
    return verdict.parsed is not None or verdict.answer is not None or verdict.guessed


def _saved_answer(terms: Terms, verdict: Verdict, ours: Any, choices: Choices) -> Any:
    """The harness's answer in Retally's terms, a guess included. None if it is not valid."""
    if verdict.answer is None or (verdict.parsed is False and not verdict.guessed):
        return None
    return ours if terms.repeats(verdict.answer, ours) else terms.answer(verdict.answer, choices)


def _change(terms: Terms, scorer: Scorer, verdict: Verdict, ours: Any, theirs: Any) -> Change:
    if verdict.guessed or verdict.parsed is False:
        return "same" if ours is None else "recovered"
    if theirs is None:
        # A harness that saved the whole reply as its answer, yet gave full marks, did read one.
        credited = verdict.score is not None and verdict.score == scorer.maximum
        if verdict.answer is None or credited:
            return "lost" if ours is None else "same"
        return "same" if ours is None else "recovered"
    if ours is None:
        return "lost"
    return "same" if ours is theirs or terms.same(ours, theirs) else "changed"


def _saved_answers_only(verdicts: list[Verdict]) -> bool:
    """Whether the reported score has to be worked out, and can be.

    A harness that scored some outputs has left the others out of its mean. Of one that noted its
    parse errors but not its answers, only the zeros are known.
    """
    return not any(
        verdict.score is not None or (verdict.parsed and verdict.answer is None)
        for verdict in verdicts
    )


def _report(
    terms: Terms,
    scorer: Scorer,
    comparisons: list[Comparison],
    saved: list[Any],
    answers: list[Any],
    accepted: list[Accepted],
    assessments: list[Assessment],
) -> None:
    """Give each comparison the score of the harness's answer under the task's metric."""
    known = [index for index, comparison in enumerate(comparisons) if comparison.change]
    differing = [index for index in known if saved[index] is not answers[index]]
    scores = _score(terms, [saved[i] for i in differing], [accepted[i] for i in differing])
    theirs = dict(zip(differing, scores, strict=True))
    for index in known:
        result = theirs.get(index, assessments[index])
        if result.score is not None:
            comparisons[index].reported = result.score * (scorer.maximum or 1.0)
            comparisons[index].extras = dict(result.extras)
