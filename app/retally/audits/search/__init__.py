"""Full-text search over raw outputs: their text, reasoning and error."""

from retally.audits.search.finding import IndexNotReadyError, hits_by_run, search_run
from retally.audits.search.indexing import build_index, flow, start_indexing
from retally.audits.search.words import Query

__all__ = [
    "IndexNotReadyError",
    "Query",
    "build_index",
    "flow",
    "hits_by_run",
    "search_run",
    "start_indexing",
]
