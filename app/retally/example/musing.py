"""The reasoning of a model that checks everything three times."""

from collections.abc import Mapping
from random import Random

from retally.example.problems import Problem

_DOUBTS = (
    "Hmm, but let me make sure that I am reading the question the way it was meant.",
    "Wait, I should check the units before going any further, since that is where slips happen.",
    "It is easy to drop a factor of two in this kind of problem, so I want to go over it again.",
    "Maybe there is a second route to the same quantity that would work as a cross-check.",
    "Actually, could the problem be asking for a difference rather than the quantity itself?",
    "Questions like this often hide a trap in the wording, so I will take it phrase by phrase.",
    "Let me think about limiting cases: if one of the inputs went to zero, what should happen?",
    "I am assuming the textbook idealisation here. Is anything in the statement against that?",
    "Hold on. I may have put two of the given numbers in each other's place.",
    "One more consideration is rounding, because some of the options are not far apart.",
    "I recall a similar exercise where the obvious formula did not apply, which worries me a bit.",
    "Alternatively, I could work backwards from the options and see which of them is consistent.",
    "Is every given number actually needed? An unused one might mean that I missed a step.",
    "Before settling on anything, an order-of-magnitude estimate would be reassuring.",
    "But wait, does the result scale the way it should if all of the inputs are doubled?",
    "Perhaps it would be safer to derive the relation from first principles than to trust memory.",
)
_CHECKS = (
    "Going through it slowly, the expression is {working}, with nothing else to include.",
    "Reading it again, nothing suggests another interpretation, though it is not ruled out.",
    "If I do the operations in a different order, {working} still seems to come out near {value}.",
    "A rough estimate with rounder numbers lands in the same region, which proves little.",
    "The relation I am relying on is still this one. {idea}.",
    "That check is inconclusive, because two mistakes could have cancelled each other.",
    "Writing each quantity on its own line and substituting again, I am back at {working}.",
    "The dimensions on both sides agree, so any error would have to be in a numerical factor.",
    "That would change the set-up entirely, and I would need information that is not given.",
    "So far this is consistent with {value}, but I have only tested it one way.",
    "Doing it symbolically first and leaving the numbers to the end gives the same structure.",
    "In the simplest special case that I can think of, the formula behaves as it ought to.",
    "I could argue it either way, and the statement does not quite settle the matter.",
    "Splitting the calculation into two smaller steps makes it easier to see what each one does.",
    "Nothing obviously breaks, although that is not the same as having confirmed it.",
    "The intermediate figure looks a little untidy, which makes me suspect the arithmetic.",
)
_OPTIONS = (
    "What about {option}? Someone who mishandled one factor might well end up with that.",
    "Then there is {option}, which I cannot rule out just by looking at it.",
    "To reach {option}, the ratio to my own figure would have to come from somewhere.",
    "The value {option} is on the list as well, and the setter presumably had a reason for it.",
)
ENDLESS = len(_DOUBTS)
"""So many rounds of doubt do not fit under the cap."""


def muse(
    rng: Random, problem: Problem, value: float, options: Mapping[str, str], rounds: int
) -> str:
    """A think block with so many rounds of doubt."""
    slots = {"idea": problem.idea, "working": problem.working, "value": problem.show(value)}
    doubts, checks = rng.sample(_DOUBTS, rounds), rng.sample(_CHECKS, rounds)
    remarks = [
        remark.format(option=option)
        for remark, option in zip(rng.sample(_OPTIONS, 4), options.values(), strict=False)
    ]
    paragraphs = [
        f"Okay, let me restate the problem. {problem.question}",
        f"{problem.idea}. So I need {problem.working}, which looks like {slots['value']}.",
    ]
    for number, (doubt, check) in enumerate(zip(doubts, checks, strict=True)):
        extra = [remarks.pop()] if remarks and number % 3 == 2 else []
        if rounds == ENDLESS:
            extra.append(checks[(number + rounds // 2) % rounds].format(**slots))
        paragraphs.append(" ".join([doubt, check.format(**slots), *extra]))
    return "<think>\n" + "\n\n".join(paragraphs) + "\n</think>\n\n"
