"""Answer and reference to score. Models and SymPy load only when a metric needs them."""

from retally.scoring.assessment import OPENING, assess, show_reference, usable_references
from retally.scoring.embedding import Embedder, MemoryCache, VectorCache
from retally.scoring.metrics import describe_metric
from retally.scoring.scored_fields import check_rules
from retally.scoring.semantic import entry_texts

__all__ = [
    "OPENING",
    "Embedder",
    "MemoryCache",
    "VectorCache",
    "assess",
    "check_rules",
    "describe_metric",
    "entry_texts",
    "show_reference",
    "usable_references",
]
