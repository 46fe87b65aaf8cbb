import pytest

from retally.audits.reruns import calling
from tests.reruns.scripted import Scripted


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setattr(calling, "FIRST_WAIT_SECONDS", 0.001)
    with Scripted() as server:
        yield server


@pytest.fixture
def database(request):
    """SQLite, unless a test asks for Postgres with an indirect parameter."""
    if getattr(request, "param", "sqlite") == "sqlite":
        return None
    return request.getfixturevalue("postgres").new_database()
