"""Which tables an export holds, and the form of their rows.

Every later release must open what this one writes. A new table, or a new column that is nullable
or has a default, needs no more than its place here. Any other change raises `archive.VERSION`.
"""

from datetime import datetime
from functools import cache
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, Table

from retally.store import audits, counts, jobs, ledger, outputs, reruns, review, runs, tallies
from retally.store.columns import Moment
from retally.store.snapshots import holds_bytes

BULK = (
    runs.runs,
    outputs.outputs,
    outputs.images,
    tallies.tallies,
    tallies.chunks,
    tallies.readings,
)
"""Out of sight until their runs are published, and so stored in many small transactions."""
RECORD = (
    audits.uploads,
    jobs.jobs,
    ledger.ledger,
    counts.counts,
    review.acts,
    review.listed_outputs,
    reruns.reruns,
    reruns.replies,
)
"""Stored in the transaction that publishes the runs."""
TABLES = (*BULK, *RECORD)
"""Each comes after those that it refers to."""
BY_NAME = {str(table.name): table for table in TABLES}

LEFT_OUT = {
    "attempts": "sign-ins belong to the server",
    "audits": "its name is in the manifest",
    "credentials": "secrets",
    "drafts": "one person's unregistered rules",
    "endpoints": "belongs to the server",
    "handshakes": "secrets",
    "heartbeats": "belongs to the server",
    "identities": "people appear by name only",
    "invitations": "an export gives nobody access",
    "memberships": "an export gives nobody access",
    "search_progress": "the index is built again",
    "user_names": "people appear by name only",
    "users": "people appear by name only",
    "vectors": "belongs to the server",
}

POSITIONED = {
    outputs.outputs: ("run_id", runs.runs),
    tallies.readings: ("tally_id", tallies.tallies),
}
"""Their `id` packs an owner's id and a position, which the file gives apart."""

_SET_ON_OPENING = {("outputs", "item"), ("jobs", "key")}

_Small = Annotated[int, Meta(ge=-(2**31), le=2**31 - 1)]
_Large = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
_Name = Annotated[str, Meta(pattern=r"^[^\x00]*$", max_length=1000)]


class Encoded(Struct, forbid_unknown_fields=True, gc=False):
    """Bytes that are not UTF-8. Those that are stand in the file as a string."""

    base64: bytes


def to_file(data: bytes) -> str | Encoded:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return Encoded(data)


def from_file(value: str | Encoded) -> bytes:
    return value.encode() if isinstance(value, str) else value.base64


def target_of(column: Column[Any]) -> str | None:
    """The name of the table that it refers to."""
    return next((key.target_fullname.partition(".")[0] for key in column.foreign_keys), None)


@cache
def columns_of(table: Table) -> list[Column[Any]]:
    """Those in the file. A reference to the audit, a person or an endpoint never is."""
    return [
        column
        for column in table.columns
        if (table.name, column.name) not in _SET_ON_OPENING
        and (table not in POSITIONED or column.name != "id")
        and (target_of(column) is None or target_of(column) in BY_NAME)
    ]


@cache
def references_of(table: Table) -> dict[str, Table]:
    """The fields of a row that hold the id of another row in the file."""
    if table in POSITIONED:
        return dict([POSITIONED[table]])
    targets = {str(column.name): target_of(column) for column in columns_of(table)}
    return {name: BY_NAME[target] for name, target in targets.items() if target}


def is_numbered(table: Table) -> bool:
    return "id" in table.columns and table not in POSITIONED


@cache
def shape_of(table: Table) -> type[Struct]:
    """What a row of the file must look like, for both databases to take it."""
    fields: list[Any] = []
    if table in POSITIONED:
        fields += [(POSITIONED[table][0], _Large), ("position", _Small)]
    for column in columns_of(table):
        name, kind, default = str(column.name), _kind_of(column), column.default
        if column.nullable:
            fields.append((name, kind | None, None))
        elif default is not None and default.is_scalar:
            fields.append((name, kind, default.arg))  # type: ignore[attr-defined]
        else:
            fields.append((name, kind))
    return msgspec.defstruct(str(table.name), fields, kw_only=True, forbid_unknown_fields=True)


def _kind_of(column: Column[Any]) -> Any:
    if holds_bytes(column):
        return str | Encoded
    kinds = (
        (BigInteger, _Large),
        (Integer, _Small),
        (Boolean, bool),
        (Double, float),
        (Moment, Annotated[datetime, Meta(tz=True)]),
    )
    return next((kind for stored, kind in kinds if isinstance(column.type, stored)), _Name)
