"""The two ways to run an embedding model: ONNX Runtime for the default, and sentence-transformers.

A model's name comes from an uploaded spec. So no code of a model's own is run, and weights are
read from safetensors or ONNX only, never from a pickle.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from retally.contracts import DEFAULT_EMBEDDING_MODEL
from retally.errors import UnavailableError

# Both libraries read these as they are imported, and report to their makers otherwise.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

Encoder = Callable[[Sequence[str]], NDArray[np.float32]]

ONNX_EXPORT = "Xenova/all-MiniLM-L6-v2"
ONNX_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_MAX_TOKENS = 256
# Far more than the tokens that are kept. Tokenizing comes before cutting, and costs by length.
_MAX_CHARACTERS = 100 * _MAX_TOKENS
# Small batches stay in the processor's cache.
_TOKENS_PER_BATCH = 512
_MAX_THREADS = 8
_SAFE_FILES = ["*.json", "*.txt", "*.model", "*.safetensors"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*"]

_loaded: dict[str, Encoder] = {}
_loading = threading.Lock()


def cache_name(model: str) -> str:
    """What a model's vectors are kept under. A folder's name changes with its weights."""
    if model == DEFAULT_EMBEDDING_MODEL.partition("/")[2]:
        return DEFAULT_EMBEDDING_MODEL
    if model != DEFAULT_EMBEDDING_MODEL and (folder := _folder(model)):
        changed = max((file.stat().st_mtime_ns for file in folder.glob("*.safetensors")), default=0)
        return f"{folder}@{changed}"
    return model


def encoder(model: str) -> Encoder:
    """The model, loaded once in a process."""
    name = cache_name(model)
    with _loading:
        if name not in _loaded:
            _loaded[name] = _load(name if name == DEFAULT_EMBEDDING_MODEL else model)
        return _loaded[name]


def _load(model: str) -> Encoder:
    try:
        return OnnxEncoder() if model == DEFAULT_EMBEDDING_MODEL else load_transformer(model)
    except UnavailableError:
        raise
    # The hub, the runtimes and a broken model's files raise errors with no common base.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise UnavailableError(
            f"The embedding model {model!r} could not be loaded ({cause}). Its first use "
            "downloads it from Hugging Face: check the name and the connection, or copy the "
            "model into this machine's Hugging Face cache. Then count again."
        ) from error


class OnnxEncoder:
    """The default model without torch: mean pooling over the tokens, then length 1."""

    def __init__(self) -> None:
        import onnxruntime
        from huggingface_hub import hf_hub_download
        from tokenizers import Tokenizer

        # With a pinned revision, a file that is in the cache costs no request.
        vocabulary, weights = (
            hf_hub_download(ONNX_EXPORT, file, revision=ONNX_REVISION)
            for file in ("tokenizer.json", "onnx/model.onnx")
        )
        self._tokenizer = Tokenizer.from_file(vocabulary)
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._tokenizer.no_padding()
        options = onnxruntime.SessionOptions()
        # A batch on each core is faster than all cores on one batch, most of all on a busy machine.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        cut = [text[:_MAX_CHARACTERS] for text in texts]
        tokens = [encoding.ids for encoding in self._tokenizer.encode_batch_fast(cut)]
        batches = list(_batches(tokens))
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
            parts = list(pool.map(lambda batch: self._run([tokens[i] for i in batch]), batches))
        vectors: NDArray[np.float32] = np.concatenate(parts)[np.concatenate(batches).argsort()]
        return vectors

    def _run(self, tokens: list[list[int]]) -> Any:
        ids = np.array(tokens, np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        pooled = self._session.run(None, inputs)[0].mean(axis=1)
        return pooled / np.linalg.norm(pooled, axis=1, keepdims=True)


def _batches(tokens: list[list[int]]) -> Iterator[list[int]]:
    """Positions of texts of one length, so that nothing is padded."""
    by_length: dict[int, list[int]] = {}
    for position, ids in enumerate(tokens):
        by_length.setdefault(len(ids), []).append(position)
    for length, positions in sorted(by_length.items(), reverse=True):
        size = _TOKENS_PER_BATCH // length
        for start in range(0, len(positions), size):
            yield positions[start : start + size]


def load_transformer(model: str) -> Encoder:
    """Any sentence-transformers model, from Hugging Face or a folder, on a GPU if there is one."""
    if find_spec("sentence_transformers") is None:
        raise UnavailableError(
            f"The embedding model {model!r} needs sentence-transformers. Run "
            "`pip install 'retally[sentence-transformers]'`, or use the default model, "
            f"{DEFAULT_EMBEDDING_MODEL}. Then count again."
        )
    folder = _folder(model) or _download(model)
    _refuse_pickles(folder, model)
    from sentence_transformers import SentenceTransformer

    transformer = SentenceTransformer(
        str(folder),
        trust_remote_code=False,
        local_files_only=True,
        model_kwargs={"use_safetensors": True},
    )
    # Its tokenizer cannot be used by two threads at once.
    in_use = threading.Lock()

    def encode(texts: Sequence[str]) -> NDArray[np.float32]:
        with in_use:
            rows = transformer.encode(
                list(texts), normalize_embeddings=True, show_progress_bar=False
            )
        return np.asarray(rows, np.float32)

    return encode


def _folder(model: str) -> Path | None:
    path = os.path.expanduser(model)  # noqa: PTH111 (Path raises on names that cannot be paths)
    return Path(path).resolve() if os.path.isdir(path) else None  # noqa: PTH112


def _download(model: str) -> Path:
    from huggingface_hub import snapshot_download

    repository = model if "/" in model else f"sentence-transformers/{model}"
    return Path(
        snapshot_download(repository, allow_patterns=_SAFE_FILES, ignore_patterns=_OTHER_RUNTIMES)
    )


def _refuse_pickles(folder: Path, model: str) -> None:
    """Each of a model's modules falls back on a pickle where it finds no safetensors."""
    if not any((folder / name).is_file() for name in ("modules.json", "config.json")):
        raise FileNotFoundError("it has neither modules.json nor config.json")
    pickled = [file.parent for file in folder.rglob("pytorch_model*.bin")]
    if not any(folder.rglob("*.safetensors")) or not all(
        any(place.glob("*.safetensors")) for place in pickled
    ):
        raise UnavailableError(
            f"The embedding model {model!r} has no weights in safetensors form. Other forms can "
            "run code as they load, so they are refused. Choose another model, or save this one "
            "again with a current sentence-transformers. Then count again."
        )
