"""Inspect AI: `.eval` logs, also unpacked or unfinished, and `.json` logs."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

import msgspec

from retally.formats import documents
from retally.formats.archives import Files, Member
from retally.formats.harnesses.inspect_ai.log import Log, Sample
from retally.formats.harnesses.inspect_ai.samples import FORMAT, read_samples
from retally.formats.parts import Draft, Part
from retally.formats.replies.fields import misshapen, part_of, top_keys
from retally.outputs import Output

_HEADERS = ("header.json", "_journal/start.json")
_LOG_START = re.compile(rb'\{(\s*"\w+"\s*:\s*("\w*"|\w+)\s*,){0,4}\s*"eval"\s*:\s*\{')
_LOG_MARKS = re.compile(rb'"(eval|plan|reductions|samples)"\s*:')
_SAMPLES = re.compile(rb'"samples"\s*:\s*\[\s*\{')
_LARGEST_WHOLE_LOG = 48 * 2**20
"""Decoding a log whole is several times as fast as streaming it."""


def find(files: Files) -> Iterator[Part]:
    unpacked: set[str] = set()
    for member in files:
        if member.head.startswith(b"PK"):
            if _is_zipped_log(member):
                yield part_of(FORMAT, [member], partial(_read_zip, member))
        elif _is_log(member):
            root = member.path.removesuffix(_HEADERS[0]).removesuffix(_HEADERS[1])
            if root == member.path or not files.folder(f"{root}samples"):
                if member.size > len(member.head) or _SAMPLES.search(documents.opening(member)):
                    yield part_of(FORMAT, [member], partial(_read_json, member))
            elif root not in unpacked:
                unpacked.add(root)
                yield _unpacked_log(files, root)


def _is_zipped_log(member: Member) -> bool:
    """A log without samples is left to be passed over."""
    if member.suffix != ".eval" and not re.search(rb"_journal/|header\.json", member.head):
        return False
    return b"samples/" in member.head or any(e.path.startswith("samples/") for e in member.unzip())


def _is_log(member: Member) -> bool:
    head = documents.opening(member)
    if _LOG_START.match(head) and b'"task"' in head:
        return True
    return {"version", "eval", "plan"} <= top_keys(member, _LOG_MARKS)


def _unpacked_log(files: Files, root: str) -> Part:
    header = files.get(root + _HEADERS[0]) or files[root + _HEADERS[1]]
    samples = files.folder(f"{root}samples")
    beside = (*_HEADERS, "summaries.json", "reductions.json")
    rest = [files[root + name] for name in beside if root + name in files]
    members = [*rest, *files.folder(f"{root}_journal/summaries"), *samples]
    return part_of(FORMAT, members, partial(_read_entries, header, samples))


def _read_zip(member: Member) -> Iterator[tuple[Draft, Output]]:
    entries = member.unzip()
    header = entries.get(_HEADERS[0]) or entries.get(_HEADERS[1])
    if header is None:
        raise misshapen(member.path, "this Inspect log has no header.json")
    samples = [e for e in entries if e.path.startswith("samples/") and e.path.endswith(".json")]
    for entry in (header, *samples):
        entry.path = f"{member.path}/{entry.path}"
    return _read_entries(header, samples)


def _read_entries(header: Member, samples: Sequence[Member]) -> Iterator[tuple[Draft, Output]]:
    placed = ((entry.path, documents.load(entry, Sample)) for entry in samples)
    return read_samples(documents.load(header, Log), header.path, placed)


def _read_json(member: Member) -> Iterator[tuple[Draft, Output]]:
    if member.size <= _LARGEST_WHOLE_LOG:
        log = documents.load(member, Log)
        samples = iter(log.samples or ())
    else:
        try:
            log = msgspec.convert(documents.outline(member, ("samples",)), Log)
        except msgspec.ValidationError as error:
            raise misshapen(
                member.path, f"the log is not as Inspect writes it ({error})"
            ) from error
        samples = (sample for _, sample in documents.items(member, ("samples",), Sample))
    placed = ((f"{member.path}, sample {one.id}, epoch {one.epoch}", one) for one in samples)
    return read_samples(log, member.path, placed)
