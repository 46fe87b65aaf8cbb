"""Which column is which, from names and values, with whatever stays in doubt."""

import re
from dataclasses import dataclass, field
from itertools import takewhile
from string import ascii_lowercase
from typing import Any

from retally.errors import InputError
from retally.formats.homemade import cells
from retally.formats.homemade.columns import Columns, leaves, plain
from retally.formats.homemade.naming import is_versioned
from retally.formats.homemade.vocabulary import OUTPUT_WORD, SECRET, candidates, is_text, rank
from retally.formats.patterns import PLACEHOLDER, match
from retally.formats.records import as_text
from retally.formats.spec import Fields, SourceSpec, nearest
from retally.formats.tables import Row

ROLES = Fields.__struct_fields__
LONGEST_SLICE = 80

_OUTPUT_AFFIX = re.compile(
    rf"(?i)(?P<before>(?:model_)?(?:{OUTPUT_WORD}|answers?|predictions?)[_. :-]+)(?P<tail>.+)"
    rf"|(?P<head>.+?)(?P<after>[_. :-]+(?:{OUTPUT_WORD}|answer|prediction))"
)
_NOT_A_SYSTEM = re.compile(
    r"(?:^|_)(?:id|time|length|len|tokens?|ms|count|format|type|usage|cost|reason|status|index|idx"
    r"|file|dir|path|raw|text|key|code|score|correct|expected|ref|reference|gold|true|target|parsed"
    r"|extracted|final|model|judge|error|created|choices|options|content|role|explanation"
    r"|predicted|short|long|full|ground|gt|label|letter|schema)(?:_|$)"
)
_LANGUAGE = re.compile(r"[A-Za-z]{2}(?:[-_][A-Za-z]{2,4})?")
_NOT_A_SLICE = re.compile(
    r"(?:^|_)(?:unnamed|latency|duration|elapsed|cost|time|timestamp|created|at|utc|ms|seconds"
    r"|tokens?|sha\d*|hash|answers?|pred|prediction|gold|correct|score|solution|explanation"
    r"|reference|target|truth|expected)(?:_|$)"
)
_OWN_NAMES = {"item", "reference", "harness_answer", "harness_score", "harness_error"}


@dataclass(slots=True)
class Mapping:
    fields: dict[str, Any] = field(default_factory=dict)
    """A column, or several, for each field. In a wide table some hold a placeholder."""
    wide: list[str] = field(default_factory=list)
    slices: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    options: dict[str, list[str]] = field(default_factory=dict)
    """For each field in doubt, the columns that it could be."""

    @property
    def placeholder(self) -> str | None:
        found = PLACEHOLDER.search(self.fields.get("output", "")) if self.wide else None
        return found[1] if found else None

    def for_column(self, name: str) -> dict[str, Any]:
        """The fields of one of a wide table's columns."""
        mark = f"{{{self.placeholder}}}"
        return {
            r: c.replace(mark, name) if isinstance(c, str) else c for r, c in self.fields.items()
        }

    def used(self) -> set[str]:
        every = [self.for_column(name) for name in self.wide] or [self.fields]
        given = [column for fields in every for column in fields.values()]
        return {name for entry in given for name in ([entry] if isinstance(entry, str) else entry)}

    def doubt(self, role: str, options: list[str], question: str) -> None:
        self.doubts.append(question)
        self.options[role] = options


def may_hold_output(row: Row) -> bool:
    """Whether a JSON object looks like a row of results, and not like what lies around them."""
    return any(
        is_text(value)
        and not _is_measure(value)
        and (rank("output", name) is not None or rank("maybe_output", name) is not None)
        and ("." not in name or not re.match(r"[^.]*(?:\.0)?\.[^.]*$", name) or _is_held(name))
        for name, value in leaves(row)
    ) or bool(_affixed(Columns([row])))


def _is_measure(value: Any) -> bool:
    return isinstance(value, float) or value == []


def _is_held(name: str) -> bool:
    return ".0." not in name or rank("output", name.partition(".")[0]) is not None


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
            companion = _companion(role, mapping, columns)
            if found := companion or _best(role, free(role), columns):
                mapping.fields[role] = found
    if "choices" not in given and (lettered := _lettered_columns(columns, mapping.used())):
        mapping.fields.setdefault("choices", lettered)
    _place_answer(mapping, columns, given)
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
            mapping.wide = _wide_names(column, columns, mapping.wide, where)
        return column
    # An error field is often written only in the rows that have one.
    if (found := columns.find(column)) or (role.endswith("error") and len(columns.rows) >= 50):
        return found or column
    raise InputError(
        f"{where} has no column `{column}`, which the spec gives for `{role}`. "
        f"{nearest(column, columns)}"
    )


def _wide_names(pattern: str, columns: Columns, stated: list[str], where: str) -> list[str]:
    if len(PLACEHOLDER.findall(pattern)) > 1 or (PLACEHOLDER.fullmatch(pattern) and not stated):
        raise InputError(
            f"The spec gives `{pattern}` for `output`. Use one placeholder, and if it stands for "
            "a column's whole name, list those names as `columns`."
        )
    matches = (match(pattern, name) for name in columns if all(map(is_text, columns.values[name])))
    present = [name for found in matches if found for name in found.values()]
    names = [name for name in present if not stated or plain(name) in map(plain, stated)]
    if not names:
        raise InputError(f"{where} has no column like `{pattern}`. {nearest(pattern, columns)}")
    return names


