from datetime import timedelta

import pytest

from retally.audits.accounts import throttle
from retally.store import attempts, columns, invitations, users


@pytest.fixture
def days_pass(monkeypatch):
    def move_clock(days):
        for module in (attempts, invitations, throttle, users):
            monkeypatch.setattr(module, "now", lambda: columns.now() + timedelta(days))

    return move_clock
