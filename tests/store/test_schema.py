import importlib
import pkgutil

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text
from sqlalchemy.exc import IntegrityError

from retally import store
from retally.audits.workspace import Location, Workspace
from retally.errors import ConflictError, InputError, UnavailableError
from retally.store.columns import metadata
from tests.support.postgres import free_port
from tests.support.studies import jsonl, quiz_rows


def test_migrations_give_the_tables_that_the_code_describes(workspace):
    for module in pkgutil.walk_packages(store.__path__, "retally.store."):
        importlib.import_module(module.name)

    def described(name, kind, _):
        return kind != "table" or name in metadata.tables

    with workspace.db.read() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": described})
        assert compare_metadata(context, metadata) == []


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE outputs SET text = record",
        "UPDATE readings SET score = 1",
        "UPDATE counts SET body = outline",
        "UPDATE uploads SET size = 0",
        "UPDATE ledger SET sha256 = ''",
        "DELETE FROM ledger",
    ],
)
def test_the_database_itself_refuses_to_rewrite_the_record(app, statement):
    app.imported(jsonl(quiz_rows()))
    with pytest.raises(IntegrityError), app.workspace.db.write() as connection:
        connection.execute(text(statement))


def test_an_older_program_refuses_a_newer_database(workspace):
    with workspace.db.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(ConflictError, match="newer Retally"):
        Workspace(workspace.location)


@pytest.mark.parametrize("address", ["mysql://x/y", "nonsense", "sqlite://"])
def test_an_unusable_database_address_gets_the_right_forms(tmp_path, address):
    with pytest.raises(InputError, match="postgresql://USER"):
        Workspace(Location(tmp_path, address))


def test_a_database_that_is_down_is_named_without_its_password(tmp_path):
    with pytest.raises(UnavailableError, match="Cannot open the database") as raised:
        Workspace(Location(tmp_path, f"postgresql://me:hunter2@127.0.0.1:{free_port()}/db"))
    assert "hunter2" not in str(raised.value)
