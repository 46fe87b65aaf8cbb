"""Why a rule that would touch content is refused, however it is spelled."""

import re
from collections.abc import Collection, Mapping
from typing import Any

_TARGETS = "a rule cannot name a model, run or item: it applies to every output alike"
_MAPS = (
    "a rule cannot map one value to another, since that changes what the model said. "
    "If the schema or a reference is wrong, change the contract"
)
_OVERWRITES = "a rule cannot overwrite what the model wrote: it may only fill a missing key"
_REFERENCE = (
    "a rule cannot draw on the reference, since the reader must not see the right answer. "
    "Fill only from item, model, task, variant, repeat or a slice"
)
_VERDICT = (
    "a rule cannot draw on the harness's verdict, since that is what is being checked. "
    "Fill only from item, model, task, variant, repeat or a slice"
)

_SOURCES = (
    (_VERDICT, "harness verdict score reported pred prediction predicted parsed extracted judge"),
    (_REFERENCE, "reference ref target gold truth groundtruth gt expected answer solution correct"),
)
_FIELDS = (
    (_OVERWRITES, "overwrite override force always clobber"),
    (
        _TARGETS,
        "model run item id sample question doc variant cell task only except exclude include "
        "when where if for applies apply scope filter",
    ),
    *_SOURCES,
    (
        _MAPS,
        "map mapping remap value enum alias replace replacement substitute rewrite translate to "
        "coerce convert clamp default fallback constant set category label normalize normalise",
    ),
)


def refusal_of(entry: Mapping[Any, Any], known: Collection[str]) -> str | None:
    """The reason to refuse a rule with these fields, if it is more than a misspelling."""
    source = entry.get("from", entry.get("source"))
    if isinstance(source, str) and (reason := _reason(source, _SOURCES) or _label(source)):
        return f"`from = {source!r}` is refused: {reason}"
    if isinstance(name := entry.get("type"), str) and (reason := _reason(name, _FIELDS[::-1])):
        return f"the type {name!r} is refused: {reason}"
    for key in entry:
        if key != "type" and key not in known and (reason := _reason(str(key), _FIELDS)):
            return f"`{key}` is refused: {reason}"
    return None


def _label(source: str) -> str | None:
    return _REFERENCE if source.strip().lower() in ("label", "labels") else None


def _reason(name: str, table: tuple[tuple[str, str], ...]) -> str | None:
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)}
    words |= {word.removesuffix("s") for word in words} | {w.removesuffix("es") for w in words}
    return next((reason for reason, signs in table if words & set(signs.split())), None)
