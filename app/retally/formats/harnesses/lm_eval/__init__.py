"""lm-evaluation-harness and its fork lmms-eval: samples files, each paired with its results."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

from retally.formats import documents
from retally.formats.archives import Files, Member
from retally.formats.harnesses.lm_eval.results import STAMP, setup_of, task_in
from retally.formats.harnesses.lm_eval.samples import read_samples
from retally.formats.parts import Draft, Part
from retally.formats.replies.fields import as_dict, part_of, top_keys
from retally.outputs import Output

_ROW_START = re.compile(rb'(\[\s*)?\{\s*"doc_id"')
_RESULTS_START = re.compile(rb'\{\s*"results"\s*:\s*\{')
_RESULTS_MARKS = re.compile(rb'"(configs|chat_template|model_name)"')
_LOGS_START = re.compile(rb'\{\s*"(args|model_configs)"')


def find(files: Files) -> Iterator[Part]:
    samples = [member for member in files if _holds_samples(member)]
    if not samples:
        return
    results: dict[str, list[Member]] = {}
    for member in files:
        if _holds_results(member):
            results.setdefault(_stamp(member), []).append(member)
    # All the samples files of an invocation come in a row, and share one results file.
    load = lru_cache(maxsize=8)(documents.load)
    listed: set[Member] = set()
    for member in samples:
        paired = _results_for(member, results.get(_stamp(member), ()), files, load)
        own = [member] if paired is None or paired in listed else [member, paired]
        listed.update(own)
        name = "lmms-eval" if _is_lmms(member) else "lm-eval"
        yield part_of(name, own, partial(_read, name, member, paired, load))


def _holds_samples(member: Member) -> bool:
    head = documents.opening(member)
    if _LOGS_START.match(head):
        return b'"model_configs"' in head and b'"doc_to_text"' in head
    if b'"doc_id"' not in head:
        return False
    if _ROW_START.match(head) and b'"filtered_resps"' in head:
        return True
    if head.startswith(b"["):
        return bool(_ROW_START.match(head)) and (b'"resps"' in head or b'"arguments"' in head)
    return {"doc_id", "filtered_resps"} <= (documents.first_line(member) or {}).keys()


def _holds_results(member: Member) -> bool:
    if _RESULTS_START.match(documents.opening(member)):
        return True
    return {"results", "configs"} <= top_keys(member, _RESULTS_MARKS)


def _is_lmms(member: Member) -> bool:
    head = documents.opening(member)
    return bool(_LOGS_START.match(head) or re.match(r"[\d_T.-]+_samples_", member.name))


def _stamp(member: Member) -> str:
    found = STAMP.search(member.name)
    return found[0] if found else ""


def _results_for(
    samples: Member, stamped_alike: Sequence[Member], files: Files, load: Callable[[Member], Any]
) -> Member | None:
    beside = [member for member in stamped_alike if member.folder == samples.folder]
    if _stamp(samples):
        candidates = beside or stamped_alike
    else:
        candidates = [
            member
            for member in files.folder(samples.folder)
            if _holds_results(member) and task_in(samples, as_dict(load(member)))
        ]
    return candidates[0] if len(candidates) == 1 else None


def _read(
    name: str, member: Member, paired: Member | None, load: Callable[[Member], Any]
) -> Iterator[tuple[Draft, Output]]:
    results = as_dict(load(paired)) if paired else {}
    head = documents.opening(member)
    rows: Callable[[], Iterator[tuple[int, Any]]]
    if _LOGS_START.match(head):
        # Early lmms-eval wrote one object for each task, with its configuration beside its rows.
        around = documents.outline(member, ("logs",))
        config = as_dict(around.get("model_configs"))
        task = str(config.get("task") or member.stem)
        results = {"config": around.get("args"), **results, "configs": {task: config}}
        rows = partial(documents.items, member, ("logs",))
    else:
        rows = partial(documents.items if head.startswith(b"[") else documents.lines, member)
    return read_samples(member.path, rows, setup_of(name, member, results))
