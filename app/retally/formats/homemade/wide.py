"""Wide tables, which have a column of outputs for each model, language or repeat."""

import re
from typing import Any

from retally.errors import InputError
from retally.formats.homemade.columns import Columns, plain
from retally.formats.homemade.mapping import ROLES, Mapping, listed, may_be_slice
from retally.formats.homemade.naming import is_versioned
from retally.formats.homemade.vocabulary import OUTPUT_WORD, candidates, is_text
from retally.formats.patterns import PLACEHOLDER, match
from retally.formats.spec import nearest

_OUTPUT_AFFIX = re.compile(
    rf"(?i)(?P<before>(?:model_)?(?:{OUTPUT_WORD}|answers?|predictions?)[_. :-]+)(?P<tail>.+)"
    rf"|(?P<head>.+?)(?P<after>[_. :-]+(?:{OUTPUT_WORD}|answer|prediction))"
)
_NOT_A_SYSTEM = re.compile(
    r"(?:^|_)(?:id|time|length|len|tokens?|ms|count|format|type|usage|cost|reason|status|index|idx"
    r"|file|dir|path|raw|text|key|code|score|correct|expected|ref|reference|gold|true|target|parsed"
    r"|extracted|final|model|judge|error|created|choices|options|content|role|explanation"
    r"|thinking|reasoning|user|human|predicted|short|long|full|ground|gt|label|letter|schema)(?:_|$)"
)
_LANGUAGE = re.compile(r"[A-Za-z]{2}(?:[-_][A-Za-z]{2,4})?")


def wide_names(pattern: str, columns: Columns, stated: list[str], where: str) -> list[str]:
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


def affixed(columns: Columns) -> tuple[str, list[str]] | None:
    """Columns such as alpha_response and beta_response: their pattern, and the names in it."""
    families: dict[str, list[str]] = {}
    holders = {name for name, values in columns.values.items() if not all(map(is_text, values))}
    for name, values in columns.values.items():
        found = _OUTPUT_AFFIX.fullmatch(name)
        if found and all(isinstance(value, str | int) for value in values):
            system = found["tail"] or found["head"]
            if found["tail"] and f"{found['before']}{system.partition('.')[0]}" in holders:
                continue
            # The fields of one `response` object are not models, as those of `responses` are.
            if re.search(r"(?i)[^s]\.$", found["before"] or "") and not is_versioned(system):
                continue
            if is_versioned(system) or not _NOT_A_SYSTEM.search(
                re.sub("^model_", "", plain(system))
            ):
                pattern = f"{found['before'] or ''}{{model}}{found['after'] or ''}"
                families.setdefault(pattern, []).append(system)
    usable = [
        (re.search(f"(?i){OUTPUT_WORD}", pattern) is not None, len(names), pattern)
        for pattern, names in families.items()
        if len(names) > 1 or re.search(f"(?i){OUTPUT_WORD}", pattern)
        if any(str in map(type, columns.values[pattern.replace("{model}", n, 1)]) for n in names)
    ]
    return (best := max(usable)[2], families[best]) if usable else None


def placed(pattern: str, names: list[str], columns: Columns) -> str:
    """The pattern, with its placeholder named for what the columns stand for."""
    if all(plain(f"model_{name}") in map(plain, columns.top) for name in names):
        return pattern.replace("{model}", "{side}")
    if all(name.isdecimal() for name in names):
        return pattern.replace("{model}", "{repeat}")
    if all(_LANGUAGE.fullmatch(name) for name in names):
        return pattern.replace("{model}", "{language}")
    return pattern.replace("{model}", "{variant}") if candidates("model", columns) else pattern


def guess_wide(mapping: Mapping, columns: Columns) -> bool:
    """Columns that are named for a model or a language, and nothing else."""
    if not any(candidates(role, columns) for role in ("item", "prompt", "reference")):
        return False
    known = {name for role in ROLES for name in candidates(role, columns)} | mapping.used()
    rest = [
        name
        for name in columns.top
        if name not in known
        and may_be_slice(name)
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
    mapping.fields["output"], mapping.wide = placed("{model}", names, columns), names
    if unsure:
        question = f"Does each of {listed(names)} hold the outputs of one {mapping.placeholder}?"
        mapping.doubt("output", names, question)
    return True


def _has_words(values: list[Any]) -> bool:
    """Whether these are replies, and not one score for each model."""
    return any(re.search(r"[^\d\s.,%±+-]", str(value)) for value in values)


def companion_of(role: str, mapping: Mapping, columns: Columns) -> str | None:
    """In a wide table, the pattern of a field that each model has its own column for."""
    if not mapping.wide or role in (mapping.placeholder, "task", "variant", "item", "reference"):
        return None
    first, mark = mapping.wide[0], f"{{{mapping.placeholder}}}"
    own = re.compile(rf"(?<![^\W_]){re.escape(first)}(?![^\W_])")
    for name in columns:
        if (found := own.search(name)) and name not in mapping.used():
            before, after = name[: found.start()], name[found.end() :]
            pattern, rest = f"{before}{mark}{after}", plain(f"{before}_{after}")
            fits = candidates(
                role, Columns([{rest: value} for value in columns.values[name]], [rest])
            )
            everywhere = all(
                pattern.replace(mark, other) in columns.values for other in mapping.wide
            )
            if everywhere and (fits or (role, rest) == ("harness_answer", "answer")):
                return pattern
    return None
