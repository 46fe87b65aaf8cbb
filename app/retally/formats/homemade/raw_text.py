"""Which column holds the model's raw output: the one guess that everything else rests on."""

import re
from typing import Any

from retally.formats.homemade import cells
from retally.formats.homemade.columns import Columns, plain
from retally.formats.homemade.mapping import ROLES, Mapping, listed
from retally.formats.homemade.naming import is_versioned
from retally.formats.homemade.vocabulary import candidates, rank
from retally.formats.homemade.wide import affixed, guess_wide, placed
from retally.formats.records import as_text

_OWN_NAMES = {"item", "reference"}
_RAW = re.compile(r"(?:^|_)(?:raw|full|original)")
_WHOLE_REPLY = re.compile(r"""['"(](?:choices|usage|id)\\?['"=]""")
_OF_THE_QUESTION = re.compile(
    r"context|passage|article|story|document|explanation|rationale|solution|hint|note|comment"
    r"|question|prompt|source|src|url|title|categ|subject|topic|(?:^|_)(?:cot|gt|gold|ref|id)(?:_|$)"
)
_SHORT = 20


def guess_output(
    mapping: Mapping, columns: Columns, sure: list[str], maybe: list[str], given: dict[str, Any]
) -> None:
    """`sure` are the columns named as outputs, and `maybe` those named as answers."""
    names = {plain(name): name for name in columns.top}
    predictions = [name for name in maybe if not _is_bare(name)]
    if "output" in names and _OWN_NAMES & names.keys():
        mapping.fields["output"] = names["output"]
    elif sure:
        _choose(mapping, columns, [n for n in sure if columns.values[n]] or sure[:1], predictions)
    elif wide := affixed(columns):
        pattern, systems = wide
        if len(systems) > 1 or is_versioned(systems[0]):
            mapping.fields["output"], mapping.wide = placed(pattern, systems, columns), systems
        else:
            mapping.fields["output"] = pattern.replace("{model}", systems[0])
    elif talk := _conversation(columns):
        mapping.fields["output"] = talk
        if "prompt" not in given:
            mapping.fields["prompt"] = talk
    elif not _take_object(mapping, columns) and (predictions or not guess_wide(mapping, columns)):
        if maybe:
            _weigh_answers(mapping, columns, maybe, given)
        else:
            _weigh_prose(mapping, columns)


def _is_bare(name: str) -> bool:
    return plain(name.rpartition(".")[2]).startswith("answer")


def _ask_which(mapping: Mapping, options: list[str]) -> None:
    mapping.doubt("output", options, f"Which of {listed(options)} is the model's raw output?")


def _choose(mapping: Mapping, columns: Columns, sure: list[str], predictions: list[str]) -> None:
    outer = [name for name in sure if "." not in name] or sure
    raw = [name for name in outer if _RAW.search(plain(name))]
    # A "raw" field is as often the provider's whole reply, saved as text.
    texts = [name for name in raw if not _WHOLE_REPLY.search(as_text(columns.values[name][:1]))]
    best = texts or [name for name in outer if name not in raw] or outer
    # Training sets call their reference `output`, and then the prediction is the longer text.
    longest = max(map(columns.length, best))
    best += [name for name in predictions if columns.length(name) > max(longest * 2, _SHORT)]
    if best == ["output"] and not candidates("reference", columns):
        best += [name for name in predictions if _is_apart(columns, name, "output")]
    mapping.fields["output"] = max(best, key=columns.length)
    if any(columns.values[name] != columns.values[best[0]] for name in best):
        _ask_which(mapping, best)


def _is_apart(columns: Columns, prediction: str, output: str) -> bool:
    """Whether a prediction is often not in the output, and so cannot have been read from it."""
    pairs = [(row.get(prediction), row.get(output)) for row in columns.rows]
    apart = [as_text(one).lower() not in as_text(text).lower() for one, text in pairs if one]
    is_alike = columns.length(prediction) * 2 > columns.length(output)
    return is_alike and sum(apart) * 10 > len(apart)


