"""Corrected references: read from a table, checked against the task's items, and put in words."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from retally.audits.amending.entries import in_brief
from retally.audits.amending.standing import runs_of
from retally.audits.counts import Count, load_tally
from retally.audits.figures import plural
from retally.contracts import Contract
from retally.errors import InputError
from retally.formats.archives import Source, unpack
from retally.formats.homemade import cells
from retally.formats.patterns import Locator
from retally.formats.references import read_table
from retally.formats.spec import ReferenceTable
from retally.limits import Limits
from retally.outputs import Output, Run, fingerprint, to_bytes
from retally.reading import Reading, Status
from retally.scoring import Embedder, MemoryCache, assess
from retally.scoring.json_values import equal
from retally.store import outputs

HEADER = "item,reference"
_LISTED = 50
_BRIEF = 80
_AT_ONCE = 500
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


def merged(count: Count, task: str, contract: Contract, given: Mapping[str, Any]) -> dict[str, Any]:
    """The contract's corrections with those given. One that corrects nothing is left out."""
    found = _outputs_of(count, task, given)
    references = dict(contract.references)
    for item, reference in given.items():
        if item not in found:
            raise InputError(f"The task has no item {item!r}. Write it as an output's page does.")
        if contract.kind == "json" or contract.multiple:
            reference = cells.structure(reference)
        original = found[item].reference
        if reference is None or equal(reference, original) or reference == in_brief(original):
            references.pop(item, None)
        else:
            references[item] = reference
    corrected = [found[item] for item in given if item in references]
    _check_usable(corrected, replace(contract, references=references))
    return references


def _check_usable(corrected: list[Output], contract: Contract) -> None:
    """An unusable reference would take its item out of the score in silence."""
    for output, usable in zip(corrected, _usable(corrected, contract), strict=True):
        if contract.metric and not usable:
            raise InputError(
                f"“{in_brief(contract.reference_of(output), _BRIEF)}” cannot be the reference of "
                f"{output.item!r} in a {contract.kind} task. Write it as the other references are."
            )


def _usable(batch: list[Output], contract: Contract) -> list[bool]:
    """Whether each reference can be scored against. No answer is looked at."""
    bare = [replace(output, verdicts={}) for output in batch]
    unanswered = [Reading(Status.NO_ANSWER)] * len(bare)
    assessed = assess(bare, unanswered, Run(name="", format=""), contract, Embedder(MemoryCache()))
    return [assessment.score is not None for assessment in assessed]


def doubts(count: Count, task: str, contract: Contract) -> Iterator[str]:
    """A warning if the metric cannot use some references at the start of the task's first run."""
    run_id = next(key for key, stored in runs_of(count).items() if stored.run.task == task)
    with count.workspace.db.read() as connection:
        sample = outputs.between(connection, run_id, 0, _SAMPLE)
    if unusable := _usable(sample, contract).count(False):
        yield (
            f"Of {plural(len(sample), 'output')} tried, {unusable} would go unscored for want of a "
            "reference that this metric can use."
        )


def describe(count: Count, task: str, before: Contract, after: Contract) -> Iterator[str]:
    items = [
        item
        for item in {**before.references, **after.references}
        if not equal(before.references.get(item), after.references.get(item))
    ]
    found = _outputs_of(count, task, items[:_LISTED])
    for item in items[:_LISTED]:
        was, now = (in_brief(c.reference_of(found[item]), _BRIEF) for c in (before, after))
        yield f"The reference of {item} is {now} in place of {was}."
    if more := len(items[_LISTED:]):
        yield f"And {more:,} more references."


def _outputs_of(count: Count, task: str, items: Iterable[str]) -> dict[str, Output]:
    """One output for each of these items that the task has."""
    wanted = np.array([fingerprint(item) for item in items], np.int64)
    found: dict[str, Output] = {}
    for run_id, stored in runs_of(count).items():
        if stored.run.task != task or not len(wanted):
            continue
        tally = load_tally(count.workspace, count.tallies[run_id])
        met, _, positions = np.intersect1d(wanted, tally.item, return_indices=True)
        wanted = np.setdiff1d(wanted, met)
        for start in range(0, len(positions), _AT_ONCE):
            with count.workspace.db.read() as connection:
                batch = outputs.at(connection, run_id, positions[start : start + _AT_ONCE].tolist())
            found |= {output.item: output for output in batch.values()}
    return found
