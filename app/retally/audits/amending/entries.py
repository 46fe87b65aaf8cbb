"""Ledger entries in plain words, for the timeline and for reports."""

import json

from retally.audits.amending.guards import output_name, pinned_words
from retally.audits.figures import plural
from retally.audits.terms import guard_of
from retally.store.ledger import Entry

KIND_NAMES = {
    "import": "Import",
    "amendment": "Amendment",
    "contract": "Contract change",
    "guard": "Guard",
    "guard-removal": "Guard removed",
    "rerun": "Re-run",
}
_WIDENING = {
    "yes": " It widens what counts as valid.",
    "unknown": " It cannot be shown not to widen what counts as valid.",
    "no": "",
}
_FILES_LISTED = 20
_LONGEST_VALUE = 300


def describe(entry: Entry) -> str:
    """What the entry did. Its reason says why."""
    detail = entry.detail
    back = f", going back to before entry {detail['undoes']}" if detail.get("undoes") else ""
    match entry.kind:
        case "import":
            return f"Added {plural(len(detail['runs']), 'run')}.{_recounts(entry)}"
        case "rerun":
            added = plural(len(detail.get("runs", ())), "run")
            return f"Added {added} by asking a model again.{_recounts(entry)}"
        case "amendment" if n := len(detail["rules"]["rule"]):
            return f"Put {plural(n, 'rule')} in force beside the standard rules{back}."
        case "amendment":
            return f"Left only the standard rules in force{back}."
        case "contract":
            task = detail["task"] or "the task"
            return f"Changed the contract of {task}{back}.{_WIDENING[detail['widens']]}"
        case "guard":
            guard = guard_of(entry)
            return f"Pinned {output_name(guard)}: it must stay {pinned_words(guard)}."
        case "guard-removal":
            guard = guard_of(entry)
            return (
                f"Removed guard {detail['guard']}, which kept {output_name(guard)} "
                f"{pinned_words(guard)}."
            )
    return f"Recorded an entry of the kind {entry.kind}."


def _recounts(entry: Entry) -> str:
    """What the added runs showed of tasks that the audit already had."""
    return "".join(
        f" The task{f' {task}' if task else ''} "
        + (f"is left without a recount. {why}" if why else "now has a recount.")
        for task, why in entry.detail.get("recounts", {}).items()
    )


def particulars(entry: Entry) -> list[str]:
    """The lines that spell out the entry's sentence."""
    detail = entry.detail
    if isinstance(changes := detail.get("changes"), list):
        return [str(change) for change in changes]
    if entry.kind in ("guard", "guard-removal"):
        return []
    if entry.kind == "import":
        uploads = detail["uploads"]
        lines = [f"{file['name']}, SHA-256 {file['sha256']}" for file in uploads[:_FILES_LISTED]]
        if more := len(uploads[_FILES_LISTED:]):
            lines.append(f"And {plural(more, 'more file')}.")
        return lines
    return [
        f"{name.replace('_', ' ')}: {in_brief(value)}"
        for name, value in detail.items()
        if name != "runs" and value is not None
    ]


def in_brief(value: object, length: int = _LONGEST_VALUE) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= length else text[: length - 1] + "…"
