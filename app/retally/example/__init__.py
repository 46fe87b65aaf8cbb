"""A small synthetic study. The models are invented, and a seeded generator wrote every reply."""

import json
from pathlib import Path

import tomli_w

from retally.example import exam, sums, triage
from retally.example.cast import THINKER
from retally.example.exam import rerun_replies

__all__ = [
    "RERUN_MODEL",
    "RERUN_TASK",
    "RERUN_VARIANT",
    "rerun_replies",
    "write_example",
]

RERUN_MODEL = THINKER
RERUN_TASK = exam.TASK
RERUN_VARIANT = exam.VARIANT

_SCHEMA_FILE = "triage-schema.json"
_NOTICE = (
    "# A synthetic study: the models are invented, and a seeded generator wrote every reply.\n"
)
_TASKS = [
    {"name": exam.TASK, "kind": "choice"},
    {"name": sums.TASK, "kind": "number"},
    {
        "name": triage.TASK,
        "kind": "json",
        "schema": _SCHEMA_FILE,
        "metric": {"name": "json", "field": "category"},
    },
]


def write_example(folder: Path) -> list[Path]:
    """Write the study's files, the same bytes each time, and return their paths."""
    files = {
        f"synthetic-{task.TASK}.jsonl": "".join(f"{json.dumps(row)}\n" for row in task.rows())
        for task in (exam, sums, triage)
    }
    files[_SCHEMA_FILE] = f"{json.dumps(triage.SCHEMA, indent=2)}\n"
    files["retally.toml"] = _NOTICE + tomli_w.dumps({"task": _TASKS})
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())
    return [folder / name for name in files]
