"""Brings a database up to this release's schema."""

from sqlalchemy import Connection, inspect, text
from sqlalchemy.exc import DBAPIError

from retally.bundled import ROOT
from retally.errors import ConflictError, UnavailableError
from retally.store.database import Database

MIGRATIONS = ROOT / "migrations"
_MIGRATION_LOCK = 0x7265_7461_6C6C_79


def migrate(database: Database) -> None:
    """Apply the missing migrations in one transaction. Alembic is loaded only if there are any."""
    revisions = sorted(path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/*.py"))
    try:
        with database.read() as connection:
            found = _revision(connection)
    except DBAPIError as error:
        raise UnavailableError(
            f"Cannot open the database {database.url}: {str(error.orig).strip().splitlines()[0]}. "
            "Check its address, and that it is running."
        ) from error
    if found == revisions[-1]:
        return
    if found is not None and found not in revisions:
        raise ConflictError(
            f"The database {database.url} was written by a newer Retally (schema {found}; this one "
            f"knows up to {revisions[-1]}). Upgrade Retally. Nothing was changed."
        )

    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with database.write() as connection:
        if not database.is_sqlite:
            # Several processes may start at once.
            connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _MIGRATION_LOCK})
        config.attributes["connection"] = connection
        command.upgrade(config, "head")


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision
