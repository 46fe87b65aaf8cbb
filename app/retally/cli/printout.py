"""A count for people: what was read, the cells, and the findings. Users' text is never markup."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from retally.analysis import FINDING_KINDS, SEVERITIES
from retally.audits.figures import percent, plural, score, span
from retally.audits.matrix import NUMBERS
from retally.audits.summary import NamedCell, NamedFinding, Summary
from retally.cli.terminal import printable
from retally.reading import RuleSet

_STYLES = {"high": "bold red", "medium": "bold yellow", "low": "dim"}
_WIDEST = 110
_LISTED = 5
_LEAST_FOR_NAMES = 12

_COLUMNS: dict[str, Callable[[NamedCell], str]] = {
    "n": lambda cell: f"{cell.n:,}",
    "answered": lambda cell: percent(NUMBERS["answered"][1](cell)),
    "reported": lambda cell: score(cell.reported),
    "recounted": lambda cell: score(cell.recounted),
    "bounds": lambda cell: span(cell.bounds) if cell.bounds and len(set(cell.bounds)) > 1 else "",
}

CellKey = tuple[int, str | None]
Names = dict[CellKey, tuple[str, str]]


class _Printer:
    def __init__(self) -> None:
        self._console = Console(highlight=False)
        self.width = min(self._console.width, _WIDEST)

    def text(self, words: str, style: str = "") -> Text:
        """On one line, and only in characters that the terminal's encoding has."""
        encoding = self._console.encoding
        shown = printable(words).replace("\n", " ").replace("\t", " ")
        return Text(shown.encode(encoding, "backslashreplace").decode(encoding), style)

    def line(self, *parts: tuple[str, str]) -> None:
        line = Text.assemble(*(self.text(*part) for part in parts))
        line.rstrip()
        self._console.print(line, soft_wrap=True)

    def paragraph(self, words: str, style: str = "", indent: int = 0) -> None:
        for line in self.text(words).wrap(self._console, max(self.width - indent, 20)):
            self.line((" " * indent, ""), (line.plain.rstrip(), style))

    def heading(self, words: str) -> None:
        self.line()
        self.paragraph(words, "bold")


def print_summary(summary: Summary, result: Mapping[str, Any]) -> None:
    out = _Printer()
    _print_sources(out, summary, result)
    _print_rules(out, summary)
    names = _names(summary.cells)
    _print_cells(out, summary, names)
    _print_findings(out, summary, names)


def _print_sources(out: _Printer, summary: Summary, result: Mapping[str, Any]) -> None:
    sizes = [
        plural(len({getattr(cell, field) for cell in summary.cells}), noun)
        for field, noun in (("run_id", "run"), ("model", "model"), ("task", "task"))
    ]
    out.paragraph(", ".join([plural(summary.outputs, "output"), *sizes]), "bold")
    for format, n in result.get("files", {}).items():
        out.paragraph(f"Read {plural(n, 'file')} as {format}.")
    if repeated := result.get("repeated"):
        out.paragraph(f"Left out {plural(repeated, 'run')} that the audit already has.")
    if total := result.get("passed_over_total"):
        out.paragraph(f"Passed over {plural(total, 'file')}:")
        by_reason = defaultdict(list)
        for each in result["passed_over"]:
            by_reason[each["reason"]].append(each["path"])
        for reason, (path, *others) in by_reason.items():
            more = f" and {len(others):,} more" if others else ""
            out.paragraph(f"{path}{more}: {reason}", "dim", 2)
        if unlisted := total - len(result["passed_over"]):
            out.paragraph(f"and {unlisted:,} others", "dim", 2)


def _print_rules(out: _Printer, summary: Summary) -> None:
    rules = RuleSet.from_dict(summary.rules).rules
    if not rules:
        return
    counted = f"Recounted under {plural(len(rules), 'added rule')}"
    if summary.rules_registered:
        out.paragraph(f"{counted}:")
    else:
        out.paragraph(f"{counted}, UNREGISTERED (in no ledger):", _STYLES["medium"])
    for rule in rules:
        out.paragraph(rule.describe(), "dim", 2)


