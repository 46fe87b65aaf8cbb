"""The addresses of pages. Every view has one, with its filters."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import unquote_to_bytes, urlencode

import msgspec

from retally.analysis import Cell, Finding, Selection
from retally.audits.counts import Count
from retally.errors import InputError
from retally.outputs import to_text


def address(path: str, **parameters: object) -> str:
    """Parameters that are None or empty are left out."""
    given = {name: value for name, value in parameters.items() if value not in (None, "", ())}
    query = urlencode(given, doseq=True, errors="surrogatepass")
    return f"{path}?{query}" if query else path


def unquote_text(quoted: bytes) -> str:
    try:
        return to_text(unquote_to_bytes(quoted.replace(b"+", b" ")))
    except UnicodeDecodeError as error:
        raise InputError("The address holds bytes that are not text.") from error


@dataclass(frozen=True)
class Links:
    """Addresses within one audit. They stay in an older count, and otherwise follow the latest."""

    audit_id: int
    count: int | None = None
    selection: Selection = field(default_factory=Selection)
    extra: Mapping[str, object] = field(default_factory=dict)
    """Further parameters that a cell's list and its outputs pass on to each other."""

    @classmethod
    def of(cls, count: Count) -> "Links":
        return cls(count.audit_id, count.number)

    def page(self, path: str = "", **parameters: object) -> str:
        return address(f"/audits/{self.audit_id}{path}", **{"count": self.count, **parameters})

    def api(self, path: str = "", **parameters: object) -> str:
        return "/api/v1" + self.page(path, **parameters)

    def cell(self, cell: Cell | Finding, path: str = "", **parameters: object) -> str:
        """The cell with this selection. `parameters` add to its filters, or replace them."""
        filters = msgspec.to_builtins(self.selection)
        given = {"scorer": cell.scorer, **filters, **self.extra, **parameters}
        return self.page(f"/runs/{cell.run_id}{path}", **given)

    def outputs(self, cell: Cell | Finding, **filters: object) -> str:
        """The same, scrolled to the list."""
        return self.cell(cell, "", **filters) + "#outputs"

    def output(self, cell: Cell, position: int, path: str = "", **parameters: object) -> str:
        return self.cell(cell, f"/outputs/{position}{path}", **parameters)

    def finding(self, finding: Finding) -> str:
        return self.picking(finding).outputs(finding)

    def picking(self, finding: Finding) -> "Links":
        """Exactly the finding's outputs. A list of positions would be too long for an address."""
        if finding.selection.positions:
            return replace(self.plain, extra={"finding": finding.kind})
        return self.plain.choosing(finding.selection)

    def pair(
        self, a: Cell | Finding, b: Cell | None = None, path: str = "/pair", **parameters: object
    ) -> str:
        """Two cells item by item. With no `b`, the choice of one."""
        second = {"b": b.run_id, "b_scorer": b.scorer} if b else {}
        return self.page(path, a=a.run_id, a_scorer=a.scorer, **second, **parameters)

    def adding(self, **extra: object) -> "Links":
        """With further parameters. None takes one away."""
        return replace(self, extra={**self.extra, **extra})

    def choosing(self, selection: Selection) -> "Links":
        return replace(self, selection=selection)

    @property
    def plain(self) -> "Links":
        return Links(self.audit_id, self.count)
