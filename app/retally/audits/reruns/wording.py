"""A re-run's settings in words: its variant's name, and its lines in the ledger."""

import re
from collections.abc import Sequence

import msgspec

from retally.audits.figures import plural
from retally.audits.reruns.questions import Recipe
from retally.contracts import original_variant
from retally.outputs import Run
from retally.store.reruns import Rerun, Settings, Temperature

THINKING = {
    "off": "thinking off",
    "low": "little thinking",
    "default": "thinking as the server has it",
}
_SNAPSHOT = re.compile(r"(?::latest|\.gguf|-\d{4}-\d\d-\d\d|-\d{8})$")


def is_same_model(a: str, b: str) -> bool:
    """Names may differ by a publisher, a folder or a date that only one of them gives."""
    a, b = (name.casefold().rpartition("/")[2] for name in (a, b))
    return a == b or _SNAPSHOT.sub("", a) == b or _SNAPSHOT.sub("", b) == a


def other_model(old: Run, settings: Settings, served: Sequence[str] = ()) -> str | None:
    """The model that answers, if its name is not the old run's. A reply's own word comes first."""
    names = served or [settings.model]
    return " and ".join(name for name in names if not is_same_model(name, old.model)) or None


def temperature_of(run: Run) -> float | None:
    try:
        return msgspec.convert(run.settings.get("temperature"), Temperature, strict=False)
    except (msgspec.ValidationError, UnicodeError):
        return None


def _heat(settings: Settings) -> str:
    return "the server's" if settings.temperature is None else f"{settings.temperature:g}"


def summary(settings: Settings) -> str:
    parts = [
        "schema" if settings.constrained else "",
        "" if settings.thinking == "default" else THINKING[settings.thinking],
        f"cap {settings.cap}",
    ]
    return ", ".join(filter(None, parts))


def variant_of(old: Run, settings: Settings, other: str | None) -> str:
    label = "mixed re-run" if settings.scope == "unanswered" else "re-run"
    by = f" with {other}" if other else ""
    changes = summary(settings)
    # An earlier re-run's label is dropped, and with it any word of its temperature.
    if settings.temperature != (temperature_of(old) if old.protocol == "original" else None):
        changes += f", temperature {_heat(settings)}"
    parts = original_variant(old), f"{label}{by}: {changes}"
    return " + ".join(filter(None, parts))


def describe(rerun: Rerun, recipe: Recipe, n: int) -> list[str]:
    """`n` is the size of the old run."""
    settings = rerun.settings
    route = rerun.endpoint_name or "an OpenAI batch file"
    which = f"all {plural(n, 'output')}"
    if settings.scope == "unanswered":
        which = f"the {rerun.requests:,} unanswered of {plural(n, 'output')} (the others are kept)"
    lines = [
        f"Requests: {which}, to {settings.model}, through {route}.",
        f"Cap: {plural(settings.cap, 'token')}, {THINKING[settings.thinking]}.",
        f"Temperature: {_heat(settings)}. No stop strings.",
        f"Decoding: {'held to a schema' if settings.constrained else 'free text'}.",
    ]
    if recipe.prompts:
        upload = recipe.prompts.upload
        lines.append(f"Prompts from {upload.name}, SHA-256 {upload.sha256}.")
    if recipe.instruction:
        lines.append(f"Added to each prompt: {recipe.instruction}")
    return lines
