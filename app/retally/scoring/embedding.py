"""Texts to unit vectors, each distinct text computed once."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, Protocol

from retally.outputs import to_bytes

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Vectors = NDArray[np.floating[Any]]

_STORED_AS = "<f4"
# A job that is cancelled or killed keeps what it has computed, in steps of this many texts.
_TEXTS_PER_SAVE = 2_048


class VectorCache(Protocol):
    """Vectors by model and key. A key is 16 bytes; `put` may be given one that it already has."""

    def get(self, model: str, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """The vectors of those keys that are known."""

    def put(self, model: str, vectors: dict[bytes, bytes]) -> None: ...


class MemoryCache:
    def __init__(self) -> None:
        self._vectors: dict[str, dict[bytes, bytes]] = {}

    def get(self, model: str, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        known = self._vectors.get(model, {})
        return {key: known[key] for key in keys if key in known}

    def put(self, model: str, vectors: dict[bytes, bytes]) -> None:
        self._vectors.setdefault(model, {}).update(vectors)


class Embedder:
    """May be shared between threads. A model is loaded only when the cache lacks a text."""

    def __init__(self, cache: VectorCache) -> None:
        self._cache = cache
        self._computing = threading.Lock()

    def embed(self, model: str, texts: Sequence[str]) -> NDArray[np.float32]:
        """One row of length 1 for each text. Raises UnavailableError if the model will not load."""
        import numpy as np

        from retally.scoring.encoders import cache_name

        if not texts:
            return np.empty((0, 0), np.float32)
        name = cache_name(model)
        keys = [blake2b(to_bytes(text), digest_size=16).digest() for text in texts]
        distinct = dict(zip(keys, texts, strict=True))
        known = dict(self._cache.get(name, list(distinct)))
        if len(known) < len(distinct):
            with self._computing:
                # Another thread may have computed some while this one waited.
                known |= self._cache.get(name, [key for key in distinct if key not in known])
                known |= self._compute(
                    model, name, {k: distinct[k] for k in distinct.keys() - known}
                )
        joined = bytearray().join(known[key] for key in keys)
        return (
            np.frombuffer(joined, _STORED_AS).astype(np.float32, copy=False).reshape(len(keys), -1)
        )

    def _compute(self, model: str, name: str, texts: dict[bytes, str]) -> dict[bytes, bytes]:
        from retally.scoring.encoders import encoder

        computed: dict[bytes, bytes] = {}
        keys = sorted(texts, key=lambda key: (len(texts[key]), key))
        for start in range(0, len(keys), _TEXTS_PER_SAVE):
            step = keys[start : start + _TEXTS_PER_SAVE]
            # Tokenizers refuse lone surrogates.
            clean = [to_bytes(texts[key]).decode(errors="replace") for key in step]
            rows = encoder(model)(clean).astype(_STORED_AS)
            vectors = {key: row.tobytes() for key, row in zip(step, rows, strict=True)}
            self._cache.put(name, vectors)
            computed |= vectors
        return computed
