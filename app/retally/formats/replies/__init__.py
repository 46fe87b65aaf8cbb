"""Providers' replies, one to a file or in batches, joined to their requests."""

from retally.formats.replies import batches, singles
from retally.formats.replies.bodies import model_of, parse_reply

FINDERS = (singles.find, batches.find)

__all__ = ["FINDERS", "model_of", "parse_reply"]
