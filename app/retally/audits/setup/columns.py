"""A spec's sources, from the field that was picked for each column."""

from collections.abc import Iterable, Mapping

import msgspec
from msgspec import Struct, structs

from retally.formats.homemade.mapping import ROLES, SLICE
from retally.formats.patterns import PLACEHOLDER
from retally.formats.spec import SourceSpec, Values

ROLE_WORDS = {
    "The output": {
        "output": "Raw output",
        "reasoning": "Reasoning",
        "finish_reason": "Finish reason",
        "output_tokens": "Output tokens",
        "reasoning_tokens": "Reasoning tokens",
        "max_tokens": "Token cap",
        "error": "Provider's error",
    },
    "The question": {
        "item": "Item id",
        "prompt": "Prompt",
        "choices": "Choices",
        "images": "Images",
        "reference": "Reference",
        SLICE: "Slice",
    },
    "The run": {"model": "Model", "task": "Task", "variant": "Variant", "repeat": "Repeat"},
    "What your harness said": {
        "harness_answer": "Harness's answer",
        "harness_score": "Harness's score",
        "harness_error": "Harness's error",
    },
}
_SEVERAL = ("choices", "images")


class Shown(Struct):
    """A group of files as it stood on the screen, against which the changes are told."""

    source: SourceSpec
    roles: dict[str, str]


class Picked(Struct):
    shown: Shown
    roles: Mapping[str, str]
    """By column. Empty for one that is not used."""
    values: Values


def sources_from(groups: Iterable[Picked]) -> list[SourceSpec]:
    """Groups that were shown under one source stay under one."""
    sources: dict[str, SourceSpec] = {}
    for group in groups:
        key = repr(group.shown.source)
        source = sources.get(key, group.shown.source)
        if group.values != group.shown.source.values:
            source = structs.replace(source, values=group.values)
        roles = dict(group.shown.roles)
        for column, role in group.roles.items():
            if role != group.shown.roles.get(column, ""):
                source = _assign(source, roles, column, role)
        sources[key] = source
    return list(sources.values())


def _assign(source: SourceSpec, roles: dict[str, str], column: str, role: str) -> SourceSpec:
    """Also brings `roles` up to date. A field that loses its column is off, not guessed anew."""
    old = roles.pop(column, "")
    if role not in (SLICE, *_SEVERAL):
        for rival in [name for name, its in roles.items() if its == role]:
            del roles[rival]
    if role:
        roles[column] = role
    fields, wide = source.fields.given(), source.columns
    for changed in {old, role} & {*ROLES}:
        names = [name for name, its in roles.items() if its == changed]
        pattern = fields.get(changed)
        if changed == "output" == old and wide and isinstance(pattern, str) and names:
            wide = [
                one for one in wide if PLACEHOLDER.sub(one.replace("\\", r"\\"), pattern) in names
            ]
        elif changed in _SEVERAL:
            fields[changed] = sorted(names) if len(names) > 1 else "".join(names)
        else:
            fields[changed] = names[0] if names else ""
    if role == "output" and wide:
        wide = []
        fields = {r: name for r, name in fields.items() if not PLACEHOLDER.search(str(name))}
    slices = source.slices
    if SLICE in (old, role) or not role:
        slices = [name for name, its in roles.items() if its == SLICE]
    return structs.replace(
        source, fields=msgspec.convert(fields, type(source.fields)), columns=wide, slices=slices
    )
