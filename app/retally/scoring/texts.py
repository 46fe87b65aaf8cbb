"""Short texts, compared without regard to case, punctuation, spacing or a leading article."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

from retally.scoring.references import TRUTH_WORDS, alternatives, plain, sole
from retally.scoring.terms import Accepted, Choices, Terms

_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_JOINING = re.compile(r"['’ʼ]|(?<![\d\s])\.(?=[^\W\d]\b)")
# A sign before a number and a mark inside one carry meaning, as do symbols such as + # % and $.
_PUNCTUATION = re.compile(
    r"""[;!?"()\[\]{}_`“”„‘«»¿¡。、「」『』《》।؟،]|(?<!\d)\*|\*(?!\d)"""
    r"|[,:/](?!\d)|(?<!\d)[,:/]|\.(?!\d)|[-‐–—](?!\.?\d)|(?<=\w)[-‐–—]"
)
_INTERVAL = re.compile(r"[(\[][^,()\[\]]*\d[^,()\[\]]*,[^,()\[\]]+[)\]]\.?")
_WORD = re.compile(r"[^\W_]")
_ARTICLES = ("the", "a", "an")
_LONGEST_ANSWER_WORDS = 30
_LONGEST_CACHED = 200


def normalise(text: str) -> str:
    """The form in which texts are compared. An interval, or all punctuation, keeps its marks."""
    return _cached(text) if len(text) <= _LONGEST_CACHED else _normalise(text)


def _normalise(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold().replace("−", "-")
    if text.isalnum():
        return text
    if not _WORD.search(text) or _INTERVAL.fullmatch(text):
        return "".join(text.split()).removesuffix(".") or text
    words = _PUNCTUATION.sub(" ", _JOINING.sub("", _THOUSANDS.sub("", text))).split()
    if len(words) > 1 and words[0] in _ARTICLES and len(words[1]) > 1:
        del words[0]
    return " ".join(words)


_cached = lru_cache(maxsize=16_384)(_normalise)


class TextTerms(Terms):
    """A harness's answer of several lines or over 30 words is the reply, not an answer in it."""

    def answer(self, saved: Any, choices: Choices) -> Any:
        saved = sole(saved)
        if not isinstance(saved, str | int | float):
            return None
        text = plain(saved).strip()
        words = text.split(maxsplit=_LONGEST_ANSWER_WORDS)
        return text if 0 < len(words) <= _LONGEST_ANSWER_WORDS and "\n" not in text else None

    def accepted(self, reference: Any, choices: Choices) -> Accepted:
        if isinstance(reference, bool):
            return TRUTH_WORDS[reference]
        return tuple(plain(value) for value in alternatives(reference))

    def same(self, ours: Any, theirs: Any) -> bool:
        return bool(ours == theirs) or normalise(ours) == normalise(theirs)
