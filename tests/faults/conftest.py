import socket
from typing import NamedTuple

import pytest

from tests.faults.ordeal import STUDY, outcome
from tests.faults.stoppable import Stoppable


class Undisturbed(NamedTuple):
    outcome: dict
    writes: dict
    """How many each phase made."""


@pytest.fixture(scope="session")
def undisturbed_runs():
    return {}


@pytest.fixture
def undisturbed(undisturbed_runs, database, request, tmp_path):
    """What the study gives on this kind of database when nothing goes wrong."""
    kind = "postgres" if database else "sqlite"
    if kind not in undisturbed_runs:
        url = database and request.getfixturevalue("postgres").new_database()
        with Stoppable(tmp_path / "undisturbed", url) as server:
            server.start()
            expected = outcome(server, server.upload(STUDY))
            assert (expected["matrix"]["outputs"], sum(expected["hits"])) == (210, 200)
            undisturbed_runs[kind] = Undisturbed(expected, server.writes)
    return undisturbed_runs[kind]


@pytest.fixture
def victim(tmp_path, database):
    """A server that has not been started yet."""
    with Stoppable(tmp_path / "data", database) as server:
        yield server


@pytest.fixture
def offline(monkeypatch):
    """Made-up input must lead to no connection. Postgres's driver does not come through here."""
    attempts = []

    def refuse(*address, **_):
        attempts.append(address)
        raise ConnectionRefusedError

    for name in ("connect", "connect_ex"):
        monkeypatch.setattr(socket.socket, name, refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    yield
    assert not attempts
