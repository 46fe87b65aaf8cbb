"""lighteval's details files: struct columns from version 0.11, flat ones before."""

import re
from collections.abc import Iterator
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

from retally.formats import documents
from retally.formats.archives import Files, Member
from retally.formats.harnesses.metadata import SAMPLING, settings_of, slices_of
from retally.formats.harnesses.questions import choices_for, lettered, reference_of
from retally.formats.harnesses.scores import POOLED, beyond_recount, enrol, extraction
from retally.formats.homemade import cells
from retally.formats.parts import Draft, Part
from retally.formats.pictures import images_in
from retally.formats.replies.fields import (
    as_count,
    as_dict,
    as_list,
    as_number,
    as_text,
    as_texts,
    dig,
    part_of,
    raw_text,
)
from retally.formats.replies.messages import prompt_of
from retally.formats.tables import Table, tables_of
from retally.outputs import UNNAMED, Output, Run, Scorer, Verdict

FORMAT = "lighteval"

_STAMP = re.compile(r"\d{4}-\d\d-\d\dT[\d:.-]*\d")
_LAYOUTS = ({"doc", "model_response", "metric"}, {"full_prompt", "predictions", "metrics"})
_MEAN_OF_SAMPLES = re.compile(r"avg@|pass@1(?!\d)|pass@k:(?:.*&)?k=1(?!\d)")
_PRINTED_PROBABILITIES = re.compile(r"\[[(\[]*(?:np\.float\d*\()?-?(?:\d|inf|nan)")
_FLAT_STRUCTURES = (
    "choices",
    "gold",
    "gold_index",
    "predictions",
    "cont_tokens",
    "metrics",
    "specifics",
)


class _Row(NamedTuple):
    """A row of either layout."""

    doc: dict[str, Any]
    prompt: Any
    texts: list[Any]
    """Empty if the row was scored from probabilities."""
    reasonings: Any
    tokens: Any
    golds: list[Any]
    metrics: dict[str, Any]
    specific: dict[str, Any]


def find(files: Files) -> Iterator[Part]:
    results = {_stamp(m): m for m in files if b'"config_general"' in documents.opening(m)}
    listed: set[Member] = set()
    for member in files:
        for table in tables_of(member) if member.head.startswith(b"PAR1") else ():
            if any(layout <= set(table.columns) for layout in _LAYOUTS):
                paired = results.get(_stamp(member))
                own = [member] if paired is None or paired in listed else [member, paired]
                listed.update(own)
                yield part_of(FORMAT, own, partial(_read, table, paired))


def _stamp(member: Member) -> str:
    found = _STAMP.search(member.name)
    return found[0] if found else member.folder


def _read(table: Table, paired: Member | None) -> Iterator[tuple[Draft, Output]]:
    results = as_dict(documents.load(paired)) if paired else {}
    generation = as_dict(
        dig(results, "config_general", "model_config", "generation_parameters")
        or dig(results, "config_general", "generation_parameters")
    )
    draft: Draft | None = None
    means: dict[str, list[float]] = {}
    for number, columns in table.rows():
        row, where = _row(columns), f"{table.path}, row {number}"
        if draft is None:
            draft = Draft(_run(table.member, results, generation, row))
            draft.contract = beyond_recount(draft.run.task, row.metrics) if row.texts else None
            config, summaries = _task_entries(results, draft.run.task)
        verdicts = _verdicts(row)
        if len(row.texts) > 1 and all(map(_MEAN_OF_SAMPLES.search, verdicts)):
            # A mean over an item's generations can be recounted, and is the score of none of them.
            for name, verdict in verdicts.items():
                means.setdefault(name, []).append(verdict.score or 0.0)
            verdicts = {}
        elif len(row.texts) > 1:
            draft.contract = POOLED
        enrol(draft.run, verdicts, summaries)
        for repeat in range(len(row.texts) or 1):
            output = _output(row, str(row.doc.get("id") or number - 1), repeat, where)
            output.verdicts = verdicts
            if row.texts:
                _set_limits(output, generation, row.doc, config)
            yield draft, output
    if draft and not draft.run.scorers:
        draft.run.scorers = [Scorer(name, summary=fmean(means[name])) for name in means]


