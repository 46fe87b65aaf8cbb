"""Keys for the two big tables: the owner's id in the high bits, the position in the low ones.

Rows of one run thus lie together and in order, with no index to keep and no ids to hand out.
"""

from sqlalchemy import ColumnElement, Connection, Table, delete, select

_BITS = 28
MAX_POSITIONS = 1 << _BITS
_DELETE_AT_ONCE = 5000


def key_of(owner_id: int, position: int) -> int:
    return owner_id << _BITS | position


def split(key: int) -> tuple[int, int]:
    return divmod(key, MAX_POSITIONS)


def within(
    key: ColumnElement[int], owner_id: int, start: int = 0, stop: int = MAX_POSITIONS
) -> ColumnElement[bool]:
    return key.between(key_of(owner_id, start), key_of(owner_id, stop - 1))


def remove_some(connection: Connection, table: Table, owner_id: int) -> bool:
    """Delete a batch of an owner's rows, so that no writer waits long. True if more may be left."""
    batch = select(table.c.id).where(within(table.c.id, owner_id)).limit(_DELETE_AT_ONCE)
    deleted = connection.execute(delete(table).where(table.c.id.in_(batch))).rowcount
    return deleted == _DELETE_AT_ONCE
