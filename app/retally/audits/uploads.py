"""Receiving files and keeping them whole, each under its hash."""

import hashlib
import os
import re
import shutil
import tempfile
import time
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from sqlalchemy.exc import SQLAlchemyError

from retally.audits.access import Access
from retally.audits.workspace import Workspace
from retally.errors import InputError, NotFoundError, UnavailableError
from retally.outputs import to_bytes
from retally.store import audits
from retally.store.audits import Audit, Upload

_ABANDONED_AFTER_SECONDS = 24 * 3600
# Keys live in hidden files. static/js/upload.js leaves out the same paths.
_HIDDEN = re.compile(r"/\.(?!\.?/)|^\.git/|^\.env\b|\.env$")


class Delivery:
    """The files of one request, as they arrive. A folder's files are gathered into one zip.

    Nothing is written under a name that the sender chose.
    """

    def __init__(self, workspace: Workspace, scratch: Path) -> None:
        self._workspace = workspace
        self._limits = workspace.limits
        self._scratch = scratch
        self._received: list[tuple[str, Path]] = []
        self._folders: dict[str, zipfile.ZipFile] = {}
        self._paths: set[str] = set()
        self._sink: IO[bytes] | None = None
        self._size = 0
        self._digests: dict[Path, str] = {}
        self._kept_for: Audit | None = None

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self._received]

    def begin(self, path: str) -> None:
        """Start the next file. A path with a slash in it belongs to a folder.

        What is written to a hidden one is dropped.
        """
        self._end_file()
        path = to_bytes(path).decode(errors="replace").replace("\0", "").strip("/")
        if len(self._paths) >= self._limits.max_archive_members:
            raise self._limits.refusal("max_archive_members", "The number of files")
        is_hidden = _HIDDEN.search(path)
        while path in self._paths:
            path += "~"
        self._paths.add(path)
        if is_hidden:
            return
        folder, slash, _ = path.partition("/")
        if not slash:
            self._sink = self._next_path(path or "upload").open("wb")
            return
        if folder not in self._folders:
            self._folders[folder] = zipfile.ZipFile(self._next_path(f"{folder}.zip"), "w")
        self._sink = self._folders[folder].open(zipfile.ZipInfo(path), "w", force_zip64=True)

    def write(self, data: bytes) -> None:
        self._size += len(data)
        if self._size > self._limits.max_upload_bytes:
            raise self._limits.refusal("max_upload_bytes", "The upload")
        if self._sink is not None:
            self._sink.write(data)

    def add_paths(self, paths: Sequence[Path]) -> None:
        for name, file in files_under(paths):
            self.begin(name)
            with file.open("rb") as stream:
                shutil.copyfileobj(stream, self)

    def close(self) -> None:
        self._end_file()
        for folder in self._folders.values():
            folder.close()

    def finish(self) -> list[tuple[str, Path]]:
        """The name and place of each upload, safely on disk. The first call takes its time."""
        self.close()
        if not self._received:
            raise InputError(
                "No file came with the request. Choose a file, archive or folder. Hidden files "
                "are left out."
            )
        for _, path in self._received:
            if path not in self._digests:
                with path.open("r+b") as stream:
                    self._digests[path] = hashlib.file_digest(stream, "sha256").hexdigest()
                    os.fsync(stream.fileno())
        return self._received

    def keep(self, access: Access) -> list[Upload]:
        """Move the files into the audit's folder, and record them."""
        self._kept_for = access.audit
        folder = folder_of(access.workspace, access.audit)
        folder.mkdir(parents=True, exist_ok=True)
        kept = []
        for name, path in self.finish():
            kept.append((name, self._digests[path], path.stat().st_size))
            path.replace(folder / self._digests[path])
        for changed in (folder, folder.parent):
            _sync_folder(changed)
        with access.workspace.db.write() as connection:
            audits.lock(connection, access.audit.id)
            return [audits.add_upload(connection, access.audit.id, *file) for file in kept]

    def take_back(self) -> None:
        """Delete the files that were kept for a new audit whose transaction then failed."""
        if (audit := self._kept_for) is not None:
            with suppress(SQLAlchemyError), self._workspace.db.read() as connection:
                stored = audits.get(connection, audit.id)
                if stored is None or stored.key != audit.key:
                    shutil.rmtree(folder_of(self._workspace, audit), ignore_errors=True)

    def _next_path(self, name: str) -> Path:
        path = self._scratch / str(len(self._received))
        self._received.append((name, path))
        return path

    def _end_file(self) -> None:
        if self._sink is not None:
            sink, self._sink = self._sink, None
            sink.close()


@contextmanager
def delivery(workspace: Workspace) -> Iterator[Delivery]:
    """Whatever has not been kept when the block ends is deleted."""
    incoming = workspace.data / "incoming"
    try:
        incoming.mkdir(exist_ok=True)
        _sweep(incoming)
        with tempfile.TemporaryDirectory(dir=incoming) as scratch:
            files = Delivery(workspace, Path(scratch))
            try:
                yield files
            except Exception:
                files.take_back()
                raise
            finally:
                with suppress(OSError):
                    files.close()
    except OSError as error:
        raise UnavailableError(
            f"The upload could not be stored: {error.strerror}. Nothing was imported."
        ) from error


def _sync_folder(folder: Path) -> None:
    """Make its new names outlast a power cut, on the systems that can be asked to."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _sweep(incoming: Path) -> None:
    """Delete what a killed process left behind."""
    for folder in incoming.iterdir():
        with suppress(FileNotFoundError):
            if folder.stat().st_mtime < time.time() - _ABANDONED_AFTER_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)


def files_under(paths: Sequence[Path]) -> Iterator[tuple[str, Path]]:
    """Each file that a browser would send, with the name that it would send it under."""
    return ((name, file) for name, file in _named(paths) if not _HIDDEN.search(name))


def _named(paths: Sequence[Path]) -> Iterator[tuple[str, Path]]:
    for path in paths:
        if path.is_dir():
            top = path.resolve().name
            for file in sorted(path.rglob("*")):
                if file.is_file():
                    yield f"{top}/{file.relative_to(path).as_posix()}", file
        else:
            yield path.name, path


def folder_of(workspace: Workspace, audit: Audit) -> Path:
    return workspace.data / "uploads" / audit.key


def uploads_of(access: Access) -> list[Upload]:
    with access.workspace.db.read() as connection:
        return audits.uploads_of(connection, access.audit.id)


def find_upload(access: Access, upload_id: int) -> tuple[Upload, Path]:
    for upload in uploads_of(access):
        if upload.id == upload_id:
            return upload, folder_of(access.workspace, access.audit) / upload.sha256
    raise NotFoundError(f"This audit has no upload {upload_id}.")
