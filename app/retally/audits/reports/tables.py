"""A sheet as CSV, Markdown or LaTeX. Users' text stays text in each, and no mark is lost."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from retally.audits import spreadsheets
from retally.audits.reports.sheets import Sheet, Value

Format = Literal["csv", "md", "tex"]

_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# An underscore within a word, as in most names of tasks, is no emphasis. The last two would be
# made into links.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LATEX = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "#$%&_{}"},
        # After the end of a row, LaTeX would take these for the options of that command.
        **{sign: f"{{{sign}}}" for sign in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "·": r"\textperiodcentered{}",
        "–": "--",
        "−": "$-$",
    }
)


def as_csv(sheet: Sheet) -> bytes:
    """Numbers stay numbers, unrounded, so a column with marks gets a second one for them."""
    noted = [
        any(_remarks(line.values[index]) for line in sheet.lines)
        for index in range(len(sheet.columns))
    ]
    header = [f"{sheet.corner} ({sheet.title.lower()})"]
    for name, has_notes in zip(sheet.columns, noted, strict=True):
        header += [name, f"{name}: notes"] if has_notes else [name]

    def fields(values: list[Value | None]) -> Iterator[object]:
        for value, has_notes in zip(values, noted, strict=True):
            yield value and value.value
            if has_notes:
                yield _remarks(value)

    rows = ([line.name, *fields(line.values)] for line in sheet.lines)
    return b"".join(spreadsheets.csv_chunks(header, rows))


def _remarks(value: Value | None) -> str:
    if value is None:
        return ""
    run = [f"run {value.run}"] if value.run else []
    return "; ".join([*(mark.label for mark in value.marks), *run])


def as_markdown(sheet: Sheet) -> bytes:
    def entry(value: Value | None) -> str:
        if value is None:
            return ""
        signs = "".join(mark.sign for mark in value.marks)
        return " ".join(filter(None, (value.figure, signs, value.run and f"({value.run})")))

    rows = [[sheet.corner, *sheet.columns], *([n.name, *map(entry, n.values)] for n in sheet.lines)]
    table = [f"| {' | '.join(map(_markdown, row))} |" for row in rows]
    table.insert(1, "|:--|" + "--:|" * len(sheet.columns))
    notes = [f"{mark.sign} {meaning}" for mark, meaning in sheet.legend.items()] + sheet.notes
    return ("\n\n".join([f"**{sheet.title}**", "\n".join(table), *notes]) + "\n").encode()


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", _on_one_line(text))


def as_latex(sheet: Sheet) -> bytes:
    def entry(value: Value | None) -> str:
        if value is None:
            return ""
        signs = "".join(mark.latex for mark in value.marks)
        run = f" ({_latex(value.run)})" if value.run else ""
        return _latex(value.figure) + (f"$^{{{signs}}}$" if signs else "") + run

    notes = [f"$^{{{mark.latex}}}${_latex(meaning)}" for mark, meaning in sheet.legend.items()]
    caption = " ".join([f"{sheet.title}.", *notes, *map(_latex, sheet.notes)])
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{caption}}}",
        rf"\begin{{tabular}}{{l{'r' * len(sheet.columns)}}}",
        r"\toprule",
        " & ".join(map(_latex, [sheet.corner, *sheet.columns])) + r" \\",
        r"\midrule",
        *(" & ".join([_latex(n.name), *map(entry, n.values)]) + r" \\" for n in sheet.lines),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return ("\n".join(lines) + "\n").encode()


def _latex(text: str) -> str:
    # Two hyphens in a name would be set as a dash.
    apart = re.sub("-(?=-)", "-\0", unicodedata.normalize("NFC", _on_one_line(text)))
    return apart.translate(_LATEX).replace("\0", "{}")


def _on_one_line(text: str) -> str:
    return _INVISIBLE.sub(lambda found: ascii(found.group())[1:-1], " ".join(text.split()))


class Writer(NamedTuple):
    write: Callable[[Sheet], bytes]
    media_type: str


WRITERS: dict[Format, Writer] = {
    "csv": Writer(as_csv, spreadsheets.MEDIA_TYPE),
    "md": Writer(as_markdown, "text/markdown; charset=utf-8"),
    "tex": Writer(as_latex, "application/x-tex; charset=utf-8"),
}
