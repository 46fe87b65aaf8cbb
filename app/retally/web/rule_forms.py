"""The forms of the Rules pages: their fields, and what a filled-in one asks for."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple, get_args

import msgspec
from fastapi import Request
from msgspec import inspect

from retally.audits.amending import corrections
from retally.audits.amending.contract_changes import ContractChange, name_of
from retally.contracts import Contract, Metric
from retally.errors import InputError
from retally.limits import Limits
from retally.reading import Kind

KINDS = get_args(Kind)
Typed = Mapping[str, str]


class Blank(NamedTuple):
    name: str
    label: str
    example: str = ""
    required: bool = True


class RuleForm(NamedTuple):
    title: str
    purpose: str
    blanks: tuple[Blank, ...]


RULE_FORMS = {
    "key-synonym": RuleForm(
        "Key synonym",
        "The model used another name for a key of the schema.",
        (Blank("key", "The schema's key", "items"), Blank("synonym", "The model's key", "results")),
    ),
    "fill-from-metadata": RuleForm(
        "Fill from metadata",
        "The model left out a key that the run already knows. A scored key cannot be filled.",
        (Blank("key", "The missing key", "id"), Blank("from", "Fill it from", "item")),
    ),
    "answer-cue": RuleForm(
        "Answer cue",
        "The prompt asked for the answer after words of its own.",
        (Blank("cue", "The words before the answer", "My pick:"),),
    ),
    "answer-pattern": RuleForm(
        "Answer pattern",
        "A regular expression in RE2 syntax, with one group around the answer.",
        (Blank("pattern", "Pattern", r"<<(\w+)>>"),),
    ),
    "reasoning-delimiters": RuleForm(
        "Reasoning delimiters",
        "The model marks its reasoning in a way of its own.",
        (
            Blank("open", "Opens with (optional)", "[notes]", required=False),
            Blank("close", "Closes with", "[/notes]"),
        ),
    ),
    "json-start": RuleForm(
        "Where the JSON starts",
        "Earlier JSON, such as a draft, is passed over.",
        (Blank("after", "The JSON comes after", "FINAL:"),),
    ),
    "turn-off": RuleForm(
        "Turn a standard rule off",
        "To read as strictly as another parser did.",
        (Blank("rule", "Standard rule"),),
    ),
}

METRIC_FIELDS = {
    str(shape.tag): shape.fields
    for shape in inspect.multi_type_info(get_args(Metric))
    if isinstance(shape, inspect.StructType)
}


async def typed(request: Request) -> Typed:
    """A form's text fields, for a form whose fields vary."""
    async with request.form(max_files=0, max_fields=20_000) as form:
        return {k: v.replace("\r\n", "\n") for k, v in form.items() if isinstance(v, str)}


def rule_fields(form: Typed) -> dict[str, str]:
    kind = form.get("type", "")
    blanks = RULE_FORMS[kind].blanks if kind in RULE_FORMS else ()
    given = {blank: form.get(f"{kind}.{blank.name}", "").strip() for blank in blanks}
    return {"type": kind} | {b.name: text for b, text in given.items() if text or b.required}


def contract_form(contract: Contract) -> dict[str, str]:
    """The form as it stands before anything is typed."""
    form = {
        "kind": contract.kind,
        "metric": name_of(contract.metric),
        "choices": ", ".join(contract.choices or ()),
        "multiple": "on" if contract.multiple else "",
        "references": f"{corrections.HEADER}\n",
    }
    if contract.schema is not None:
        form["schema"] = json.dumps(contract.schema, indent=2, ensure_ascii=False)
    for name, fields in METRIC_FIELDS.items():
        for field in fields:
            value = (
                getattr(contract.metric, field.name) if name == form["metric"] else field.default
            )
            if value is not None and value is not msgspec.NODEFAULT:
                text = ", ".join(value) if isinstance(value, tuple) else str(value)
                form[f"{name}.{field.name}"] = text
    return form


def contract_change(form: Typed, task: str, contract: Contract, limits: Limits) -> ContractChange:
    kind = form.get("kind", contract.kind)
    withdrawn = [item for n, item in enumerate(contract.references) if f"withdraw.{n}" in form]
    change: dict[str, Any] = {"task": task, "reason": form.get("reason", ""), "kind": kind}
    if kind == "json":
        change["schema"] = _schema(form.get("schema", ""))
    if kind == "choice":
        change["multiple"] = bool(form.get("multiple"))
        if (labels := form.get("choices", "")) != ", ".join(contract.choices or ()):
            texts = contract.choices or {}
            change["choices"] = {label: texts.get(label, "") for label in _names(labels)} or None
    references = corrections.from_table(form.get("references", ""), limits)
    change |= {"metric": _metric(form), "references": dict.fromkeys(withdrawn) | references}
    try:
        return msgspec.convert(change, ContractChange)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).replace("`", "").partition(" - at $.")
        name = place.replace(".", "'s ").replace("_", " ") or "contract"
        raise InputError(f"The {name} cannot be used: {cause}. Correct it.") from None


def _names(text: str) -> list[str]:
    return [name for part in text.split(",") if (name := part.strip())]


def _schema(text: str) -> Any:
    try:
        return json.loads(text.removeprefix("\ufeff")) if text.strip() else None
    except (ValueError, RecursionError) as error:
        raise InputError(f"The schema is not valid JSON: {error}. Mend that place.") from None


def _metric(form: Typed) -> dict[str, Any] | None:
    name = form.get("metric", "none")
    if name == "none":
        return None
    metric: dict[str, Any] = {"name": name}
    for field in METRIC_FIELDS.get(name, ()):
        if text := form.get(f"{name}.{field.name}", "").strip():
            match field.type:
                case inspect.FloatType() | inspect.LiteralType():
                    metric[field.name] = _number(text, field.name)
                case inspect.VarTupleType():
                    metric[field.name] = _names(text)
                case _:
                    metric[field.name] = text
    return metric


def _number(text: str, name: str) -> float:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        label = name.replace("_", " ")
        raise InputError(f"The {label} is {text!r}. Write a number, such as 0.5.") from None
