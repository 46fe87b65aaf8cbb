"""Questions with numbers drawn at random, and the working that solves them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import comb, lcm
from random import Random


@dataclass(frozen=True)
class Template:
    """`{0}`, `{1}` and so on stand for numbers drawn from `ranges`."""

    question: str
    idea: str
    working: str
    solve: Callable[..., float]
    ranges: tuple[Sequence[int], ...]
    unit: str = ""


@dataclass(frozen=True)
class Problem:
    question: str
    idea: str
    working: str
    value: float
    unit: str

    def show(self, value: float) -> str:
        return f"{round(value, 2):g} {self.unit}".strip()


def draw(rng: Random, templates: Sequence[Template], count: int) -> list[Problem]:
    """Distinct problems, from each template in turn."""
    problems: dict[str, Problem] = {}
    while len(problems) < count:
        one = templates[len(problems) % len(templates)]
        numbers = [rng.choice(values) for values in one.ranges]
        question = one.question.format(*numbers)
        working = one.working.format(*numbers)
        problems[question] = Problem(question, one.idea, working, one.solve(*numbers), one.unit)
    return list(problems.values())


THERMODYNAMICS = (
    Template(
        "A Carnot engine runs between {0} K and {1} K and takes in {2} J a cycle. "
        "How much work does it do in a cycle?",
        "A Carnot engine's efficiency is one minus the ratio of cold to hot temperature",
        "{2} × (1 − {1}/{0})",
        lambda hot, cold, heat: heat * (1 - cold / hot),
        ((500, 600, 800), (240, 300, 360), range(400, 2000, 200)),
        "J",
    ),
    Template(
        "{0} kg of water at {1} °C is mixed with {2} kg at {3} °C in an insulated tank. "
        "What is the final temperature?",
        "The heat that the warm water loses is the heat that the cold water gains",
        "({0} × {1} + {2} × {3}) / ({0} + {2})",
        lambda m, t, n, u: (m * t + n * u) / (m + n),
        ((2, 3), range(60, 95, 5), (2, 3, 7), range(10, 30, 5)),
        "°C",
    ),
)
NUMBER_THEORY = (
    Template(
        "How many whole numbers from 1 to {0} are divisible by {1} or by {2}?",
        "By inclusion and exclusion, common multiples must be counted only once",
        "⌊{0}/{1}⌋ + ⌊{0}/{2}⌋ − ⌊{0}/lcm({1}, {2})⌋",
        lambda n, a, b: n // a + n // b - n // lcm(a, b),
        (range(300, 1000, 100), (4, 6, 8), (9, 10, 14)),
    ),
)
PROBABILITY = (
    Template(
        "A committee is drawn from {0} chemists and {1} physicists. In how many ways can it have "
        "exactly two of each?",
        "The two selections are independent, so their binomial coefficients multiply",
        "C({0}, 2) × C({1}, 2)",
        lambda a, b: comb(a, 2) * comb(b, 2),
        (range(5, 10), range(4, 9)),
    ),
    Template(
        "An urn holds {0} red and {1} white balls. Two are drawn without replacement. "
        "What is the chance that both are red?",
        "The second draw is conditional on the first, with one red ball fewer in the urn",
        "100 × {0}/({0} + {1}) × ({0} − 1)/({0} + {1} − 1)",
        lambda r, w: 100 * r * (r - 1) / ((r + w) * (r + w - 1)),
        (range(3, 7), range(5, 10)),
        "%",
    ),
)
CIRCUITS = (
    Template(
        "Resistors of {0} Ω and {1} Ω in parallel are put in series with one of {2} Ω. "
        "What is the total resistance?",
        "A parallel pair is its product over its sum, and resistances in series add",
        "{0} × {1} / ({0} + {1}) + {2}",
        lambda a, b, c: a * b / (a + b) + c,
        ((20, 30, 60), (20, 30, 60), range(5, 30, 5)),
        "Ω",
    ),
    Template(
        "A {0} V supply drives a divider of {1} kΩ above {2} kΩ. "
        "What is the voltage across the lower resistor?",
        "One current flows through both resistors, so the voltage divides as they do",
        "{0} × {2} / ({1} + {2})",
        lambda v, a, b: v * b / (a + b),
        ((9, 12, 18, 24), (2, 4, 7), (1, 3, 8)),
        "V",
    ),
)
MECHANICS = (
    Template(
        "A {0} kg trolley moves at {1} m/s. What is its kinetic energy?",
        "Kinetic energy is half the mass times the square of the speed",
        "0.5 × {0} × {1}²",
        lambda m, v: m * v * v / 2,
        (range(4, 40, 2), range(3, 9)),
        "J",
    ),
    Template(
        "A tram starts from rest and accelerates at {0} m/s² for {1} s. How far does it travel?",
        "From rest, the distance is half the acceleration times the square of the time",
        "0.5 × {0} × {1}²",
        lambda a, t: a * t * t / 2,
        ((1, 2, 3), range(4, 13)),
        "m",
    ),
    Template(
        "A hoist lifts {0} kg through {1} m in {2} s. With g = 10 m/s², what is its mean power?",
        "Power is the gain in potential energy divided by the time taken",
        "{0} × 10 × {1} / {2}",
        lambda m, h, t: m * 10 * h / t,
        (range(40, 200, 20), range(3, 12), (4, 5, 8, 10)),
        "W",
    ),
    Template(
        "A {0} kg wagon at {1} m/s couples to a {2} kg wagon at rest. How fast do they move off?",
        "Momentum is conserved in the coupling, although kinetic energy is not",
        "{0} × {1} / ({0} + {2})",
        lambda m, v, n: m * v / (m + n),
        ((200, 400, 600), range(3, 10), (200, 400, 600)),
        "m/s",
    ),
    Template(
        "A spring of stiffness {0} N/m is stretched by {1} cm. With what force does it pull back?",
        "By Hooke's law the force is the stiffness times the extension in metres",
        "{0} × {1}/100",
        lambda k, x: k * x / 100,
        (range(150, 900, 50), range(4, 20, 2)),
        "N",
    ),
    Template(
        "A {0} kg stone is swung at {1} m/s in a level circle of radius {2} m. "
        "What is the centripetal force?",
        "The centripetal force is the mass times the square of the speed, over the radius",
        "{0} × {1}² / {2}",
        lambda m, v, r: m * v * v / r,
        (range(2, 7), range(3, 11), (2, 4, 5)),
        "N",
    ),
)

WORD_PROBLEMS = {
    "shopping": (
        Template(
            "Notebooks cost ${0} each and pens ${1}. What do {2} notebooks and {3} pens cost?",
            "Price each kind of item, then add the two amounts",
            "{2} × {0} + {3} × {1}",
            lambda a, b, m, n: a * m + b * n,
            (range(4, 13), (2, 3), range(3, 15), range(4, 20)),
        ),
        Template(
            "A ${0} jacket is reduced by {1}%, and delivery adds ${2}. What is the total?",
            "The discount applies to the jacket alone, not to the delivery",
            "{0} × (100 − {1})/100 + {2}",
            lambda price, off, fee: price * (100 - off) // 100 + fee,
            (range(60, 300, 20), range(10, 45, 5), range(4, 12)),
        ),
    ),
    "rates": (
        Template(
            "A tank holds {0} litres. A pump adds {1} litres a minute while a leak loses {2}. "
            "How many litres does it hold after {3} minutes?",
            "The level rises at the pump's rate less the leak's",
            "{0} + ({1} − {2}) × {3}",
            lambda start, a, b, t: start + (a - b) * t,
            (range(100, 900, 50), range(12, 30), range(2, 8), range(15, 60, 5)),
        ),
        Template(
            "A courier drives {0} hours at {1} km/h, then {2} hours at {3} km/h. "
            "How many kilometres is that?",
            "Each leg is its speed times its duration",
            "{0} × {1} + {2} × {3}",
            lambda s, a, t, b: s * a + t * b,
            ((2, 3, 4), range(45, 70, 5), (2, 3), range(80, 115, 5)),
        ),
    ),
    "counting": (
        Template(
            "A hall has {0} rows of {1} seats. If {2} tickets are sold, how many seats stay empty?",
            "Count all the seats, then take away those that are sold",
            "{0} × {1} − {2}",
            lambda rows, seats, sold: rows * seats - sold,
            (range(18, 40), range(20, 36), range(150, 340)),
        ),
    ),
}