def _names(cells: Sequence[NamedCell]) -> Names:
    """Each cell's heading, which is its task or its model, and its name under that heading."""
    scorers = Counter(cell.run_id for cell in cells)
    runs = Counter((cell.model, cell.task, cell.variant, cell.scorer) for cell in cells)
    by_model = len({cell.model for cell in cells}) < len({cell.task for cell in cells})

    def name(cell: NamedCell) -> tuple[str, str]:
        model, task = cell.model or "unnamed model", cell.task or "unnamed task"
        heading, first = (model, task) if by_model else (task, model)
        scorer = cell.scorer if scorers[cell.run_id] > 1 else None
        run = cell.run if runs[cell.model, cell.task, cell.variant, cell.scorer] > 1 else None
        return heading, " / ".join(filter(None, (first, cell.variant, scorer, run)))

    return {(cell.run_id, cell.scorer): name(cell) for cell in cells}


def _print_cells(out: _Printer, summary: Summary, names: Names) -> None:
    worst = {(f.run_id, f.scorer): f.severity for f in reversed(summary.findings)}
    cells = sorted(summary.cells, key=lambda cell: names[cell.run_id, cell.scorer])
    table = {title: list(map(show, cells)) for title, show in _COLUMNS.items()}
    widths = {
        title: max(map(len, [title, *column])) for title, column in table.items() if any(column)
    }
    header = "".join(f"  {title:>{width}}" for title, width in widths.items()) + "  finding" * bool(
        worst
    )
    longest = max(cell_len(out.text(name).plain) for _, name in names.values())
    room = min(longest, max(out.width - len(header) - 2, _LEAST_FOR_NAMES))
    out.line()
    out.line((" " * (room + 2) + header, "dim"))
    above = None
    for at, cell in enumerate(cells):
        heading, name = names[cell.run_id, cell.scorer]
        if heading != above:
            out.line((above := heading, "bold"))
        # A long name gets a line of its own, and is never cut.
        if cell_len(out.text(name).plain) > room:
            out.line((f"  {name}", ""))
            name = ""
        padding = " " * (room - cell_len(out.text(name).plain))
        figures = "".join(f"  {table[title][at]:>{width}}" for title, width in widths.items())
        level = worst.get((cell.run_id, cell.scorer), "")
        out.line((f"  {name}{padding}{figures}  ", ""), (level, _STYLES.get(level, "")))
    _print_tasks(out, summary)


def _print_tasks(out: _Printer, summary: Summary) -> None:
    unscored = defaultdict(list)
    for task in summary.tasks:
        if task.contract_changed:
            changed = f"The contract of {task.task or 'the task'} was changed after its import."
            out.paragraph(changed, _STYLES["medium"])
        if task.contract.metric is None and task.contract.unscored_because:
            unscored[task.contract.unscored_because].append(task.task or "the task")
    for why, (first, *others) in unscored.items():
        more = f" and {plural(len(others), 'other task')}" if others else ""
        out.paragraph(f"No recount of {first}{more}. {why}", "dim")


def _print_findings(out: _Printer, summary: Summary, names: Names) -> None:
    causes: dict[str, list[NamedFinding]] = defaultdict(list)
    for finding in summary.findings:
        causes[finding.cause].append(finding)
    levels = Counter(findings[0].severity for findings in causes.values())
    tally = ", ".join(f"{levels[level]} {level}" for level in SEVERITIES if levels[level])
    out.heading(f"Findings: {tally}" if causes else "No findings.")
    for findings in causes.values():
        worst = findings[0]
        by_cell: dict[CellKey, list[NamedFinding]] = defaultdict(list)
        for finding in findings:
            by_cell[finding.run_id, finding.scorer].append(finding)
        out.line()
        out.line(
            (f"{worst.severity.upper():<8}", _STYLES[worst.severity]),
            (FINDING_KINDS[worst.kind], "bold"),
            (f"  {worst.kind}, {plural(len(by_cell), 'cell')}", "dim"),
        )
        for key, own in list(by_cell.items())[:_LISTED]:
            out.paragraph(" / ".join(names[key]), "cyan", 8)
            out.paragraph(" ".join(finding.message for finding in own), "", 10)
        if len(by_cell) > _LISTED:
            out.paragraph(f"and {len(by_cell) - _LISTED:,} more, which --json lists", "dim", 8)
        out.paragraph(f"Next: {worst.next_step}", "dim", 8)
    if summary.suggestions:
        out.heading("Suggested rules")
    for suggestion in summary.suggestions:
        out.line()
        out.paragraph(suggestion.message, "", 2)
        for line in RuleSet.from_dict({"rule": [suggestion.rule]}).to_toml().strip().split("\n"):
            out.line((f"    {line}", "dim"))
