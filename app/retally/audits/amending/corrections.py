"""Corrected references: read from a table, checked against the task's items, and put in words."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from retally.audits.amending.entries import in_brief
from retally.audits.amending.questions import Questions
from retally.audits.amending.standing import runs_of
from retally.audits.counts import Count
from retally.audits.figures import plural
from retally.contracts import Contract, Question
from retally.errors import InputError
from retally.formats.archives import Source, unpack
from retally.formats.homemade import cells
from retally.formats.patterns import Locator
from retally.formats.references import read_table
from retally.formats.spec import ReferenceTable
from retally.limits import Limits
from retally.outputs import Output, to_bytes
from retally.scoring import usable_references
from retally.scoring.json_values import equal
from retally.store import outputs

HEADER = "item,reference"
_LISTED = 50
_BRIEF = 80
_SAMPLE = 50


def from_table(text: str, limits: Limits) -> dict[str, Any]:
    """References by item, from CSV, cells pasted from a spreadsheet, or JSON."""
    if text.strip() in ("", HEADER):
        return {}
    if text.lstrip().startswith("{"):
        try:
            return dict(json.loads(text))
        except (ValueError, RecursionError) as error:
            raise InputError(f"The references are not valid JSON: {error}.") from None
    name = "references.csv"
    with tempfile.TemporaryDirectory(prefix="retally-") as folder:
        path = Path(folder, name)
        path.write_bytes(to_bytes(text))
        with unpack([Source(name, path)], limits) as unpacked:
            try:
                rows = read_table(ReferenceTable(file=name), Locator(unpacked.files, [""]))
            except InputError as error:
                cause = str(error).partition(". ")[0]
                raise InputError(
                    f"{cause}. Start with the line {HEADER} and give each item once."
                ) from None
    if blank := [item for item, row in rows.items() if row.get("reference") is None]:
        raise InputError(f"The item {blank[0]!r} has no reference. Give one, or delete its line.")
    return {item: row["reference"] for item, row in rows.items()}


def merged(count: Count, task: str, contract: Contract, given: Mapping[str, Any]) -> Contract:
    """The contract with these corrections too. One that corrects nothing is left out."""
    finder = Questions(count, task, (name for name in given if given[name] is not None))
    references, questions = dict(contract.references), dict(contract.questions)
    for name, reference in given.items():
        if reference is None:
            references.pop(name, None)
            continue
        output, question = finder.find(name)
        earlier = questions.get(output.item, [])
        for other in earlier:
            if other.fits(output) and _overlap(question, other):
                references.pop(other.name, None)
        references.pop(name, None)
        if contract.kind == "json" or contract.multiple:
            reference = cells.structure(reference)
        if not equal(reference, output.reference) and reference != in_brief(output.reference):
            _check_usable(replace(output, reference=reference), contract)
            references[name] = reference
            questions[output.item] = [*(one for one in earlier if one.name != name), question]
    questions = {
        item: kept
        for item, some in questions.items()
        if (kept := [one for one in some if one.name in references])
    }
    return replace(contract, references=references, questions=questions)


def _overlap(one: Question, other: Question) -> bool:
    if one.variants is None or other.variants is None:
        return True
    return not set(one.variants).isdisjoint(other.variants)


def _check_usable(corrected: Output, contract: Contract) -> None:
    """An unusable reference would take its item out of the score in silence."""
    if contract.metric and not usable_references([corrected], replace(contract, references={}))[0]:
        raise InputError(
            f"“{in_brief(corrected.reference, _BRIEF)}” cannot be the reference of "
            f"{corrected.item!r} in a {contract.kind} task. Write it as the other references are."
        )


def doubts(count: Count, task: str, contract: Contract) -> Iterator[str]:
    """A warning if the metric cannot use some references at the start of the task's first run."""
    run_id = next(key for key, stored in runs_of(count).items() if stored.run.task == task)
    with count.workspace.db.read() as connection:
        sample = outputs.between(connection, run_id, 0, _SAMPLE)
    if unusable := usable_references(sample, contract).count(False):
        yield (
            f"Of {plural(len(sample), 'output')} tried, {unusable} would go unscored for want of a "
            "reference that this metric can use."
        )


def describe(before: Contract, after: Contract) -> Iterator[str]:
    was, now = _by_name(before), _by_name(after)
    names = [
        name
        for name in {**before.references, **after.references}
        if not equal(before.references.get(name), after.references.get(name))
        or was.get(name) != now.get(name)
    ]
    for name in names[:_LISTED]:
        question = now.get(name) or was.get(name)
        original = question.reference if question else "the one in the files"
        old, new = (in_brief(c.references.get(name, original), _BRIEF) for c in (before, after))
        if old == new and question and question.variants:
            yield f"The reference of {name} is {new} in: {', '.join(question.variants)}."
        else:
            yield f"The reference of {name} is {new} in place of {old}."
    if more := len(names[_LISTED:]):
        yield f"And {more:,} more references."


def _by_name(contract: Contract) -> dict[str, Question]:
    return {one.name: one for some in contract.questions.values() for one in some}
