"""A choice of outputs within a cell. Findings, links and filter chips all use this one form."""

from msgspec import Struct


class Selection(Struct, kw_only=True, frozen=True, omit_defaults=True):
    """Every field that is set must hold. The field names are also the query parameters."""

    status: tuple[str, ...] = ()
    """Any of these."""
    mark: tuple[str, ...] = ()
    """All of these named tests, such as `recovered`, `unanswered` or `degenerate`."""
    group: str | None = None
    repair: str | None = None
    slice: tuple[str, ...] = ()
    """Each `field=value`."""
    versus: str | None = None
    """Another scorer of the run, which scored the output very differently."""
    min_length: int | None = None
    max_length: int | None = None
    """In the run's unit of length: tokens where it recorded them, else characters."""
    part: str | None = None
    """`reasoning` or `visible`, to measure the lengths above on that part alone."""
    positions: tuple[int, ...] = ()
