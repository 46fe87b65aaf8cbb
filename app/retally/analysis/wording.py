"""How sentences name counts, scores and cells."""

from collections.abc import Iterable
from math import ceil, floor, log10

from retally.analysis.results import Cell

_QUOTE_LENGTH = 120
_NAME_LENGTH = 60


def number(n: int, noun: str) -> str:
    return f"{n:,} {noun}" if n == 1 else f"{n:,} {noun}s"


def part(k: int, n: int, noun: str = "output") -> str:
    """ "3 of 40 outputs", "all 40 outputs" or "the only output"."""
    if k == n:
        return {1: f"the only {noun}", 2: f"both {noun}s"}.get(n, f"all {n:,} {noun}s")
    return f"{k:,} of {number(n, noun)}"


def verb(n: int, one: str, many: str) -> str:
    return one if n == 1 else many


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def score(value: float) -> str:
    """Two decimals, and more where two would pass a score off as 0 or 1."""
    text = f"{value:.2f}"
    if text in ("0.00", "1.00") and abs(value - float(text)) > 5e-5:
        return f"{value:.4f}".rstrip("0")
    return text


def _line(text: str, length: int) -> str:
    """One short line, whatever the text holds."""
    line = " ".join(text[: 4 * length].split())
    return f"{line[:length]}…" if len(line) > length else line


def quote(text: str) -> str:
    return f"“{_line(text, _QUOTE_LENGTH)}”"


def p_value(p: float) -> str:
    """Rounded up to one digit, since a permutation test cannot resolve more."""
    step = 10.0 ** floor(log10(p))
    return f"p ≤ {ceil(p / step - 1e-9) * step:.1g}"


def listing(names: Iterable[str], most: int = 3, noun: str = "other") -> str:
    distinct = [name for name in dict.fromkeys(names) if name]
    if len(distinct) > most:
        distinct[most - 1 :] = [number(len(distinct) - most + 1, noun)]
    return " and ".join(filter(None, [", ".join(distinct[:-1]), *distinct[-1:]]))


def cell_name(cell: Cell, *extras: str) -> str:
    name = " on ".join(filter(None, [cell.model, cell.task])) or cell.run
    details = ", ".join(filter(None, [_line(cell.variant, _NAME_LENGTH), *extras]))
    return f"{name} ({details})" if details else name
