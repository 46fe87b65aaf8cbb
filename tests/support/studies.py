"""Small runs in Retally's own format, made up for the tests."""

import json
import random

SCHEMA = {
    "type": "object",
    "additionalProperties": False,
    "required": ["ticket", "team"],
    "properties": {"ticket": {"type": "string"}, "team": {"enum": ["billing", "network"]}},
}
TRIAGE_SPEC = """
[[task]]
name = "triage"
kind = "json"
schema = "schema.json"
metric = { name = "json", field = "team" }
"""
FILL_TICKET = """
reason = "The ticket is known from the run."

[[rule]]
type = "fill-from-metadata"
key = "ticket"
from = "item"
"""


def jsonl(rows, name="runs.jsonl"):
    return name, "".join(json.dumps(row) + "\n" for row in rows).encode()


def quiz_rows(n=20, model="alder", seed=0, padding=0, **fields):
    """Choice outputs that the harness read rightly. About 70% are right."""
    generator = random.Random(seed)
    for item in range(n):
        reference = "ABCD"[item % 4]
        answer = reference if generator.random() < 0.7 else "BCDA"[item % 4]
        words = " ".join(f"step{generator.randrange(10**4)}" for _ in range(padding // 9))
        yield {
            "model": model,
            "task": "quiz",
            "item": f"q{item}",
            "choices": ["A", "B", "C", "D"],
            "reference": reference,
            "output": f"I weighed the options. {words}\nAnswer: {answer}",
            "finish_reason": "stop",
            "harness_answer": answer,
            "harness_score": int(answer == reference),
            **fields,
        }


def triage():
    """Ten outputs that the harness failed on. FILL_TICKET recovers eight, and six are right."""
    teams = ["billing"] * 6 + ["network"] * 2 + ["legal"] * 2
    rows = [
        {
            "model": "birch",
            "task": "triage",
            "item": f"T-{number}",
            "reference": {"team": "billing"},
            "output": f'Here is my decision:\n{{"team": "{team}"}}',
            "harness_error": "KeyError: 'ticket'",
            "harness_score": 0,
        }
        for number, team in enumerate(teams)
    ]
    name, content = jsonl(rows)
    files = {name: content, "schema.json": json.dumps(SCHEMA), "retally.toml": TRIAGE_SPEC}
    return [(f"triage/{name}", content) for name, content in files.items()]