def _run(member: Member, results: dict[str, Any], generation: dict[str, Any], row: _Row) -> Run:
    # details/<org>/<model>/<timestamp>/
    folders = re.search(rf"(?:^|/)details/(.+)/{_STAMP.pattern}$", member.folder)
    named = _STAMP.sub("", member.stem).removeprefix("details_").rstrip("_")
    return Run(
        model=as_text(dig(results, "config_general", "model_name"))
        or (folders[1] if folders else UNNAMED),
        task=as_text(row.doc.get("task_name")) or named,
        name=_stamp(member) or member.path,
        format=FORMAT,
        settings=settings_of(generation, SAMPLING),
    )


def _task_entries(results: dict[str, Any], task: str) -> tuple[Any, dict[str, float | None]]:
    """Early versions leave the number of examples off a task's configuration key."""
    configs = as_dict(results.get("config_tasks"))
    published = dig(results, "results", task) or dig(results, "results", task.replace("|", ":"))
    return (
        configs.get(task) or configs.get(task.rpartition("|")[0]),
        {name: as_number(value) for name, value in as_dict(published).items()},
    )


def _row(columns: dict[str, Any]) -> _Row:
    if "model_response" in columns:
        doc, response = as_dict(columns["doc"]), as_dict(columns["model_response"])
        return _Row(
            doc=doc,
            prompt=response.get("input") or doc.get("query"),
            texts=as_list(response.get("text")),
            reasonings=response.get("reasonings"),
            tokens=response.get("output_tokens"),
            golds=_golds(doc),
            metrics=as_dict(columns["metric"]),
            specific=as_dict(doc.get("specific")),
        )
    # Some versions saved every list and object as its Python spelling.
    flat = {name: cells.structure(columns.get(name)) for name in _FLAT_STRUCTURES}
    tokens = flat["cont_tokens"]
    return _Row(
        doc=flat,
        prompt=columns["full_prompt"],
        texts=_flat_texts(flat["predictions"]),
        reasonings=None,
        tokens=tokens[0] if isinstance(dig(tokens, 0, 0), list) else tokens,
        golds=as_list(flat["gold"]) or _golds(flat),
        metrics=as_dict(flat["metrics"]),
        specific=as_dict(flat["specifics"]),
    )


def _flat_texts(predictions: Any) -> list[Any]:
    """A generation may come in a pair with its logits. A printed infinity cannot be parsed."""
    if isinstance(predictions, str) and _PRINTED_PROBABILITIES.match(predictions):
        return []
    leaves = [leaf for entry in as_list(predictions) for leaf in as_list(entry)]
    return [leaf for leaf in leaves if isinstance(leaf, str)]


def _golds(doc: dict[str, Any]) -> list[Any]:
    # Some tasks give their labels as one string of letters.
    choices = list(labels) if isinstance(labels := doc.get("choices"), str) else labels
    indexes = [as_count(index) for index in as_list(doc.get("gold_index"))]
    return [gold for at in indexes if at is not None for gold in as_list(dig(choices, at))]


def _verdicts(row: _Row) -> dict[str, Verdict]:
    extracted = row.specific.get("extracted_predictions") if len(row.texts) == 1 else None
    verdicts = {}
    for name, value in row.metrics.items():
        if (score := as_number(value)) is not None:
            # The list holds one answer: first as parsed, then as it was written.
            verdicts[name] = (
                Verdict(score) if extracted is None else extraction(score, dig(extracted, -1))
            )
    return verdicts


def _output(row: _Row, item: str, repeat: int, where: str) -> Output:
    prompt, reference = prompt_of(row.prompt), reference_of(row.golds)
    output = Output(
        item=item,
        repeat=repeat,
        prompt=prompt.messages,
        images=prompt.images or images_in(row.doc.get("images")),
        reference=reference,
        slices=slices_of(row.specific),
        loglikelihood=not row.texts,
        origin=where,
    )
    if row.texts:
        output.text = raw_text(row.texts[repeat], where)
        output.choices = choices_for(reference, prompt.messages)
        output.reasoning = as_text(dig(row.reasonings, repeat))
        tokens = dig(row.tokens, repeat)
        output.output_tokens = len(tokens) or None if isinstance(tokens, list) else None
    else:
        output.choices = lettered(str(choice).strip() for choice in as_list(row.doc.get("choices")))
    return output


def _set_limits(
    output: Output, generation: dict[str, Any], doc: dict[str, Any], config: Any
) -> None:
    caps = (
        generation.get("max_new_tokens"),
        doc.get("generation_size"),
        dig(config, "generation_size"),
    )
    output.max_tokens = next(filter(None, map(as_count, caps)), None)
    output.stop = as_texts(doc.get("stop_sequences") or dig(config, "stop_sequence"))
