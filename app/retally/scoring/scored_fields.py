"""Keeps rules, which are format, from supplying what the metric scores."""

from collections.abc import Iterator
from string import ascii_uppercase
from typing import Any

from retally.contracts import Contract, JsonMetric, SemanticMetric
from retally.errors import InputError
from retally.reading import AnswerPattern, FillFromMetadata, KeySynonym, Rule, RuleSet
from retally.reading.groups import fixed_text, passed_over
from retally.scoring.json_values import field_schema


def check_rules(rules: RuleSet, contract: Contract) -> None:
    """Raise InputError, with the reason, if a rule would decide a score and not just find it."""
    if contract.metric is None:
        return
    objects = list(_declared_keys(contract.schema))
    scored = _scored_keys(contract, objects, rules)
    # A key that is read as a scored one is as good as scored.
    synonyms = [rule for rule in rules.rules if isinstance(rule, KeySynonym)]
    while more := {rule.synonym for rule in synonyms if rule.key in scored} - scored:
        scored |= more
    for number, rule in enumerate(rules.rules, 1):
        if reason := _refusal(rule, contract, scored, objects):
            raise InputError(f"Rule {number} ({rule.type}) is refused: {reason}")


def _refusal(
    rule: Rule, contract: Contract, scored: set[str], objects: list[set[str]]
) -> str | None:
    match rule:
        case FillFromMetadata(key=key) if scored.intersection([key, *key.split(".")]):
            return (
                f"“{key}” is scored, so filling it would answer for the model. Remove the rule, "
                "or change the metric so that it scores other fields only."
            )
        case KeySynonym(key=key, synonym=synonym) if key in scored and any(
            {key, synonym} <= keys for keys in objects
        ):
            return (
                f"the schema has both “{key}” and “{synonym}”, so this would put another field's "
                "value into one that is scored. Remove the rule."
            )
        case AnswerPattern(pattern=pattern) if fixed := fixed_text(pattern):
            return (
                f"its group can only ever read “{fixed}”, so it favours one answer. Let the group "
                "match every possible answer."
            )
        case AnswerPattern(pattern=pattern) if label := _slighted(pattern, contract):
            return (
                f"its group can read some options but not “{label}”, so it favours them. Let the "
                "group match every option."
            )
    return None


def _slighted(pattern: str, contract: Contract) -> str | None:
    if contract.kind != "choice":
        return None
    if contract.choices:
        return next(iter(passed_over(pattern, contract.choices)), None)
    # Items bring their own options. Lettered ones begin with A and B, and leave no gap.
    unread = "".join(passed_over(pattern, ascii_uppercase))
    return None if ascii_uppercase[2:].endswith(unread) else unread[0]


def _scored_keys(contract: Contract, objects: list[set[str]], rules: RuleSet) -> set[str]:
    match contract.metric:
        case SemanticMetric(list=entries, text=text, category=category):
            paths = [entries, *text, *filter(None, [category])]
            return {key for path in paths for key in (path, *path.split("."))}
        case JsonMetric(field=str(path)):
            # Where the field's own schema cannot be found, any key might lie inside it.
            field = field_schema(contract.schema, path)
            inside = list(_declared_keys(field))[1:] if field else objects
            return {path, *path.split(".")}.union(*inside)
        case JsonMetric():
            filled = {rule.key for rule in rules.rules if isinstance(rule, FillFromMetadata)}
            return filled.union(*objects)
    return set()


def _declared_keys(schema: Any) -> Iterator[set[str]]:
    """The keys of each object that a schema describes."""
    pending = [schema]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            pending.extend(node)
        elif isinstance(node, dict):
            properties, required = node.get("properties"), node.get("required")
            keys = set(properties) if isinstance(properties, dict) else set()
            if isinstance(required, list):
                keys.update(key for key in required if isinstance(key, str))
            if keys:
                yield keys
            pending.extend(value for key, value in node.items() if key != "properties")
            pending.extend(properties.values() if isinstance(properties, dict) else ())
