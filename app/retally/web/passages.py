"""Passages of a raw text, between the page's count of characters and the text's own.

A browser reads CR LF as one character, and a page spells a lone surrogate out in six. So a page
names a point as `START+SHOWN`: the `data-at` of its piece, and the characters shown since then.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence

from retally.errors import InputError
from retally.reading import Span
from retally.web.marking import Piece

_PASSAGE = re.compile(r"(\d{1,9})\+(\d{1,9}):(\d{1,9})\+(\d{1,9})", re.ASCII)


def _shown_length(text: str) -> int:
    return len(text.replace("\r\n", "\n").encode(errors="backslashreplace").decode())


def from_page(text: str, passage: str) -> Span:
    match = _PASSAGE.fullmatch(passage)
    if not match:
        raise InputError("The marked passage cannot be read. Select it again.")

    def point(start: int, shown: int) -> int:
        rest = text[start : start + 2 * shown]
        index = start + bisect_left(range(len(rest)), shown, key=lambda n: _shown_length(rest[:n]))
        return index + (text[index - 1 : index + 1] == "\r\n")

    first_piece, first, last_piece, last = map(int, match.groups())
    return point(first_piece, first), point(last_piece, last)


def for_page(pieces: Sequence[Piece], passage: Span) -> str:
    def point(index: int) -> str:
        piece = pieces[max(bisect_left(pieces, index, key=lambda piece: piece.start) - 1, 0)]
        return f"{piece.start}+{_shown_length(piece.text[: index - piece.start])}"

    return ":".join(map(point, passage))
