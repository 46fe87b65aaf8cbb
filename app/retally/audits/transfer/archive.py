"""The zip that holds an exported audit: recognising one, and reading it as untrusted input."""

import os
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import Any, BinaryIO, Literal

import msgspec
from msgspec import Struct
from sqlalchemy import Table

from retally import codec
from retally.audits.transfer import layout
from retally.errors import ConflictError, InputError
from retally.formats.unpacking import CHUNK, Span, list_zip, open_zipped
from retally.limits import Limits

VERSION = 1
MANIFEST = "retally-audit.json"
CHECKSUMS = "SHA256SUMS"

_MANIFEST_AT = re.compile(rf"([^/]+/)?{re.escape(MANIFEST)}")
_LOOK_BYTES = 2**20
_LARGEST_MANIFEST = 2**16
# A row holds an output's text, reasoning and prompt, all escaped, or a whole count.
_OUTPUTS_IN_A_ROW = 20


class _Version(Struct):
    format: Literal["retally-audit"]
    version: int


class Manifest(_Version, kw_only=True):
    written_by: str
    exported_at: datetime
    name: str
    synthetic: bool
    ledger_head: str | None
    tables: list[str]


def table_path(name: str) -> str:
    return f"tables/{name}.jsonl"


def upload_path(digest: str) -> str:
    return f"uploads/{digest}"


def is_export(path: Path, limits: Limits) -> bool:
    """Also true of one that was cut short, or unpacked and packed again with its folder."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(30 + len(MANIFEST))
        if not head.startswith(b"PK\x03\x04"):
            return False
        if head.endswith(MANIFEST.encode()):
            return True
        # A zip lists its files at its end. This spares loading the list of every other archive.
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - _LOOK_BYTES))
        if MANIFEST.encode() not in file.read():
            return False
    entries = list_zip(path.name, Span(path, 0, size), limits)
    return any(_MANIFEST_AT.fullmatch(entry.filename) for entry in entries)


def refuse_exports(files: Iterable[tuple[str, Path]], limits: Limits) -> None:
    """For an import, which would take an export's tables for somebody's outputs."""
    for name, path in files:
        if is_export(path, limits):
            raise InputError(
                f"{name} is an exported audit, which opens only as a new audit of its own. "
                "Drop it alone on the start page, or give it alone to `retally import`."
            )


class Archive:
    def __init__(self, name: str, path: Path, limits: Limits) -> None:
        self.name, self._limits = name, limits
        self._span = Span(path, 0, path.stat().st_size)
        if self._span.size > limits.max_upload_bytes:
            raise limits.refusal("max_upload_bytes", name)
        entries = list_zip(name, self._span, limits)
        if sum(entry.file_size for entry in entries) > limits.max_unpacked_bytes:
            raise limits.refusal("max_unpacked_bytes", f"The unpacked size of {name}")
        found = (_MANIFEST_AT.fullmatch(entry.filename) for entry in entries)
        root = min((match[1] or "" for match in found if match), default="")
        self._entries = {e.filename[len(root) :]: e for e in entries if e.filename.startswith(root)}
        self._digests: dict[str, str] = {}
        self.manifest = self._read_manifest()

    def damage(self, what: str) -> InputError:
        return InputError(
            f"{self.name} is damaged, or was changed after its export. {what} "
            "Nothing of it was kept. Ask for a fresh export."
        )

    def size_of(self, path: str) -> int:
        return self._entries[path].file_size if path in self._entries else 0

    def chunks(self, path: str) -> Iterator[bytes]:
        with self._open(path) as stream:
            yield from self._hashed(path, iter(lambda: stream.read(CHUNK), b""))

    def rows(self, table: Table) -> Iterator[tuple[dict[str, Any], int]]:
        """Each with the size of its line. A table that the writer did not know of is empty."""
        if table.name not in self.manifest.tables:
            return
        path, decoder = table_path(table.name), msgspec.json.Decoder(layout.shape_of(table))
        longest = _OUTPUTS_IN_A_ROW * self._limits.max_output_bytes
        with self._open(path) as stream:
            lines = self._hashed(path, iter(lambda: stream.readline(longest + 1), b""))
            for number, line in enumerate(lines, 1):
                if len(line) > longest:
                    raise self._limits.refusal("max_output_bytes", f"Line {number} of {path}")
                try:
                    row = decoder.decode(line)
                except ValueError as error:
                    raise self.damage(f"In {path}, line {number}: {str(error)[:200]}.") from error
                yield msgspec.structs.asdict(row), len(line)

    def changed_files(self) -> list[str]:
        """Of those read so far, the ones that the list of checksums does not vouch for."""
        unvouched = dict(self._digests)
        with self._open(CHECKSUMS) as stream:
            for line in iter(lambda: stream.readline(1000), b""):
                digest, _, path = line.decode(errors="replace").strip().partition("  ")
                if unvouched.get(path) == digest:
                    del unvouched[path]
        return list(unvouched)

    def _read_manifest(self) -> Manifest:
        if self.size_of(MANIFEST) > _LARGEST_MANIFEST:
            raise self.damage(f"{MANIFEST} is too large.")
        data = b"".join(self.chunks(MANIFEST))
        try:
            manifest = None
            if codec.decode(data, _Version).version <= VERSION:
                manifest = codec.decode(data, Manifest)
        except (ValueError, RecursionError) as error:
            raise self.damage(f"{MANIFEST} cannot be read: {str(error)[:200]}.") from error
        if manifest is None or set(manifest.tables) - layout.BY_NAME.keys():
            raise ConflictError(f"{self.name} was exported by a newer Retally. Upgrade to open it.")
        return manifest

    def _open(self, path: str) -> BinaryIO:
        if path not in self._entries:
            raise self.damage(f"It lacks the file {path[:200]}.")
        return open_zipped(f"{path} in {self.name}", self._span, self._entries[path])

    def _hashed(self, path: str, pieces: Iterable[bytes]) -> Iterator[bytes]:
        digest = sha256()
        for piece in pieces:
            digest.update(piece)
            yield piece
        self._digests[path] = digest.hexdigest()
