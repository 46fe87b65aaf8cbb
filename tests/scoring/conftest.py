import pytest

from retally.contracts import DEFAULT_EMBEDDING_MODEL
from retally.errors import UnavailableError
from retally.scoring import Embedder, MemoryCache
from retally.scoring.encoders import encoder
from tests.support.needs import missing


@pytest.fixture(scope="session")
def embedder():
    try:
        encoder(DEFAULT_EMBEDDING_MODEL)
    except UnavailableError as error:
        missing(str(error))
    return Embedder(MemoryCache())
