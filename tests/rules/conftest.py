import pytest

from tests.support.studies import triage


@pytest.fixture
def audit(app):
    return app.imported(*triage())
