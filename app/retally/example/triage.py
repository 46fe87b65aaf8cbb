"""The parser case: a harness that takes nothing but bare JSON gives one cell 0%."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle
from random import Random
from typing import Any

from retally.example.cast import LARGE, SMALL, THINKER, TINY, Row, generated, solved

TASK = "ticket-triage"

# By category: what the customer writes, and a summary of it.
_COMPLAINTS = {
    "billing": (
        ("I was charged twice for my {0}.", "Customer was charged twice for the {0}."),
        ("The invoice for my {0} has the wrong tax rate.", "Wrong tax rate on the {0} invoice."),
        ("I sent the {0} back weeks ago and have no refund.", "Refund for the {0} is overdue."),
    ),
    "shipping": (
        ("Tracking for my {0} has not moved in nine days.", "The {0} is stuck in transit."),
        ("My {0} shows as delivered, but it is not here.", "The {0} never arrived."),
        ("Can you send the {0} to my office instead?", "New delivery address for the {0}."),
    ),
    "defect": (
        ("My {0} switches itself off after a few minutes.", "The {0} shuts down in use."),
        ("The {0} came with a crack along one side.", "The {0} has a cracked case."),
        ("There is a smell of burning when the {0} runs.", "The {0} may be overheating."),
    ),
    "account": (
        ("I cannot sign in to register my {0}.", "Sign-in fails while registering the {0}."),
        ("Someone else's {0} is in my order history.", "A stranger's {0} shows in the account."),
        ("Please erase the data you got with my {0} order.", "Wants the {0} order data erased."),
    ),
}
_PRODUCTS = ("kettle", "desk lamp", "air purifier", "monitor", "blender", "router", "heater")
_CLOSINGS = ("Please look into it.", "This is my second message.", "Thanks in advance.", "Help!")
_PRIORITIES = ["low", "normal", "urgent"]
_INVENTED = {"billing": "refunds", "shipping": "logistics", "defect": "safety", "account": "legal"}

SCHEMA: dict[str, Any] = {
    "type": "object",
    "additionalProperties": False,
    "required": ["ticket_id", "category", "priority", "summary"],
    "properties": {
        "ticket_id": {"type": "string"},
        "category": {"enum": list(_COMPLAINTS)},
        "priority": {"enum": _PRIORITIES},
        "summary": {"type": "string"},
    },
}

_FIELDS = (
    f"ticket_id, category ({', '.join(_COMPLAINTS)}), priority ({', '.join(_PRIORITIES)}) "
    "and summary"
)
_PROMPTS = {
    "direct": f"Triage this support ticket. Reply with a JSON object with {_FIELDS}.",
    "structured": (
        "You triage support tickets.\n1. Find the customer's main problem.\n2. Judge how urgent it "
        f"is.\n3. Give your result as a JSON object with {_FIELDS}."
    ),
}
_RIGHT = {
    "direct": {LARGE: 42, SMALL: 37, THINKER: 43, TINY: 31},
    "structured": {LARGE: 44, SMALL: 40, THINKER: 44, TINY: 33},
}
_BROKEN_CELL = (SMALL, "structured")
_FAULTS = {"wrapper": 20, "no id": 14, "synonym": 8, "invented category": 6}
_WRAPPERS = (
    "Here is the triage result:\n\n```json\n{json}\n```",
    "**1. Main problem:** {summary}\n\n**2. Urgency:** {priority}.\n\n**3. Result:**\n\n"
    "```json\n{json}\n```",
    "```json\n{json}\n```\n\nLet me know if you would like a draft reply to the customer.",
    "{json}\n\nI rated the priority as {priority} because of the effect on the customer.",
)


@dataclass(frozen=True)
class _Ticket:
    item: str
    category: str
    text: str
    summary: str
    channel: str
    fault: str
    """What goes wrong with this ticket in the broken cell."""


def rows() -> Iterator[Row]:
    rng = Random(TASK)
    tickets = _tickets(rng)
    difficulty = {ticket.item: rng.random() for ticket in tickets}
    for variant, instruction in _PROMPTS.items():
        for model, count in _RIGHT[variant].items():
            right = solved(rng, difficulty, count)
            for ticket in tickets:
                value = _triaged(rng, ticket, ticket.item in right)
                broken = (model, variant) == _BROKEN_CELL
                text = _spoiled(rng, value, ticket.fault) if broken else json.dumps(value, indent=2)
                yield {
                    "model": model,
                    "task": TASK,
                    "variant": variant,
                    "item": ticket.item,
                    "channel": ticket.channel,
                    "prompt": f"{instruction}\n\nTicket {ticket.item}: {ticket.text}",
                    "reference": ticket.category,
                    **generated(text),
                    **_strict_harness(text, ticket.category),
                }


def _tickets(rng: Random) -> list[_Ticket]:
    drawn = [
        (category, text.format(product), summary.format(product))
        for category, complaints in _COMPLAINTS.items()
        for text, summary in complaints
        for product in rng.sample(_PRODUCTS, 4)
    ]
    faults = [fault for fault, count in _FAULTS.items() for _ in range(count)]
    # In turn, so that no channel has more than its share of any fault.
    traits = list(zip(cycle(("email", "chat", "web form")), faults, strict=False))
    rng.shuffle(drawn)
    rng.shuffle(traits)
    return [
        _Ticket(
            f"T-{number}",
            category,
            f"{text} {rng.choice(_CLOSINGS)}",
            summary,
            *traits.pop(),
        )
        for number, (category, text, summary) in enumerate(drawn, 1041)
    ]


def _triaged(rng: Random, ticket: _Ticket, right: bool) -> dict[str, str]:
    others = [category for category in _COMPLAINTS if category != ticket.category]
    return {
        "ticket_id": ticket.item,
        "category": ticket.category if right else rng.choice(others),
        "priority": rng.choice(_PRIORITIES),
        "summary": ticket.summary,
    }


def _spoiled(rng: Random, value: dict[str, str], fault: str) -> str:
    if fault == "no id":
        del value["ticket_id"]
    elif fault == "synonym":
        value = {"predicted_category" if key == "category" else key: value[key] for key in value}
    elif fault == "invented category":
        value["category"] = _INVENTED[value["category"]]
    return rng.choice(_WRAPPERS).format(json=json.dumps(value, indent=2), **value)


def _strict_harness(text: str, reference: str) -> Row:
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        return {"harness_answer": None, "harness_score": 0, "harness_error": f"bad JSON: {error}"}
    score = int(value["category"] == reference)
    return {"harness_answer": value, "harness_score": score, "harness_error": None}
