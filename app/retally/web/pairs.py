"""The two cells that an address names."""

from fastapi import Request

from retally.audits.browsing import CellView
from retally.audits.counts import Count
from retally.web.values import query_value, texts

SCORERS = texts(a_scorer="Run a's first if left out.", b_scorer="Run b's first if left out.")


def side_of(request: Request, count: Count, side: str, run_id: int) -> CellView:
    return CellView(count, run_id, query_value(request, f"{side}_scorer"))
