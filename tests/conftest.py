import pytest
from hypothesis import HealthCheck, settings

from tests.support.fuzzing import SCALE
from tests.support.needs import corpus_folder

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100 * SCALE,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# The fixtures import what they need themselves, so that a test of the reader loads no server.


@pytest.fixture(scope="session")
def corpus():
    return corpus_folder()


@pytest.fixture(scope="session")
def postgres():
    from tests.support.postgres import Postgres

    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    """The address of an empty database of each kind. None stands for SQLite in the data folder."""
    if request.param == "sqlite":
        yield None
        return
    server = request.getfixturevalue("postgres")
    url = server.new_database()
    yield url
    server.drop(url)


@pytest.fixture
def workspace(tmp_path, database):
    from retally.audits.workspace import Location, Workspace

    with Workspace(Location(tmp_path / "data", database)) as opened:
        yield opened


@pytest.fixture
def app(workspace):
    from tests.support.app import App

    with App(workspace) as running:
        yield running


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A server process on SQLite that the tests of one module share."""
    from tests.support.server import Server

    with Server(tmp_path_factory.mktemp("data")) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    from tests.support.browser import chromium

    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, server):
    from tests.support.browser import visit

    with visit(browser, server) as opened:
        yield opened
