"""Embeddings that were worked out before, by model and the hash of the text."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Column, LargeBinary, Table, select

from retally.store.columns import Verbatim, metadata, required
from retally.store.database import Database, upsert

vectors = Table(
    "vectors",
    metadata,
    Column("model", Verbatim, primary_key=True),
    Column("key", LargeBinary, primary_key=True),
    required("vector", LargeBinary),
)

_KEYS_AT_ONCE = 5000


class StoredVectors:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, model: str, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        found: dict[bytes, bytes] = {}
        query = select(vectors.c.key, vectors.c.vector).where(vectors.c.model == model)
        with self._database.read() as connection:
            for start in range(0, len(keys), _KEYS_AT_ONCE):
                some = vectors.c.key.in_(keys[start : start + _KEYS_AT_ONCE])
                found.update((key, vector) for key, vector in connection.execute(query.where(some)))
        return found

    def put(self, model: str, new: Mapping[bytes, bytes]) -> None:
        # Sorted, so that two workers with the same texts cannot deadlock.
        rows = [{"model": model, "key": key, "vector": new[key]} for key in sorted(new)]
        if rows:
            with self._database.write() as connection:
                connection.execute(upsert(connection, vectors).on_conflict_do_nothing(), rows)
