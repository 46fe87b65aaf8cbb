"""The schema's catalogue, and column types that keep any text whole on both databases."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    DateTime,
    Dialect,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    TypeDecorator,
)
from sqlalchemy.schema import SchemaItem

from retally import codec
from retally.outputs import to_bytes, to_text

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "pk": "pk_%(table_name)s",
    }
)

# SQLite clusters a table by its key only if that is spelled INTEGER, which has 64 bits there.
Id = BigInteger().with_variant(Integer, "sqlite")


class Verbatim(TypeDecorator[str]):
    """Users' text. Stored as bytes, since Postgres text holds neither NUL nor a lone surrogate."""

    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> bytes | None:
        return None if value is None else to_bytes(value)

    def process_result_value(self, value: bytes | None, dialect: Dialect) -> str | None:
        return None if value is None else to_text(value)


class Json(TypeDecorator[Any]):
    """A value of the given shape, as JSON."""

    impl = LargeBinary
    cache_ok = True

    def __init__(self, shape: Any = Any) -> None:
        super().__init__()
        self.shape = shape

    def process_bind_param(self, value: Any, dialect: Dialect) -> bytes | None:
        return None if value is None else codec.encode(value)

    def process_result_value(self, value: bytes | None, dialect: Dialect) -> Any:
        return None if value is None else codec.decode(value, self.shape)


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite keeps no zone, so none is stored on either database."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def now() -> datetime:
    return datetime.now(UTC)


def numbered_table(name: str, *items: SchemaItem) -> Table:
    """A table whose ids are never used twice, so that links and caches cannot go astray."""
    key = Column("id", Id, primary_key=True)
    return Table(name, metadata, key, *items, sqlite_autoincrement=True)


def parent(name: str, table: str, **options: Any) -> Column[int]:
    """A reference to the row that this one is deleted with."""
    return Column(
        name, Id, ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=False, **options
    )


def required(name: str, kind: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def created_at() -> Column[datetime]:
    return required("created_at", Moment, default=now)
