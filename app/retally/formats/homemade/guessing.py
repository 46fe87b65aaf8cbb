"""Which column is which, from names and values, with whatever stays in doubt."""

import re
from itertools import takewhile
from string import ascii_lowercase
from typing import Any

from retally.errors import InputError
from retally.formats.homemade import cells
from retally.formats.homemade.columns import Columns, is_missing, leaves, plain
from retally.formats.homemade.mapping import LONGEST_SLICE, ROLES, Mapping, listed, may_be_slice
from retally.formats.homemade.naming import is_versioned
from retally.formats.homemade.vocabulary import candidates, is_text, rank
from retally.formats.homemade.wide import affixed, companion_of, guess_wide, placed, wide_names
from retally.formats.patterns import PLACEHOLDER
from retally.formats.records import as_text
from retally.formats.spec import SourceSpec, nearest
from retally.formats.tables import Row

_OWN_NAMES = {"item", "reference", "harness_answer", "harness_score", "harness_error"}


def may_hold_output(row: Row) -> bool:
    """Whether a JSON object looks like a row of results, and not like what lies around them."""
    for name, value in leaves(row):
        holder, listed_one, _ = name.partition(".0.")
        is_named = rank("output", name) is not None or rank("maybe_output", name) is not None
        in_rows = listed_one and "choices" not in holder and rank("output", holder) is None
        if is_named and not in_rows and is_text(value) and not isinstance(value, float):
            return value != [] or "." not in name
    wide = affixed(Columns([row]))
    return wide is not None and not wide[0].startswith("{model}.")


def guess(columns: Columns, source: SourceSpec, where: str) -> Mapping:
    """The spec's mapping, completed. It has no `output` if these rows hold none."""
    given = source.fields.given()
    mapping = Mapping(wide=source.columns)
    for role, column in given.items():
        if column:
            mapping.fields[role] = _resolve(role, column, columns, mapping, where)

    def free(role: str) -> list[str]:
        taken = mapping.used()
        return [
            name
            for name in candidates(role, columns)
            if name not in taken and not any(name.startswith(f"{other}.") for other in taken)
        ]

    if "output" not in given:
        _guess_output(mapping, columns, free("output"), free("maybe_output"), given)
    for role in ROLES:
        if role not in given and role not in mapping.fields and role != "output":
            companion = companion_of(role, mapping, columns)
            if found := companion or _best(role, free(role), columns):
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


def _guess_output(
    mapping: Mapping, columns: Columns, sure: list[str], maybe: list[str], given: dict[str, Any]
) -> None:
    own = "output" in map(plain, columns.top) and _OWN_NAMES & set(map(plain, columns.top))
    if own:
        mapping.fields["output"] = next(name for name in columns.top if plain(name) == "output")
    elif sure:
        _choose_output(mapping, columns, [n for n in sure if columns.values[n]] or sure[:1])
    elif wide := affixed(columns):
        mapping.fields["output"], mapping.wide = wide
        mapping.fields["output"] = placed(mapping.fields["output"], mapping.wide, columns)
    elif [name for name in maybe if not plain(name).startswith("answer")] or not guess_wide(
        mapping, columns
    ):
        _weigh_answers(mapping, columns, maybe, given)


def _choose_output(mapping: Mapping, columns: Columns, sure: list[str]) -> None:
    outer = [name for name in sure if "." not in name] or sure
    raw = [name for name in outer if re.search(r"(?:^|_)(?:raw|full|original)", plain(name))]
    # A "raw" field is as often the provider's whole reply, saved as text.
    raw = [
        name
        for name in raw
        if not re.search(
            r"""['"(](?:choices|usage|id)['"=]""",
            as_text(columns.values[name][:1]).replace("\\", ""),
        )
    ]
    best = raw or [name for name in outer if "raw" not in plain(name)] or outer
    mapping.fields["output"] = max(best, key=columns.length)
    if any(columns.values[name] != columns.values[best[0]] for name in best):
        mapping.doubt("output", best, f"Which of {listed(best)} is the model's raw output?")


def _weigh_answers(
    mapping: Mapping, columns: Columns, maybe: list[str], given: dict[str, Any]
) -> None:
    """No column is named as an output, but some are named as answers or predictions."""
    if not maybe:
        known = {name for role in ROLES for name in candidates(role, columns)}
        texts = [name for name in columns.top if name not in known and columns.is_prose(name)]
        if texts and any(candidates(role, columns) for role in ("model", "prompt", "reference")):
            mapping.fields["output"] = max(texts, key=columns.length)
            mapping.doubt("output", texts, f"Is the model's output in {listed(texts, 'or')}?")
        return
    bare = [name for name in maybe if plain(name.rpartition(".")[2]).startswith("answer")]
    stated = [name for name in candidates("reference", columns) if name not in bare]
    named = given.get("reference") or [n for n in stated if plain(n) not in ("label", "solution")]
    options = maybe if named else [name for name in maybe if name not in bare] or bare
    mapping.fields["output"] = longest = max(options, key=columns.length)
    if longest in bare and not named:
        question = f"Is `{longest}` the model's output or the reference?"
        mapping.doubt("output", [longest, *stated], question)
        mapping.options["reference"] = [longest, *stated]
    elif sum(columns.length(name) * 3 > columns.length(longest) for name in options) > 1:
        mapping.doubt("output", options, f"Which of {listed(options)} is the model's raw output?")


def _best(role: str, found: list[str], columns: Columns) -> Any:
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
    if role == "prompt":
        # A prompt that is the same in every row is a template or a stand-in.
        found = sorted(found, key=lambda name: columns.distinct(name) < 2)
    if role == "task":
        # One value for each row is an item's name or its text.
        found = [name for name in found if not _is_unique(name, columns)]
    return found[0] if found else None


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
        and columns.length(name) <= LONGEST_SLICE / 2
        and not _is_unique(name, columns)
        and all(rank(role, name) is None for role in ("reference", "harness_score", "output"))
    ]
