"""VLMEvalKit: a prediction table, and beside it the scored tables that repeat its outputs."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from string import ascii_uppercase
from typing import Any

from retally.formats.archives import Files, Member
from retally.formats.harnesses.metadata import slices_of
from retally.formats.harnesses.questions import choices_for, reference_of
from retally.formats.harnesses.scores import beyond_recount, enrol, extraction
from retally.formats.homemade import cells
from retally.formats.inference import unscored
from retally.formats.parts import Draft, Part
from retally.formats.replies.fields import (
    as_count,
    as_text,
    misshapen,
    part_of,
)
from retally.formats.replies.messages import pictures_in, prompt_of
from retally.formats.tables import Row, Table, tables_of
from retally.outputs import UNNAMED, Output, Run, Verdict

FORMAT = "vlmevalkit"

_COLUMNS = {"index", "question", "prediction"}
_SCORE_COLUMNS = ("hit", "score")
_ANSWER_COLUMNS = ("extracted", "extracted_answer", "res")
_NOT_SLICES = {
    "split",
    "log",
    "hint",
    "thinking",
    "image",
    "image_path",
    *_SCORE_COLUMNS,
    *_ANSWER_COLUMNS,
}
_TASK_AT_END = re.compile(r"(.+?)_([^_]+(?:_(?:DEV|TEST|VAL|EN|CN|MINI|V\d+))*)")
_FIRST_ROTATION = 1_000_000
_CIRCULAR = unscored(
    "An item was credited only if it was right under every rotation of its options.", "choice"
)


def find(files: Files) -> Iterator[Part]:
    tables = [table for member in files if (table := _table_in(member))]
    # Newer versions copy each file from the folder of its invocation to the model's folder.
    deeper = {
        (t.member.folder.rpartition("/")[0], t.member.name, t.member.size): t
        for t in tables
        if t.member.folder
    }
    folders: dict[str, list[Table]] = {}
    copies: dict[Table, list[Member]] = {}
    for table in sorted(tables, key=lambda table: len(table.member.stem)):
        if original := deeper.get((table.member.folder, table.member.name, table.member.size)):
            copies.setdefault(original, []).append(table.member)
        else:
            folders.setdefault(table.member.folder, []).append(table)
    for beside in folders.values():
        for predictions, scored in _grouped(beside).items():
            member = predictions.member
            accuracy = files.get(member.path.removesuffix(member.suffix) + "_acc.csv")
            members = [m for t in (predictions, *scored) for m in (t.member, *copies.get(t, ()))]
            members += [accuracy] if accuracy else []
            yield part_of(FORMAT, members, partial(_read, predictions, scored, accuracy))


def _table_in(member: Member) -> Table | None:
    if member.suffix != ".xlsx" and not (member.suffix == ".tsv" and b"prediction" in member.head):
        return None
    tables = tables_of(member)
    fits = (
        len(tables) == 1 and set(tables[0].columns) >= _COLUMNS and "model" not in tables[0].columns
    )
    return tables[0] if fits else None


def _grouped(shortest_first: Sequence[Table]) -> dict[Table, list[Table]]:
    """A scored table's name goes on from its predictions' name, and it has more columns."""
    groups: dict[Table, list[Table]] = {}
    for table in shortest_first:
        sources = [
            source
            for source in groups
            if table.member.stem.startswith(f"{source.member.stem}_")
            and {"log", *_SCORE_COLUMNS, *_ANSWER_COLUMNS}
            & (set(table.columns) - set(source.columns))
        ]
        if sources:
            groups[sources[-1]].append(table)
        else:
            groups[table] = []
    return groups


def _names(member: Member) -> tuple[str, str]:
    """Model and task. Both may hold underscores, so the folder is the surer guide."""
    stem = re.sub(r"_[^_]+_result$", "", member.stem)
    for folder in reversed(member.folder.split("/")):
        if folder and stem.startswith(f"{folder}_"):
            return folder, stem[len(folder) + 1 :]
    found = _TASK_AT_END.fullmatch(stem)
    return (found[1], found[2]) if found else (UNNAMED, stem)


def _read(
    predictions: Table, scored: Sequence[Table], accuracy: Member | None
) -> Iterator[tuple[Draft, Output]]:
    verdicts: dict[str, dict[str, Verdict]] = {}
    for table in scored:
        scorer = (
            table.member.stem[len(predictions.member.stem) + 1 :] if len(scored) > 1 else UNNAMED
        )
        for _, row in table.rows():
            if verdict := _verdict(row):
                verdicts.setdefault(cells.label(row["index"]), {})[scorer] = verdict
    published = _published(accuracy) if len(scored) < 2 else {}
    model, task = _names(predictions.member)
    drafts: dict[str, Draft] = {}
    for number, row in predictions.rows():
        output = _output(row, f"{predictions.path}, {predictions.unit} {number}")
        own = _verdict(row)
        output.verdicts = verdicts.pop(output.item, {UNNAMED: own} if own else {})
        split = cells.label(row.get("split"))
        if split not in drafts:
            run = Run(
                model=model, task=task, variant=split, name=predictions.member.path, format=FORMAT
            )
            drafts[split] = Draft(run, beyond_recount(task, ()))
        rotated = (
            (as_count(row["index"]) or 0) >= _FIRST_ROTATION and scored and not output.verdicts
        )
        if rotated or "Rolling" in cells.label(row.get("log")):
            drafts[split].contract = _CIRCULAR
        enrol(drafts[split].run, output.verdicts, {UNNAMED: published.get(split or "none")})
        yield drafts[split], output


def _score(value: Any) -> float | None:
    with suppress(ValueError):
        return cells.score(value)
    return None


def _published(accuracy: Member | None) -> dict[str, float]:
    """By split. Some tasks publish percentages."""
    return {
        cells.label(row.get("split")) or "none": overall / 100 if overall > 1 else overall
        for table in (tables_of(accuracy) if accuracy else ())
        for _, row in table.rows()
        if (overall := _score(row.get("Overall"))) is not None
    }


def _verdict(row: Row) -> Verdict | None:
    score = next((_score(row[column]) for column in _SCORE_COLUMNS if column in row), None)
    log = cells.label(row.get("log")).removeprefix("Match Log: ")
    if "randomly generate" in log:
        return Verdict(score, error=log.strip(". "), parsed=False, guessed=True)
    if log.startswith("Failed in Prefetch,"):
        return Verdict(score, error=log.strip(". "), parsed=False)
    for column in _ANSWER_COLUMNS:
        if column in row:
            answer = cells.label(row[column])
            return extraction(score, None if answer in ("Z", "Unknown") else answer)
    return None if score is None else Verdict(score)


def _output(row: Row, where: str) -> Output:
    if row["index"] is None:
        raise misshapen(where, 'the row has no "index"')
    text = (
        row["prediction"] if isinstance(row["prediction"], str) else cells.label(row["prediction"])
    )
    failed = "Failed to obtain answer" in text
    question = "\n".join(filter(None, (cells.label(row.get("hint")), cells.label(row["question"]))))
    options = {
        label: cells.label(row[label]) for label in ascii_uppercase if row.get(label) is not None
    }
    # The tables do not hold the prompt as sent, but a question is not whole without its options.
    listing = "".join(f"\n{label}. {option}" for label, option in options.items())
    prompt = prompt_of(question + listing).messages
    reference = reference_of(cells.label(row.get("answer")))
    return Output(
        item=cells.label(row["index"]),
        text=text,
        prompt=prompt,
        images=pictures_in(cells.structure(row.get("image") or row.get("image_path"))),
        choices=options or choices_for(reference, prompt),
        reference=reference,
        slices=slices_of({key: cells.label(row[key]) for key in row if key not in _NOT_SLICES}),
        reasoning=as_text(row.get("thinking")),
        error=text if failed else None,
        origin=where,
    )
