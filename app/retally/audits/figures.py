"""Numbers and names in words, the same on pages, in reports and in the terminal."""

from retally.analysis import Cell

UNKNOWN = "–"


def score(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    return f"{value:.3f}" if abs(value) < 10 else f"{value:,.1f}"


def mark_score(value: float | None) -> str:
    """The score of a single output, which is mostly a plain 0 or 1."""
    return f"{value:.0f}" if value is not None and value == int(value) else score(value)


def signed(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    size = score(abs(value))
    return size if size == score(0) else f"{'+' if value > 0 else '−'}{size}"


def percent(share: float | None) -> str:
    """Only none is 0%, and only all is 100%."""
    if share is None:
        return UNKNOWN
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def span(interval: tuple[float, float] | None) -> str:
    if interval is None:
        return UNKNOWN
    low, high = map(score, interval)
    return low if low == high else f"{low} to {high}"


def plural(n: int, noun: str, many: str | None = None) -> str:
    return f"{n:,} {noun if n == 1 else many or noun + 's'}"


def size(n: float) -> str:
    for unit in ("bytes", "kB", "MB"):
        if n < 1000:
            return f"{n:.0f} {unit}" if unit == "bytes" or n >= 10 else f"{n:.1f} {unit}"
        n /= 1000
    return f"{n:.1f} GB"


def cell_name(cell: Cell) -> str:
    return " · ".join(filter(None, (cell.model, cell.task, cell.variant, cell.scorer))) or cell.run
