import pytest
from hypothesis import HealthCheck, settings

from tests.support.needs import corpus_folder

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=5000)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def corpus():
    return corpus_folder()
