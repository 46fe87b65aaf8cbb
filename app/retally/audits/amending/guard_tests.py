"""Guards and rules as a pytest file, for the user's own repository."""

import json
from string import Template

from retally.audits.amending.guards import guarded_outputs, output_name
from retally.audits.amending.standing import Standing
from retally.contracts import metadata_of
from retally.errors import ConflictError
from retally.reading import READER_VERSION
from retally.reading.echo import echo_end

FILE_NAME = "test_retally_guards.py"

_FILE = Template('''\
"""Outputs pinned to their readings, exported from Retally (reader version $version).

Needs `retally` and `pytest`. A failure means that a schema, a rule or the reader has changed
what counts as an answer.
"""

import json
from pathlib import Path

import pytest

import retally

# To guard your own schema, put its path, relative to this file, in place of a task's None.
# With None, the copy in SCHEMAS is used.
SCHEMA_FILES = {$schema_files}

# To guard your own rules file, put its path here. With None, the copy in RULES is used.
RULES_FILE = None

SCHEMAS = $schemas

RULES = $rules

GUARDS = $guards


def own_file(path):
    return (Path(__file__).parent / path).read_text(encoding="utf-8-sig")


def schema_of(task):
    path = SCHEMA_FILES.get(task)
    return json.loads(own_file(path)) if path else SCHEMAS.get(task)


def rules():
    if RULES_FILE:
        return retally.RuleSet.from_toml(own_file(RULES_FILE), str(RULES_FILE))
    return retally.RuleSet.from_dict(RULES)


@pytest.mark.parametrize("guard", GUARDS, ids=lambda guard: f"guard-{guard['number']}")
def test_output_keeps_its_reading(guard):
    reading = retally.read(**guard["read"], schema=schema_of(guard["task"]), rules=rules())
    why = f"{guard['output']} was pinned because: {guard['reason']}"
    assert reading.status == guard["status"], why
    assert reading.answer == guard["answer"], why
''')


def pytest_file(standing: Standing) -> str:
    if not standing.terms.guards:
        raise ConflictError("This audit has no guards yet. Pin an output from its page first.")
    cases, schemas = [], {}
    for guard, stored, output in guarded_outputs(standing):
        contract = standing.contracts[guard.task]
        if contract.kind == "json":
            schemas[guard.task] = contract.schema
        prompt = [message.text for message in output.prompt]
        arguments = {
            "kind": contract.kind,
            "choices": contract.choices_of(output),
            "multiple": contract.multiple or None,
            "metadata": metadata_of(output, stored.run) if contract.kind == "json" else None,
            "finish_reason": output.finish_reason,
            "output_tokens": output.output_tokens,
            "max_tokens": output.max_tokens,
            "error": output.error,
            "reasoning": output.reasoning,
            "prompt": prompt if echo_end(output.text, prompt) else None,
            "text": output.text,
        }
        cases.append(
            {
                "number": guard.number,
                "output": output_name(guard),
                "reason": guard.reason,
                "task": guard.task,
                "status": guard.status,
                "answer": guard.answer,
                "read": {name: value for name, value in arguments.items() if value is not None},
            }
        )
    return _FILE.substitute(
        version=READER_VERSION,
        schema_files=", ".join(f"{task!a}: None" for task in schemas),
        schemas=_as_data(schemas),
        rules=_as_data(standing.rules.to_dict()),
        guards=_as_data(cases),
    )


def _as_data(value: object) -> str:
    # The JSON is ASCII and keeps no single quote, so no text can end the literal around it.
    text = json.dumps(value, indent=2).replace("'", "\\u0027")
    return f"json.loads(r'''\n{text}\n''')"
