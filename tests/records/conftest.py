from contextlib import contextmanager

import pytest

from retally.audits.workspace import Location, Workspace
from tests.records.cases import export_of, storied
from tests.support.app import App


@contextmanager
def _running(request, tmp_path_factory, kind):
    server = request.getfixturevalue("postgres") if kind == "postgres" else None
    url = server and server.new_database()
    with Workspace(Location(tmp_path_factory.mktemp(kind), url)) as opened, App(opened) as app:
        yield app
    if server:
        server.drop(url)


@pytest.fixture(scope="module")
def on_sqlite(request, tmp_path_factory):
    with _running(request, tmp_path_factory, "sqlite") as app:
        yield app


@pytest.fixture(scope="module")
def on_postgres(request, tmp_path_factory):
    with _running(request, tmp_path_factory, "postgres") as app:
        yield app


@pytest.fixture(params=["sqlite", "postgres"])
def shared(request):
    """An application that a module's tests share. Each makes audits of its own."""
    return request.getfixturevalue(f"on_{request.param}")


@pytest.fixture(scope="module")
def export(on_sqlite):
    return export_of(on_sqlite, storied(on_sqlite))
