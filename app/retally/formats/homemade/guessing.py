"""Which column is which, from names and values, with whatever stays in doubt."""

import re
from itertools import takewhile
from string import ascii_lowercase
from typing import Any

from retally.errors import InputError
from retally.formats.homemade import cells
from retally.formats.homemade.columns import EACH, Columns, dig, is_missing, leaves, plain
from retally.formats.homemade.mapping import LONGEST_SLICE, ROLES, Mapping, may_be_slice
from retally.formats.homemade.naming import is_versioned
from retally.formats.homemade.raw_text import guess_output
from retally.formats.homemade.vocabulary import candidates, is_text, rank
from retally.formats.homemade.wide import affixed, companion_of, wide_names
from retally.formats.patterns import PLACEHOLDER
from retally.formats.spec import SourceSpec, nearest
from retally.formats.tables import Row

_NEVER_SLICES = ("reference", "harness_answer", "harness_score", "output")
_MARKS = {"0", "1", "true", "false", ""}
_OF_A_REPLY = ("finish_reason", "output_tokens", "reasoning_tokens")
"""These may lie inside the output, where that is a provider's whole message."""


def may_hold_output(row: Row) -> bool:
    """Whether a JSON object looks like a row of results, and not like what lies around them."""
    for name, value in leaves(row):
        if f".{EACH}." in name and not _is_item_with_samples(row, name):
            continue
        holder, listed_one, _ = name.partition(".0.")
        is_named = rank("output", name) is not None or rank("maybe_output", name) is not None
        in_rows = listed_one and "choices" not in holder and rank("output", holder) is None
        if is_named and not in_rows and is_text(value) and not isinstance(value, float):
            return value != [] or "." not in name
    wide = affixed(Columns([row]))
    return wide is not None and not wide[0].startswith("{model}.")


def _is_item_with_samples(row: Row, path: str) -> bool:
    """Whether a list holds generations for one question, and is not the file's list of rows."""
    entry = dig(row, f"{path.partition(f'.{EACH}.')[0]}.0")
    columns = Columns([entry])
    return any(rank("prompt", name) is not None for name in row) and not any(
        candidates(role, columns) for role in ("item", "prompt", "reference")
    )


def guess(columns: Columns, source: SourceSpec, where: str) -> Mapping:
    """The spec's mapping, completed. It has no `output` if these rows hold none."""
    given = source.fields.given()
    mapping = Mapping(wide=source.columns)
    for role, column in given.items():
        if column:
            mapping.fields[role] = _resolve(role, column, columns, mapping, where)

    if _is_own_input(columns) and "output" not in given:
        own = {role: name for role in ROLES if role not in given and (name := columns.find(role))}
        mapping.fields |= own
        given = dict.fromkeys(ROLES, "") | given

    def free(role: str) -> list[str]:
        taken = mapping.used()
        return [
            name
            for name in candidates(role, columns)
            if name not in taken
            and (role in _OF_A_REPLY or not any(name.startswith(f"{other}.") for other in taken))
        ]

    if "output" not in given:
        guess_output(mapping, columns, free("output"), free("maybe_output"), given)
    for role in ROLES:
        if role not in given and role not in mapping.fields and role != "output":
            companion = companion_of(role, mapping, columns)
            if found := companion or _best(
                role, free(role), columns, mapping.fields.get("output", "")
            ):
                mapping.fields[role] = found
    if "choices" not in given and (lettered := _lettered_columns(columns, mapping.used())):
        mapping.fields.setdefault("choices", lettered)
    _place_answer(mapping, columns, given)
    for role, name in mapping.fields.items():
        twin = f"{name} (2)"
        if (
            role not in given
            and twin in columns.top
            and columns.values[twin] != columns.values[name]
        ):
            question = f"Two columns are named `{name}`. Which is the {role}: `{name}` or `{twin}`?"
            mapping.doubt(role, [name, twin], question)
    if source.slices is None:
        mapping.slices = _slices(columns, mapping.used())
    else:
        mapping.slices = [
            _resolve("slices", name, columns, mapping, where) for name in source.slices
        ]
    return mapping


def _is_own_input(columns: Columns) -> bool:
    """In Retally's own input, other names are slices and nothing is guessed."""
    names = set(map(plain, columns.top))
    # Home-made files use `item` too, but then beside names that own input spells otherwise.
    foreign = any(
        plain(name) != role
        for role in ("output", "reference", "harness_answer", "harness_score")
        for name in candidates(role, columns)
        if role not in names
    )
    is_marked = any(name.startswith("harness_") for name in names)
    return "output" in names and (is_marked or ("item" in names and not foreign))


