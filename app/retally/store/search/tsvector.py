"""An audit's index on Postgres: tsvectors under a GIN index, and bitmaps of the common words.

GIN visits the table's row for every hit, which takes seconds for a word that most of a million
outputs hold. So a word that is common in its batch is listed in a bitmap, and stands in the
tsvector under a marked spelling that only phrases ask for.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

LONGEST_PHRASE = 32
# A tsvector keeps only so many positions of a word, so a long text is cut into windows, which
# overlap by enough for any phrase to lie whole in one.
_WINDOW = 255
_PLACES = [f":{place} " for place in range(1, _WINDOW + 1)]
_COMMON_SHARE = 1 / 50
_COMMON_AT_LEAST = 8
_MARK = " "
"""No word holds a space."""


class TsvectorIndex:
    def __init__(self, connection: Connection, table: str) -> None:
        self._run = connection.exec_driver_sql
        self._table = table

    def create(self) -> None:
        table = self._table
        if self._run("SELECT to_regclass(%s)", (table,)).scalar() is None:
            self._run(
                f"CREATE TABLE {table} (id bigint NOT NULL, words tsvector NOT NULL);"
                f"CREATE INDEX ON {table} (id);"
                f"CREATE INDEX ON {table} USING gin (words);"
                f'CREATE TABLE {table}_common (word text COLLATE "C", id bigint,'
                " bits bytea NOT NULL, PRIMARY KEY (word, id))"
            )

    def drop(self) -> None:
        self._run(f"DROP TABLE IF EXISTS {self._table}, {self._table}_common")

    def add(self, first_key: int, texts: Sequence[str]) -> None:
        """Each text is an output's words, joined by spaces. No word holds ' or a backslash."""
        holders = defaultdict(list)
        for offset, text in enumerate(texts):
            for word in set(text.split()):
                holders[word].append(offset)
        enough = max(_COMMON_AT_LEAST, _COMMON_SHARE * len(texts))
        common = {word: _bitmap(held) for word, held in holders.items() if len(held) >= enough}
        spelled = {word: f"'{word}{_MARK * (word in common)}'" for word in holders}
        keys, vectors = [], []
        for key, text in enumerate(texts, first_key):
            for window in _windows([spelled[word] for word in text.split()]):
                keys.append(key)
                vectors.append("".join(chain.from_iterable(zip(window, _PLACES, strict=False))))
        self._run(
            f"INSERT INTO {self._table} SELECT unnest(%b::bigint[]), unnest(%b::text[])::tsvector",
            (keys, vectors),
        )
        if common:
            self._run(
                f"INSERT INTO {self._table}_common "
                "SELECT unnest(%b::text[]), %b, unnest(%b::bytea[])",
                (list(common), first_key, list(common.values())),
            )

    def matching(self, phrases: Sequence[Sequence[str]], low: int, high: int) -> NDArray[np.int64]:
        found = (self._holding(phrase, low, high) for phrase in phrases)
        return reduce(lambda a, b: np.intersect1d(a, b, assume_unique=True), found)

    def _holding(self, phrase: Sequence[str], low: int, high: int) -> NDArray[np.int64]:
        found = []
        if len(phrase) > 1:
            wanted = " <-> ".join(f"('{word}' | '{word}{_MARK}')" for word in phrase)
        else:
            wanted = f"'{phrase[0]}'"
            bitmaps = self._run(
                f"SELECT id, bits FROM {self._table}_common "
                "WHERE word = %s AND id BETWEEN %s AND %s",
                (phrase[0], low, high),
            )
            for first_key, bits in bitmaps:
                held = np.unpackbits(np.frombuffer(bits, np.uint8))
                found.append(np.flatnonzero(held) + first_key)
        packed = self._run(
            f"SELECT string_agg(int8send(id), '') FROM {self._table} "
            "WHERE words @@ %s::tsquery AND id BETWEEN %s AND %s",
            (wanted, low, high),
        ).scalar()
        found.append(np.frombuffer(packed or b"", ">i8"))
        keys = np.sort(np.concatenate(found, dtype=np.int64), kind="stable")
        return keys[np.diff(keys, prepend=-1) > 0]


def _windows(words: list[str]) -> Iterator[list[str]]:
    overlap = LONGEST_PHRASE - 1
    for start in range(0, max(len(words) - overlap, 1), _WINDOW - overlap):
        yield words[start : start + _WINDOW]


def _bitmap(offsets: list[int]) -> bytes:
    held = np.zeros(offsets[-1] + 1, np.bool_)
    held[offsets] = True
    return np.packbits(held).tobytes()
