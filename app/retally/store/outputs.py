"""Raw outputs, byte for byte, and their pictures. The database refuses to update an output."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from msgspec.structs import replace
from sqlalchemy import BigInteger, Column, Connection, LargeBinary, Table, Text, func, select

from retally import codec
from retally.outputs import Image, Output, Run, fingerprint, to_bytes, to_text
from retally.store.columns import Id, metadata, parent, required
from retally.store.database import insert_rows, upsert
from retally.store.positions import key_of, split, within

outputs = Table(
    "outputs",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    required("item", BigInteger, index=True),
    required("sha256", LargeBinary),
    required("seal", LargeBinary),
    required("origin", LargeBinary),
    required("record", LargeBinary),
    required("text", LargeBinary),
)

images = Table(
    "images",
    metadata,
    parent("audit_id", "audits", primary_key=True),
    Column("sha256", Text, primary_key=True),
    required("data", LargeBinary),
)

BATCH_OUTPUTS = 2000
BATCH_BYTES = 8 * 10**6


class Packed(NamedTuple):
    """An output as its columns hold it, all but the key."""

    item: int
    sha256: bytes
    """Of the text alone."""
    seal: bytes
    """Covers every other column."""
    origin: bytes
    record: bytes
    """All fields of the output except its text and origin, as JSON."""
    text: bytes


class RunHash:
    """Identifies a run by what it holds, and not by the files it came in."""

    def __init__(self) -> None:
        self._outputs = sha256()
        self.n = 0

    def seal(self, text_sha256: bytes, record: bytes, origin: bytes) -> bytes:
        """Take in the next output, and return its seal."""
        content = text_sha256 + sha256(record).digest()
        self._outputs.update(content)
        self.n += 1
        return sha256(content + origin).digest()

    def of(self, run: Run) -> str:
        names = codec.encode([run.model, run.task, run.variant])
        return sha256(self._outputs.digest() + names).hexdigest()


def item_key(audit_id: int, item: str) -> int:
    return fingerprint(item) ^ audit_id


def pack(output: Output, audit_id: int, run_hash: RunHash, pictures: dict[str, bytes]) -> Packed:
    """The next output of a run, ready to store. Its pictures are moved into `pictures`."""
    bare = replace(output, text="", origin="")
    if output.images:
        bare.images = tuple(_set_apart(image, pictures) for image in output.images)
    text, record, origin = to_bytes(output.text), codec.encode(bare), to_bytes(output.origin)
    digest = sha256(text).digest()
    seal = run_hash.seal(digest, record, origin)
    return Packed(item_key(audit_id, output.item), digest, seal, origin, record, text)


def _set_apart(image: Image, pictures: dict[str, bytes]) -> Image:
    if image.data is None:
        return image
    digest = sha256(image.data).hexdigest()
    pictures[digest] = image.data
    return replace(image, data=None, sha256=digest)


def add(connection: Connection, rows: Iterable[tuple[int, int, Packed]]) -> None:
    """Store outputs, each given with its run's id and its position."""
    insert_rows(connection, outputs, [(key_of(run, at), *packed) for run, at, packed in rows])


def add_images(connection: Connection, audit_id: int, pictures: dict[str, bytes]) -> None:
    rows = [
        {"audit_id": audit_id, "sha256": key, "data": pictures[key]} for key in sorted(pictures)
    ]
    if rows:
        connection.execute(upsert(connection, images).on_conflict_do_nothing(), rows)


def image(connection: Connection, audit_id: int, digest: str) -> bytes | None:
    data: bytes | None = connection.scalar(
        select(images.c.data).where(images.c.audit_id == audit_id, images.c.sha256 == digest)
    )
    return data


_CONTENT = select(outputs.c.id, outputs.c.origin, outputs.c.record, outputs.c.text)


def _unpack(row: Sequence[Any]) -> Output:
    _, origin, record, text = row
    output = codec.decode(record, Output)
    output.text, output.origin = to_text(text), to_text(origin)
    return output


def between(connection: Connection, run_id: int, start: int, stop: int) -> list[Output]:
    query = _CONTENT.where(within(outputs.c.id, run_id, start, stop)).order_by(outputs.c.id)
    return [_unpack(row) for row in connection.execute(query).all()]


def at(connection: Connection, run_id: int, positions: Sequence[int]) -> dict[int, Output]:
    query = _CONTENT.where(outputs.c.id.in_([key_of(run_id, position) for position in positions]))
    return {split(row.id)[1]: _unpack(row) for row in connection.execute(query)}


def batches(connection: Connection, run_id: int, start: int, stop: int) -> list[tuple[int, int]]:
    """Cut a stretch of a run into stretches that are small enough to hold in memory."""
    size = func.length(outputs.c.text) + func.length(outputs.c.record)
    query = select(size).where(within(outputs.c.id, run_id, start, stop)).order_by(outputs.c.id)
    return list(_stretches(connection.scalars(query).all(), start))


def _stretches(sizes: Sequence[int], start: int) -> Iterator[tuple[int, int]]:
    held, last = 0, start + len(sizes)
    for stop, size in enumerate(sizes, start + 1):
        held += size
        if held >= BATCH_BYTES or stop - start == BATCH_OUTPUTS or stop == last:
            yield start, stop
            start, held = stop, 0


def of_item(connection: Connection, audit_id: int, item: str) -> list[tuple[int, int]]:
    """Run id and position of every output for an item of this name, in any task."""
    query = select(outputs.c.id).where(outputs.c.item == item_key(audit_id, item))
    return [split(key) for key in sorted(connection.scalars(query))]