def _resolve(role: str, column: Any, columns: Columns, mapping: Mapping, where: str) -> Any:
    if isinstance(column, list):
        return [_resolve(role, name, columns, mapping, where) for name in column]
    if PLACEHOLDER.search(column) and column not in columns.values:
        if role == "output":
            mapping.wide = wide_names(column, columns, mapping.wide, where)
        return column
    # An error field is often written only in the rows that have one.
    if (found := columns.find(column)) or (role.endswith("error") and len(columns.rows) >= 50):
        return found or column
    raise InputError(
        f"{where} has no column `{column}`, which the spec gives for `{role}`. "
        f"{nearest(column, columns)}"
    )


def _best(role: str, found: list[str], columns: Columns, output: str) -> Any:
    if role == "images" and len(found) > 1 and all(name[-1].isdigit() for name in found):
        return sorted(found)
    if role == "model" and found:
        # `model` can be a slot's name, beside a column that says which model filled it.
        return max(
            found,
            key=lambda name: (
                columns.distinct(name),
                any(is_versioned(cells.label(value)) for value in columns.values[name]),
            ),
        )
    if role == "harness_score":
        found = _by_fit_as_score(found, columns, output)
    if role == "prompt":
        # A prompt that is the same in every row is a template or a stand-in.
        found = sorted(found, key=lambda name: columns.distinct(name) < 2)
    if role == "task":
        # One value for each row is an item's name or its text.
        found = [name for name in found if not _is_unique(name, columns)]
    return found[0] if found else None


def _by_fit_as_score(found: list[str], columns: Columns, output: str) -> list[str]:
    """A mark for each generation beats one for the row, and a plain mark beats a signed reward."""

    def lists(name: str) -> list[list[Any]]:
        values = map(cells.structure, columns.values.get(name, ()))
        return [value for value in values if isinstance(value, list) and len(value) > 1]

    def are_marks(name: str) -> bool:
        return {cells.label(mark) for some in lists(name) for mark in some} <= _MARKS

    def is_signed(name: str) -> bool:
        return any(cells.label(value).startswith("-") for value in columns.values[name])

    # Beside one generation, a list of numbers has an entry for each option or test.
    usable = [name for name in found if not lists(name) or lists(output)]
    return sorted(
        usable,
        key=lambda name: (
            not columns.values[name],
            not are_marks(name),
            not lists(name),
            is_signed(name),
        ),
    )


def _is_unique(name: str, columns: Columns) -> bool:
    return len(columns.values[name]) >= 40 and columns.distinct(name) > min(
        len(columns.rows) * 0.8, 150
    )


def _lettered_columns(columns: Columns, used: set[str]) -> list[str]:
    names = {plain(name): name for name in columns.top if name not in used}
    for prefix in ("", "option_", "choice_", "option", "choice", "op"):
        for marks in (ascii_lowercase, "123456789" if prefix else ""):
            run = list(takewhile(names.__contains__, (prefix + mark for mark in marks)))
            if len(run) > (1 if prefix else 2):
                return [names[name] for name in run]
    return []


def _place_answer(mapping: Mapping, columns: Columns, given: dict[str, Any]) -> None:
    """Beside an output, a bare `answer` is the reference unless another column is."""
    answer = next((name for name in columns.top if plain(name) == "answer"), None)
    if answer is None or "harness_answer" in mapping.fields or "harness_answer" in given:
        return
    if answer not in mapping.used() and "reference" in mapping.fields:
        mapping.fields["harness_answer"] = answer
    elif mapping.fields.get("reference") == answer and "reference" not in given:
        rival = [name for name in columns.top if plain(name) == "label"]
        output = mapping.fields.get("output", "")
        # A reference is there for every reply. A parser's answer is missing where it failed.
        gaps = any(is_missing(row.get(answer)) and row.get(output) for row in columns.rows)
        if rival or (gaps and columns.values[answer]):
            question = f"Is `{answer}` the reference, or the answer that the harness read?"
            mapping.doubt("reference", [answer, *rival], question)


def _slices(columns: Columns, used: set[str]) -> list[str]:
    """Short fields that many rows share. None may give the reference away to a rule."""
    return [
        name
        for name, values in columns.values.items()
        if name not in used
        and (name in columns.top or re.fullmatch(r"(?i)(?:slices|meta|metadata|doc)\.[^.]+", name))
        and may_be_slice(name)
        and all(isinstance(value, str | int | float) for value in values)
        and columns.length(name) <= LONGEST_SLICE
        and not _is_unique(name, columns)
        and all(rank(role, name) is None for role in _NEVER_SLICES)
    ]
