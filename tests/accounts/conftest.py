from datetime import timedelta

import pytest
from argon2 import PasswordHasher

from retally.audits.accounts import passwords, throttle
from retally.store import attempts, columns, invitations, users


@pytest.fixture(autouse=True)
def lighter_hashes(monkeypatch):
    """Still Argon2, at a tenth of the cost. Tests with a server process pay in full."""
    monkeypatch.setattr(passwords, "_hasher", PasswordHasher(time_cost=1, memory_cost=16384))


@pytest.fixture
def days_pass(monkeypatch):
    def move_clock(days):
        for module in (attempts, invitations, throttle, users):
            monkeypatch.setattr(module, "now", lambda: columns.now() + timedelta(days))

    return move_clock
