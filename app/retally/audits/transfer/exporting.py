"""Writes an audit, as it is at one moment, as a stream of zip data."""

import zipfile
import zlib
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from hashlib import sha256
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, Table

from retally import codec
from retally.audits.access import Access
from retally.audits.counts import find_count
from retally.audits.review.board import refuse_while_independent
from retally.audits.transfer import archive, layout
from retally.audits.uploads import folder_of, uploads_of
from retally.errors import ConflictError
from retally.formats.unpacking import CHUNK
from retally.store import audits, counts, jobs, ledger, runs, tallies
from retally.store.columns import now
from retally.store.positions import split, within
from retally.store.snapshots import holds_bytes, snapshot, stored_rows

MEDIA_TYPE = "application/zip"
SUFFIX = ".retally.zip"

Files = Generator[tuple[str, Iterator[bytes]]]

_FINISHED: dict[Table, ColumnElement[bool]] = {
    runs.runs: runs.runs.c.state == "published",
    # Other kinds of job name endpoints, and have nothing to show that the ledger does not.
    jobs.jobs: (jobs.jobs.c.kind == "import") & jobs.jobs.c.state.not_in(jobs.ACTIVE),
}


class _UsedTallies(msgspec.Struct):
    tallies: dict[int, int]


def export_audit(access: Access) -> Generator[bytes]:
    """Any refusal comes from this call, before the first byte."""
    check_exportable(access)
    return _zipped(_files(access, folder_of(access.workspace, access.audit)))


def check_exportable(access: Access) -> None:
    find_count(access)
    refuse_while_independent(access)
    folder = folder_of(access.workspace, access.audit)
    for upload in uploads_of(access):
        if not (folder / upload.sha256).is_file():
            raise ConflictError(
                f"The upload {upload.name} is missing from the data folder, so the audit cannot "
                "be exported whole. Restore the folder from a backup, or upload that file again."
            )


def _files(access: Access, folder: Path) -> Files:
    audit = access.audit
    with snapshot(access.workspace.db) as connection:
        manifest = archive.Manifest(
            format="retally-audit",
            version=archive.VERSION,
            written_by=f"retally {version('retally')}",
            exported_at=now(),
            name=audit.name,
            synthetic=audit.synthetic,
            ledger_head=ledger.head(connection, audit.id)[1],
            tables=list(layout.BY_NAME),
        )
        yield archive.MANIFEST, iter([codec.encode(manifest) + b"\n"])
        walk = _Walk(connection, audit.id)
        for table in layout.TABLES:
            with closing(walk.rows(table)) as rows:
                yield archive.table_path(table.name), _lines(rows)
        digests = {upload.sha256 for upload in audits.uploads_of(connection, audit.id)}
    for digest in sorted(digests):
        with (folder / digest).open("rb") as file:
            yield archive.upload_path(digest), iter(partial(file.read, CHUNK), b"")


class _Walk:
    """Follows the schema's references down from the audit."""

    def __init__(self, connection: Connection, audit_id: int) -> None:
        self._connection, self._audit_id = connection, audit_id
        self._ids: dict[Table, dict[int, None]] = defaultdict(dict)
        self._used_tallies: set[int] = set()
        for row in stored_rows(connection, counts.counts, counts.counts.c.audit_id == audit_id):
            self._used_tallies.update(codec.decode(row.body, _UsedTallies).tallies.values())

    def rows(self, table: Table) -> Generator[dict[str, Any]]:
        columns = layout.columns_of(table)
        places = [
            (str(c.name), table.columns.keys().index(c.name), holds_bytes(c)) for c in columns
        ]
        owner = layout.POSITIONED[table][0] if table in layout.POSITIONED else None
        numbered = layout.is_numbered(table)
        for stored in self._stored(table):
            row: dict[str, Any] = {}
            if owner:
                row[owner], row["position"] = split(stored.id)
            for name, index, is_bytes in places:
                value = stored[index]
                row[name] = layout.to_file(value) if is_bytes and value is not None else value
            if owner or self._belongs(table, row):
                if numbered:
                    self._ids[table][row["id"]] = None
                yield row

    def _stored(self, table: Table) -> Iterator[Any]:
        if "audit_id" in table.columns:
            finished = [_FINISHED[table]] if table in _FINISHED else []
            own = table.c.audit_id == self._audit_id
            yield from stored_rows(self._connection, table, own, *finished)
            return
        name, parent = next(iter(layout.references_of(table).items()))
        for key in self._ids[parent]:
            own = within(table.c.id, key) if table in layout.POSITIONED else table.c[name] == key
            yield from stored_rows(self._connection, table, own)

    def _belongs(self, table: Table, row: dict[str, Any]) -> bool:
        """Work that is still going on stays behind, with whatever cannot do without it."""
        for name, target in layout.references_of(table).items():
            if row[name] not in self._ids[target]:
                if not table.c[name].nullable:
                    return False
                row[name] = None
        return table is not tallies.tallies or row["id"] in self._used_tallies


def _lines(rows: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    encoder, held = msgspec.json.Encoder(), bytearray()
    for row in rows:
        encoder.encode_into(row, held, -1)
        held += b"\n"
        if len(held) >= CHUNK:
            yield bytes(held)
            held.clear()
    yield bytes(held)


class _Pipe:
    """What zipfile writes to, and the stream is drawn from."""

    def __init__(self) -> None:
        self._held: list[bytes] = []

    def write(self, data: bytes) -> int:
        self._held.append(data)
        return len(data)

    def flush(self) -> None:
        pass

    def close(self) -> None:
        pass

    def take(self) -> bytes:
        held, self._held = self._held, []
        return b"".join(held)


def _zipped(files: Files) -> Generator[bytes]:
    pipe, sums = _Pipe(), []
    with closing(files), zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED) as packed:
        for path, chunks in files:
            digest, first = sha256(), next(chunks, b"")
            # Most uploads are archives, and packing them again would take long and save nothing.
            packed.compresslevel = int(len(zlib.compress(first, 1)) < 0.9 * len(first))
            with packed.open(path, "w", force_zip64=True) as entry:
                for chunk in chain([first], chunks):
                    digest.update(chunk)
                    entry.write(chunk)
                    yield pipe.take()
            sums.append(f"{digest.hexdigest()}  {path}\n")
        packed.writestr(archive.CHECKSUMS, "".join(sums))
    yield pipe.take()