def _guess_output(
    mapping: Mapping, columns: Columns, sure: list[str], maybe: list[str], given: dict[str, Any]
) -> None:
    own = "output" in map(plain, columns.top) and _OWN_NAMES & set(map(plain, columns.top))
    if own:
        mapping.fields["output"] = next(name for name in columns.top if plain(name) == "output")
    elif sure:
        _choose_output(mapping, columns, [n for n in sure if columns.values[n]] or sure[:1])
    elif wide := _affixed(columns):
        mapping.fields["output"], mapping.wide = wide
        mapping.fields["output"] = _placed(mapping.fields["output"], mapping.wide, columns)
    elif [name for name in maybe if not plain(name).startswith("answer")] or not _guess_wide(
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
        mapping.doubt("output", best, f"Which of {_listed(best)} is the model's raw output?")


def _weigh_answers(
    mapping: Mapping, columns: Columns, maybe: list[str], given: dict[str, Any]
) -> None:
    """No column is named as an output, but some are named as answers or predictions."""
    if not maybe:
        known = {name for role in ROLES for name in candidates(role, columns)}
        texts = [name for name in columns.top if name not in known and columns.is_prose(name)]
        if texts and any(candidates(role, columns) for role in ("model", "prompt", "reference")):
            mapping.fields["output"] = max(texts, key=columns.length)
            mapping.doubt("output", texts, f"Is the model's output in {_listed(texts, 'or')}?")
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
        mapping.doubt("output", options, f"Which of {_listed(options)} is the model's raw output?")


def _affixed(columns: Columns) -> tuple[str, list[str]] | None:
    """Columns such as alpha_response and beta_response: their pattern, and the names in it."""
    families: dict[str, list[str]] = {}
    for name, values in columns.values.items():
        found = _OUTPUT_AFFIX.fullmatch(name)
        if found and values and all(map(is_text, values)) and any(type(v) is str for v in values):
            system = found["tail"] or found["head"]
            if is_versioned(system) or not _NOT_A_SYSTEM.search(
                re.sub("^model_", "", plain(system))
            ):
                pattern = f"{found['before'] or ''}{{model}}{found['after'] or ''}"
                families.setdefault(pattern, []).append(system)
    usable = [
        (re.search(f"(?i){OUTPUT_WORD}", pattern) is not None, len(names), pattern)
        for pattern, names in families.items()
        if len(names) > 1 or re.search(f"(?i){OUTPUT_WORD}", pattern)
    ]
    return (best := max(usable)[2], families[best]) if usable else None


def _placed(pattern: str, names: list[str], columns: Columns) -> str:
    """The pattern, with its placeholder named for what the columns stand for."""
    if all(_LANGUAGE.fullmatch(name) for name in names):
        return pattern.replace("{model}", "{language}")
    return pattern.replace("{model}", "{variant}") if candidates("model", columns) else pattern


def _guess_wide(mapping: Mapping, columns: Columns) -> bool:
    """Columns that are named for a model or a language, and nothing else."""
    if not any(candidates(role, columns) for role in ("item", "prompt", "reference")):
        return False
    known = {name for role in ROLES for name in candidates(role, columns)} | mapping.used()
    rest = [
        name
        for name in columns.top
        if name not in known
        and not _NOT_A_SLICE.search(plain(name))
        and all(isinstance(value, str | int) for value in columns.values.get(name, [None]))
    ]
    prose = [name for name in rest if columns.is_prose(name)]
    models = [name for name in rest if is_versioned(name) and _has_words(columns.values[name])]
    languages = [name for name in rest if _LANGUAGE.fullmatch(name)]
    if len(set(languages) & set(prose)) > 1:
        names, unsure = languages, [name for name in prose if name not in languages]
    else:
        names = [name for name in rest if name in models or name in prose]
        unsure = [name for name in names if name not in models]
    if len(names) < 2 or (not models and names != languages and not candidates("prompt", columns)):
        return False
    mapping.fields["output"], mapping.wide = _placed("{model}", names, columns), names
    if unsure:
        question = f"Does each of {_listed(names)} hold the outputs of one {mapping.placeholder}?"
        mapping.doubt("output", names, question)
    return True


def _has_words(values: list[Any]) -> bool:
    """Whether these are replies, and not one score for each model."""
    return any(re.search(r"[^\d\s.,%±+-]", str(value)) for value in values)


def _companion(role: str, mapping: Mapping, columns: Columns) -> str | None:
    """In a wide table, the pattern of a field that each model has its own column for."""
    if not mapping.wide or role in ("model", "task", "variant", "item", "reference"):
        return None
    first, mark = mapping.wide[0], f"{{{mapping.placeholder}}}"
    for name in columns:
        if first in name and name not in mapping.used():
            pattern = name.replace(first, mark, 1)
            rest = plain(name.replace(first, "", 1))
            fits = candidates(
                role, Columns([{rest: value} for value in columns.values[name]], [rest])
            )
            everywhere = all(
                pattern.replace(mark, other) in columns.values for other in mapping.wide
            )
            if everywhere and (fits or (role, rest) == ("harness_answer", "answer")):
                return pattern
    return None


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
        if rival or (answer in columns.gaps and columns.values[answer]):
            question = f"Is `{answer}` the reference, or the answer that the harness read?"
            mapping.doubt("reference", [answer, *rival], question)


def may_be_slice(name: str) -> bool:
    return not (_NOT_A_SLICE.search(plain(name)) or SECRET.search(plain(name)) or name[:1] == "_")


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


def _listed(names: list[str], joint: str = "and") -> str:
    quoted = [f"`{name}`" for name in names]
    return f" {joint} ".join(filter(None, [", ".join(quoted[:-1]), quoted[-1]]))
