import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest

from retally.contracts import DEFAULT_EMBEDDING_MODEL as MODEL
from retally.errors import UnavailableError
from retally.scoring import Embedder, MemoryCache, encoders
from tests.support.needs import missing

TEXTS = [
    "The bridge may not open on time.",
    "Costs could rise.",
    "Rain could fall.",
    "Überschwemmung am Fluss, 洪水, 🙂 and a NUL \x00 byte",
    " ".join(f"Clause {number} covers late delivery." for number in range(90)),
    "",
]


class CountingCache(MemoryCache):
    def __init__(self):
        super().__init__()
        self.written = []

    def put(self, model, vectors):
        self.written.extend(vectors)
        super().put(model, vectors)


@pytest.fixture(scope="module")
def model_folder():
    if find_spec("sentence_transformers") is None:
        missing("the sentence-transformers extra is not installed")
    try:
        return encoders._download(MODEL)
    except OSError as error:
        return missing(f"the model could not be downloaded: {error}")


def in_new_process(code, **environment):
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_onnx_runtime_gives_the_vectors_of_sentence_transformers(embedder, model_folder):
    ours = embedder.embed(MODEL, TEXTS)
    theirs = embedder.embed(str(model_folder), TEXTS)
    assert ours.dtype == theirs.dtype == np.float32
    assert not isinstance(encoders.encoder(str(model_folder)), encoders.OnnxEncoder)
    np.testing.assert_allclose(ours, theirs, atol=2e-6)
    np.testing.assert_allclose(np.linalg.norm(ours, axis=1), 1, atol=1e-5)


@pytest.mark.usefixtures("embedder")
def test_each_distinct_text_is_embedded_once_even_by_several_threads():
    cache = CountingCache()
    shared = Embedder(cache)
    texts = ["one", "two", "one", "a lone \ud800 surrogate"]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: shared.embed(MODEL, texts), range(4)))
    assert len(cache.written) == 3
    assert all((vectors == results[0]).all() for vectors in results)
    assert (results[0][0] == results[0][2]).all()


def test_no_model_is_loaded_when_every_text_is_cached(embedder, monkeypatch):
    first = embedder.embed(MODEL, TEXTS)
    monkeypatch.delattr(encoders, "encoder")
    assert (embedder.embed(MODEL, TEXTS[::-1]) == first[::-1]).all()


@pytest.mark.usefixtures("embedder")
def test_telemetry_is_off_before_its_libraries_load_and_the_default_needs_no_torch():
    printed = in_new_process(
        f"""
import json, os, sys
seen = {{}}
def watch(event, details):
    if event == "import" and details[0] == "onnxruntime":
        seen.setdefault("onnxruntime off", os.environ["ORT_DISABLE_TELEMETRY"])
sys.addaudithook(watch)
from retally.scoring import Embedder, MemoryCache
seen["heavy at import"] = sorted({{"numpy", "sympy", "onnxruntime"}} & set(sys.modules))
Embedder(MemoryCache()).embed({MODEL!r}, ["text"])
from huggingface_hub import constants
seen["hub off"] = constants.HF_HUB_DISABLE_TELEMETRY
seen["torch"] = "torch" in sys.modules
print(json.dumps(seen))
""",
        ORT_DISABLE_TELEMETRY="0",
        HF_HUB_DISABLE_TELEMETRY="0",
    )
    assert json.loads(printed) == {
        "heavy at import": [],
        "onnxruntime off": "1",
        "hub off": True,
        "torch": False,
    }


def test_without_the_model_or_a_connection_the_error_says_what_to_do(tmp_path):
    printed = in_new_process(
        f"""
from retally.errors import UnavailableError
from retally.scoring import Embedder, MemoryCache
try:
    Embedder(MemoryCache()).embed({MODEL!r}, ["text"])
except UnavailableError as error:
    print(error)
""",
        HF_HUB_OFFLINE="1",
        HF_HUB_CACHE=str(tmp_path),
    )
    assert "check the name and the connection" in printed


def test_another_model_without_the_extra_names_the_command(monkeypatch):
    monkeypatch.setattr(encoders, "find_spec", lambda name: None)
    with pytest.raises(UnavailableError, match=r"pip install 'retally\[sentence-transformers\]'"):
        Embedder(MemoryCache()).embed("someone/some-model", ["text"])


@pytest.mark.usefixtures("model_folder")
@pytest.mark.parametrize("name", ["", "a/b/c", "nul\x00", "x" * 5000], ids=range(4))
def test_a_name_that_cannot_be_a_model_is_an_error_for_users(name):
    with pytest.raises(UnavailableError, match="could not be loaded"):
        Embedder(MemoryCache()).embed(name, ["text"])


@pytest.fixture
def own_copy(model_folder, tmp_path):
    return shutil.copytree(model_folder, tmp_path / "model")


@pytest.mark.parametrize("place", [".", "2_Dense", "router/query/2_Dense"])
def test_pickled_weights_are_refused(own_copy, place):
    (own_copy / place).mkdir(parents=True, exist_ok=True)
    (own_copy / place / "model.safetensors").unlink(missing_ok=True)
    (own_copy / place / "pytorch_model.bin").write_bytes(b"not opened")
    with pytest.raises(UnavailableError, match="safetensors"):
        Embedder(MemoryCache()).embed(str(own_copy), ["text"])


def test_a_models_own_code_is_not_run(own_copy, tmp_path):
    marker = tmp_path / "ran"
    (own_copy / "custom.py").write_text(f"open({str(marker)!r}, 'w').close()\nclass Module: ...\n")
    modules = [{"idx": 0, "name": "0", "path": "", "type": "custom.Module"}]
    (own_copy / "modules.json").write_text(json.dumps(modules))
    with pytest.raises(UnavailableError):
        Embedder(MemoryCache()).embed(str(own_copy), ["text"])
    assert not marker.exists()
