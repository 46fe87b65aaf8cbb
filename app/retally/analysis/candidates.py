"""Format-only rules that one failed output calls for, tried by reading it again."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from typing import Any

import msgspec

from retally.contracts import Contract, JsonMetric, SemanticMetric, metadata_of, read_output
from retally.errors import InputError
from retally.outputs import Output, Run
from retally.reading import (
    AnswerCue,
    FillFromMetadata,
    KeySynonym,
    Problem,
    Reading,
    Rule,
    RuleSet,
    Status,
)

READABLE = "readable"
"""Stands among an output's candidates when, all together, they give it an answer."""

_ROUNDS = 3
"""A synonym can lay bare the keys that are missing beneath it."""
_TYPO = 0.85
_ANSWER_WORDS = {"answer", "result", "solution", "prediction"}
_QUALIFIERS = {"final", "my", "the", "correct", "selected", "predicted", "chosen", "best"}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W_]+")
_LAST_LINE = re.compile(
    r"(?P<cue>[^\W\d_]+(?:[ '’-][^\W\d_]+){0,3}[*_]*(?: ?(?:[:：=]|[=-]>|[→⇒])| )|[=-]+>|[→⇒]|>>+)"
    r"[ *_(\[]*(?:[A-Z]|[-+]?\d[\d.,/]*)[ *_)\].。]*"
)
_NO_CUE = re.compile(
    r"(?i)\b(?:step|page|part|line|figure|table|question|problem|example|confidence|not|no|nor"
    r"|\w+n['’]t|wrong|incorrect|eliminate|except|and|or|maybe|perhaps)\b|^(?:option|choice)\W*$"
)
_LINE_LENGTH = 80


@lru_cache(maxsize=1024)
def tag_of(rule: Rule) -> str:
    return json.dumps(msgspec.to_builtins(rule), sort_keys=True)


class Candidates:
    def __init__(self, run: Run, contract: Contract, rules: RuleSet) -> None:
        self._run = run
        self._contract = contract
        self._rules = rules

    def of(self, output: Output, reading: Reading) -> tuple[str, ...]:
        """The rules that mend a fault of this output, each as its JSON."""
        if self._contract.kind == "json" and reading.status == Status.INVALID:
            rules, reading = self._for_json(output, reading)
        elif reading.status == Status.NO_ANSWER and not reading.degenerate:
            rules, reading = self._for_last_line(output, reading)
        else:
            return ()
        tags = tuple(sorted(map(tag_of, rules)))
        return (*tags, READABLE) if reading.status == Status.ANSWERED else tags

    def _read(self, output: Output, added: list[Rule]) -> Reading:
        rules = RuleSet((*self._rules.rules, *added))
        reading = read_output(output, self._run, self._contract, rules)
        assert reading is not None
        return reading

    def _for_last_line(self, output: Output, reading: Reading) -> tuple[list[Rule], Reading]:
        if self._contract.kind not in ("choice", "number", "math"):
            return [], reading
        line = output.text.rstrip()[-_LINE_LENGTH:].rpartition("\n")[2]
        found = _LAST_LINE.fullmatch(line.rpartition(". ")[2].lstrip("#*_ "))
        if not found or _NO_CUE.search(found["cue"]):
            return [], reading
        rules: list[Rule] = [AnswerCue(found["cue"].replace("*", "").strip(" _:："))]
        again = self._read(output, rules)
        return (rules, again) if again.status == Status.ANSWERED else ([], reading)

    def _for_json(self, output: Output, reading: Reading) -> tuple[list[Rule], Reading]:
        rules: list[Rule] = []
        tried = set(self._rules.rules)
        for _ in range(_ROUNDS):
            before = len(rules)
            for problem, rule in list(self._proposals(output, reading)):
                if rule in tried:
                    continue
                tried.add(rule)
                again = self._read(output, [*rules, rule])
                if _mends(problem, again):
                    rules.append(rule)
                    reading = again
            if len(rules) == before:
                break
        return rules, reading

    def _proposals(self, output: Output, reading: Reading) -> Iterator[tuple[Problem, Rule]]:
        seen: set[str] = set()
        for problem in reading.problems:
            if problem.code != "required" or not problem.key or problem.key in seen:
                continue
            seen.add(problem.key)
            # A rule refuses keys and sources that would touch content.
            with suppress(InputError):
                if synonym := _synonym(problem.key, self._strangers(output, reading, problem)):
                    yield problem, KeySynonym(problem.key, synonym)
                elif not problem.path and (source := self._source(output, problem.key)):
                    yield problem, FillFromMetadata(problem.key, source)

    def _strangers(self, output: Output, reading: Reading, problem: Problem) -> dict[str, Any]:
        """What the object that lacks a key holds under keys that the schema never names."""
        try:
            value = json.loads(output.text[slice(*reading.span or (0, 0))])
            for step in problem.path:
                value = value[step]
            held = dict(value.items())
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            held = {p.key: None for p in reading.problems if p.key and p.path == problem.path}
        return {key: each for key, each in held.items() if json.dumps(key) not in self._schema_text}

    @cached_property
    def _schema_text(self) -> str:
        return json.dumps(self._contract.schema)

    def _source(self, output: Output, key: str) -> str | None:
        """The field of the metadata that holds this key, unless the metric scores the key."""
        match self._contract.metric:
            case JsonMetric(field=field) if field is None or key in field.split("."):
                return None
            case SemanticMetric(list=entries, text=text, category=category) if key in (
                ".".join([entries, *text, category or ""]).split(".")
            ):
                return None
        metadata, words = metadata_of(output, self._run), _words(key)
        reference = self._contract.reference_of(output)
        names_item = words[-1:] == ["id"]
        if isinstance(reference, dict) and key in reference:
            names_item = names_item and reference[key] == output.item
        else:
            # A row number is nobody's name for the thing that the model was asked about.
            names_item = names_item and not output.item.isdecimal()
        named = (name for name in metadata if words in (_words(name), [*_words(name), "name"]))
        return next(named, "item" if names_item else None)


def _mends(problem: Problem, again: Reading) -> bool:
    """Whether the key is now there, with a value of the right type."""
    if again.status not in (Status.ANSWERED, Status.INVALID):
        return False
    inside = (*problem.path, problem.key)
    return not any(
        (each.code, each.path, each.key) == (problem.code, problem.path, problem.key)
        or (each.path == inside and each.code in ("type", "pattern"))
        for each in again.problems
    )


def _words(key: str) -> list[str]:
    return [word.lower().removesuffix("s") or word for word in _WORD.findall(key)]


def _synonym(key: str, strangers: dict[str, Any]) -> str | None:
    """The one key that is likely the model's word for `key`."""
    likely = [name for name, value in strangers.items() if _alike(key, name, value)]
    return likely[0] if len(likely) == 1 else None


def _alike(key: str, name: str, value: Any) -> bool:
    wanted, written = _words(key), _words(name)
    if isinstance(value, list | dict) and set(wanted) & set(written):
        return True
    # A shared word is too little for a plain value: "answer_reason" is not the answer.
    plain = ["".join(w for w in words if w not in _QUALIFIERS) for words in (wanted, written)]
    if plain[0] == plain[1] or _ANSWER_WORDS.issuperset(plain):
        return bool(plain[0])
    misspelt = len(wanted) == len(written) == 1 and plain[0][:2] == plain[1][:2]
    return misspelt and SequenceMatcher(None, plain[0], plain[1]).ratio() >= _TYPO
