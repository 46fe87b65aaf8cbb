"""The button that takes a finding's next step."""

from typing import NamedTuple

from retally.analysis import Finding
from retally.audits.counts import Count
from retally.audits.remedies import remedy_of
from retally.web.links import Links


class Button(NamedTuple):
    label: str
    href: str
    for_cell: bool
    """It leads elsewhere for each cell of a cause."""


def next_button(links: Links, count: Count, finding: Finding) -> Button | None:
    remedy = remedy_of(count, finding)
    if remedy is None:
        return None
    if remedy.where == "pair":
        return Button(remedy.label, links.pair(finding, remedy.other), True)
    # Rules and re-runs build on the latest count, whichever is on screen.
    path = "/rules" if remedy.where == "rules" else f"/runs/{finding.run_id}/rerun"
    return Button(remedy.label, Links(links.audit_id).page(path), remedy.where == "rerun")