def _conversation(columns: Columns) -> str | None:
    """Without a model or a mark beside them, conversations are training data."""
    is_run = any(candidates(role, columns) for role in ("model", "harness_score"))
    talks = (name for name in columns.top if columns.values[name] and is_run)
    return next((n for n in talks if all(map(cells.is_answered, columns.values[n]))), None)


def _take_object(mapping: Mapping, columns: Columns) -> bool:
    """An output that was saved as parsed JSON."""
    objects = [n for n in columns.top if columns.values[n] and type(columns.values[n][0]) is dict]
    if not (named := [name for name in objects if rank("output", name) is not None]):
        return False
    mapping.fields["output"] = name = named[0]
    if all(rank("reference", other) is None for other in objects):
        inner = [other for other in columns if other.startswith(f"{name}.")]
        question = f"Is the model's output the whole of `{name}`, or a field in it?"
        mapping.doubt("output", [name, *inner], question)
    return True


def _unknown_prose(columns: Columns) -> list[str]:
    known = {name for role in ROLES for name in candidates(role, columns)}
    return [name for name in columns if name not in known and columns.is_prose(name)]


def _weigh_answers(
    mapping: Mapping, columns: Columns, maybe: list[str], given: dict[str, Any]
) -> None:
    """No column is named as an output, but some are named as answers or predictions."""
    bare = [name for name in maybe if _is_bare(name)]
    stated = [name for name in candidates("reference", columns) if name not in bare]
    named = given.get("reference") or [n for n in stated if plain(n) not in ("label", "solution")]
    options = maybe if named else [name for name in maybe if name not in bare] or bare
    mapping.fields["output"] = longest = max(options, key=columns.length)
    if longest in bare and not named:
        question = f"Is `{longest}` the model's output or the reference?"
        mapping.doubt("output", [longest, *stated, *_unknown_prose(columns)], question)
        mapping.options["reference"] = [longest, *stated]
        return
    rivals = [name for name in options if columns.length(name) * 3 > columns.length(longest)]
    if _length_of_one(columns, longest) < _SHORT or len(rivals) > 1:
        # An answer this short may have been read from a longer text with an unknown name.
        rivals += [n for n in _unknown_prose(columns) if not _OF_THE_QUESTION.search(plain(n))]
    if len(rivals) == 2 and rivals[0] == longest and _run_alongside(columns, *rivals):
        mapping.fields["output"] = max(rivals, key=columns.length)
    elif len(rivals) > 1:
        mapping.fields["output"] = max(rivals, key=columns.length)
        _ask_which(mapping, rivals)


def _length_of_one(columns: Columns, name: str) -> float:
    """The mean length of an answer, where a row may list several."""
    counts = [len(value) if isinstance(value, list) else 1 for value in columns.values[name]]
    return columns.length(name) / max([1, *counts])


def _run_alongside(columns: Columns, answers: str, texts: str) -> bool:
    """Whether both hold a list in each row, with a short answer for each longer text."""
    pairs = [(row.get(answers), row.get(texts)) for row in columns.rows]
    return columns.length(texts) > columns.length(answers) * 3 and all(
        isinstance(some, list) and isinstance(other, list) and len(some) == len(other)
        for some, other in pairs
    )


def _weigh_prose(mapping: Mapping, columns: Columns) -> None:
    """No name helps, so only long texts beside a question or an id are left to suggest."""
    has = {role for role in ROLES if candidates(role, columns)}
    # Beside a prompt and a model, `text` is the reply however short it is.
    short = ["text"] if "text" in columns.top and has >= {"prompt", "model"} else []
    if not (texts := _unknown_prose(columns) or short) or not has & {"item", "prompt", "reference"}:
        return
    mapping.fields["output"] = max(texts, key=columns.length)
    is_plain = len(texts) == 1 and plain(texts[0]) in ("text", "content", "result")
    if not (is_plain and "prompt" in has and has & {"model", "finish_reason"}):
        mapping.doubt("output", texts, f"Is the model's output in {listed(texts, 'or')}?")
