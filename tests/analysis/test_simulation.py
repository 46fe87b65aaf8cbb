"""Healthy audits, weak models included, raise no alarm, and their intervals hold."""

import numpy as np
import pytest

from retally.analysis import cells_of
from retally.analysis.clustering import clustering_of
from retally.analysis.comparison import paired_test
from retally.contracts import Assessment, Comparison, Contract, NumberMetric
from retally.outputs import Output, Run
from retally.reading import Cut, Reading, Status
from tests.analysis.casting import CHOICE, Audit, agreed

NUMBER = Contract(kind="number", metric=NumberMetric())
HICCUPS = [
    Reading(Status.TRUNCATED, cut=Cut("recorded", "the finish reason")),
    Reading(Status.ERROR),
    Reading(Status.NO_ANSWER),
    Reading(Status.REFUSED),
]
HICCUP_RATE = 0.01
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(40)


def chance_of_right(ability, hardness, guessing):
    return guessing + (1 - guessing) / (1 + np.exp(hardness - ability))


def add_run(audit, random, model, task, ability, hardness, repeats, contract, graded):
    """Adds one run, and gives the score that endless items would."""
    guessing = 0.25 if contract is CHOICE else 0.0
    chances = np.repeat(chance_of_right(ability, hardness, guessing), repeats)
    scores = random.binomial(5, chances) / 5 if graded else random.binomial(1, chances) * 1.0
    outputs, readings, assessments = [], [], []
    draws = zip(scores.tolist(), random.random((len(scores), 2)).tolist(), strict=True)
    for at, (score, (luck, pick)) in enumerate(draws):
        item = at // repeats
        slices = {"subject": str(item % 5), "level": str(item % 3)}
        outputs.append(Output(item=str(item), repeat=at % repeats, slices=slices))
        if luck < HICCUP_RATE:
            readings.append(HICCUPS[int(pick * 4)])
            assessments.append(agreed(0.0))
            continue
        readings.append(Reading(Status.ANSWERED, "A" if score else "BCD"[int(pick * 3)]))
        missed = Assessment(score, comparisons={"": Comparison(0.0, "recovered")})
        assessments.append(missed if luck > 0.998 else agreed(score))
    run = Run(model=model, task=task, name="r", format="test")
    counted = audit.add_counted(outputs, readings, assessments, run, contract)
    expected = np.average(chance_of_right(ability, 1.2 * NODES, guessing), weights=WEIGHTS)
    return counted.run_id, expected * (1 - HICCUP_RATE)


@pytest.fixture(scope="module")
def healthy():
    """Each cell with its true score, its number of items, and whether it has a high finding."""
    random = np.random.default_rng(5)
    rows = []
    for _ in range(90):
        audit, truths = Audit(), {}
        abilities = random.choice([-6, -3, -2, -1, 0, 0.5, 1, 2, 3], 5)
        for task in "abcd":
            hardness = random.normal(0, 1.2, random.choice([3, 10, 30, 30, 50, 100, 200]))
            shape = random.choice([1, 1, 1, 3]), [CHOICE, NUMBER][random.integers(2)]
            graded = random.random() < 0.2
            for model, ability in enumerate(abilities):
                here = ability + random.normal(0, 0.5)
                run_id, truth = add_run(
                    audit, random, f"m{model}", task, here, hardness, *shape, graded
                )
                truths[run_id] = truth, len(hardness)
        alarmed = {f.run_id for f in audit.diagnose().findings if f.severity == "high"}
        for counted in audit.runs:
            rows.append((cells_of(counted)[0], *truths[counted.run_id], counted.run_id in alarmed))
    return rows


def test_under_one_percent_of_healthy_cells_get_a_high_finding(healthy):
    assert sum(cell.recounted == 0 for cell, *_ in healthy) > 50, "the cast has weak models"
    assert np.mean([alarmed for *_, alarmed in healthy]) < 0.01


@pytest.mark.parametrize("repeats", [False, True])
def test_intervals_cover_the_true_score_93_to_97_times_in_100(healthy, repeats):
    covered = [
        cell.recounted_interval[0] <= truth <= cell.recounted_interval[1]
        for cell, truth, items, _ in healthy
        if items >= 30 and (cell.n > items) == repeats
    ]
    assert len(covered) > 200
    assert 0.93 <= np.mean(covered) <= 0.97


def test_losses_that_fall_at_random_seldom_look_uneven_even_with_repeats():
    random = np.random.default_rng(1)
    outputs = [
        Output(item=str(item), repeat=repeat, slices={f"f{k}": str(item % k) for k in (2, 3, 5, 7)})
        for item in range(70)
        for repeat in range(5)
    ]
    readings = [Reading(Status.ANSWERED, "A")] * len(outputs)
    run = Run(name="r", format="test")
    tally = Audit().add_counted(outputs, readings, [agreed(1.0)] * 350, run, CHOICE).tally
    alarms = [clustering_of(tally, np.repeat(random.random(70) < 0.3, 5)) for _ in range(300)]
    assert np.mean([alarm is not None for alarm in alarms]) < 0.08


def test_paired_intervals_cover_the_true_gap():
    random = np.random.default_rng(2)
    draws = random.choice([1.0, -1.0, 0.0], (1000, 100), p=[0.2, 0.1, 0.7])
    intervals = [paired_test(gaps)[0] for gaps in draws]
    assert 0.93 <= np.mean([low <= 0.1 <= high for low, high in intervals]) <= 0.97
