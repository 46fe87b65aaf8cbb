"""A spec's sources, from the field that was picked for each column."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from msgspec import Struct, structs

from retally.formats.homemade.mapping import ROLES, SLICE
from retally.formats.homemade.vocabulary import rank
from retally.formats.patterns import PLACEHOLDER, match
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
    fields, wide = source.fields.given(), source.columns
    if old in ROLES:
        wide = _withdraw(fields, wide, roles, column, old)
    if role == "output":
        wide = _add_output(fields, wide, column)
    elif role in _SEVERAL:
        fields[role] = _one_or_more([column, *_holding(roles, role)])
    elif role in ROLES:
        fields[role] = _as_pattern(column, fields, wide)
    if role in ROLES and role not in _SEVERAL:
        for rival in _holding(roles, role):
            del roles[rival]
    if role:
        roles[column] = role
    slices = _holding(roles, SLICE) if SLICE in (old, role) or not role else source.slices
    return structs.replace(
        source, fields=msgspec.convert(fields, type(source.fields)), columns=wide, slices=slices
    )


def _holding(roles: dict[str, str], role: str) -> list[str]:
    return [name for name, its in roles.items() if its == role]


def _one_or_more(names: list[str]) -> str | list[str]:
    return sorted(names) if len(names) > 1 else "".join(names)


def _filled(pattern: str, name: str) -> str:
    return PLACEHOLDER.sub(lambda _: name, pattern)


def _drop_patterns(fields: dict[str, Any]) -> None:
    for role in [role for role, name in fields.items() if PLACEHOLDER.search(str(name))]:
        del fields[role]


def _withdraw(
    fields: dict[str, Any], wide: list[str], roles: dict[str, str], column: str, role: str
) -> list[str]:
    """Returns what is left of a wide table's names. Its other fields go for all models at once."""
    if role == "output" and wide:
        if wide := [name for name in wide if _filled(fields[role], name) != column]:
            return wide
        _drop_patterns(fields)
    fields[role] = _one_or_more(_holding(roles, role)) if role in _SEVERAL else ""
    return wide


def _add_output(fields: dict[str, Any], wide: list[str], column: str) -> list[str]:
    """Returns a wide table's names. A further column is a further model, where it can be one."""
    pattern = fields.get("output", "")
    if wide and (found := match(pattern, column)):
        return [*wide, *found.values()]
    others = [_filled(pattern, name) for name in wide] or ([pattern] if pattern else [])
    is_long = not wide and (fields.get("model") or _names_an_output(pattern))
    if wide:
        _drop_patterns(fields)
    if not others or is_long or _names_an_output(column):
        fields["output"] = column
        return []
    mark = PLACEHOLDER.search(pattern) if wide else None
    fields["output"] = mark[0] if mark else "{model}"
    return [*others, column]


def _names_an_output(column: str) -> bool:
    return any(rank(role, column) is not None for role in ("output", "maybe_output"))


def _as_pattern(column: str, fields: dict[str, Any], wide: list[str]) -> str:
    """In a wide table, a column that is named for one model stands for its like of each."""
    if mark := PLACEHOLDER.search(fields.get("output", "")):
        for name in sorted(wide, key=len, reverse=True):
            if found := re.search(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", column):
                return f"{column[: found.start()]}{mark[0]}{column[found.end() :]}"
    return column
