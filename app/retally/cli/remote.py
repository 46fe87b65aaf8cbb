"""A Retally server elsewhere, reached through its API with the token in RETALLY_TOKEN."""

import os
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import httpx2
import msgspec

from retally import codec
from retally.audits.outcome import raise_if_unsuccessful
from retally.audits.summary import Summary
from retally.audits.uploads import files_under
from retally.cli.following import progress_bar
from retally.errors import ForbiddenError, InputError, RetallyError, UnavailableError
from retally.outputs import to_bytes
from retally.store.audits import Role
from retally.store.jobs import ACTIVE, Job
from retally.web.shapes import JobState
from retally.web.site import checked_url

T = TypeVar("T")

_CHUNK_BYTES = 2**20
_PATIENCE_SECONDS = 300
# The reply to an upload comes once all of it has been hashed and is safely on disk.
_TIMEOUT = httpx2.Timeout(600, connect=15)
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\r": "%0D", "\n": "%0A"})


class _WithJob(msgspec.Struct):
    job: JobState


class _WithRole(msgspec.Struct):
    role: Role


class Form:
    """A multipart body that opens one file at a time: a folder may hold a million."""

    def __init__(self, paths: Sequence[Path], fields: dict[str, str | None]) -> None:
        self._boundary = secrets.token_hex(16)
        self._start = b"".join(
            self._head(f'name="{name}"') + to_bytes(value)
            for name, value in fields.items()
            if value is not None
        )
        with _reading():
            self._files = [
                (self._file_head(name), path, path.stat().st_size)
                for name, path in files_under(paths)
            ]
        self._end = f"\r\n--{self._boundary}--\r\n".encode()
        self.size = len(self._start + self._end) + sum(len(h) + n for h, _, n in self._files)
        self.headers = {
            "content-type": f"multipart/form-data; boundary={self._boundary}",
            "content-length": str(self.size),
        }

    def chunks(self, report: Callable[[int], None]) -> Iterator[bytes]:
        sent = 0
        for chunk in self._chunks():
            yield chunk
            sent += len(chunk)
            report(sent)

    def _chunks(self) -> Iterator[bytes]:
        yield self._start
        for head, path, left in self._files:
            yield head
            with _reading(), path.open("rb") as stream:
                while chunk := stream.read(min(left, _CHUNK_BYTES)):
                    left -= len(chunk)
                    yield chunk
                if left or stream.read(1):
                    raise InputError(f"{path} changed while it was sent. Nothing was imported.")
        yield self._end

    def _file_head(self, name: str) -> bytes:
        return self._head(f'name="files"; filename="{name.translate(_ESCAPES)}"')

    def _head(self, names: str) -> bytes:
        return to_bytes(
            f"\r\n--{self._boundary}\r\nContent-Disposition: form-data; {names}\r\n\r\n"
        )


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}. Nothing was imported.") from error


class Remote:
    def __init__(self, url: str) -> None:
        self.url = checked_url(url, "--server")
        token = os.environ.get("RETALLY_TOKEN", "").strip()
        if not token or not token.isascii() or not token.isprintable():
            raise InputError(f"Set RETALLY_TOKEN to an API token. Make one at {self.url}/account")
        self._client = httpx2.Client(
            base_url=f"{self.url}/api/v1",
            headers={"authorization": f"Bearer {token}"},
            timeout=_TIMEOUT,
        )

    def close(self) -> None:
        self._client.close()

    def upload(
        self, paths: Sequence[Path], spec: str | None, name: str | None, audit_id: int | None
    ) -> JobState:
        """Start an import. Whatever can be refused before the files are sent, is."""
        if audit_id is None:
            self._call("GET", "/account", dict[str, Any])
        elif self._call("GET", f"/audits/{audit_id}", _WithRole).role == "viewer":
            raise ForbiddenError(f"A viewer cannot add to audit {audit_id}. Ask one of its owners.")
        form = Form(paths, {"spec": spec, "name": name})
        with progress_bar() as show:
            chunks = form.chunks(lambda sent: show("Uploading", sent, form.size))
            body = {"content": chunks, "headers": form.headers}
            if audit_id is None:
                return self._call("POST", "/audits", _WithJob, **body).job
            return self._call("POST", f"/audits/{audit_id}/uploads", JobState, **body)

    def register(self, audit_id: int, rules: str) -> JobState:
        body = {"content": rules.encode(), "headers": {"content-type": "application/toml"}}
        return self._call("POST", f"/audits/{audit_id}/amendments", _WithJob, **body).job

    def follow(self, job: JobState) -> JobState:
        """Wait for a job to succeed, through a restart of the server too. Ctrl-C cancels it."""
        path = f"/audits/{job.audit_id}/jobs/{job.id}"
        try:
            with progress_bar() as show:
                while job.state in ACTIVE:
                    show(job.phase, job.done, job.total)
                    time.sleep(0.25)
                    job = self._get_patiently(path, JobState)
        except KeyboardInterrupt:
            with suppress(RetallyError):
                self._call("POST", f"{path}/cancel", JobState)
            raise
        raise_if_unsuccessful(cast(Job, job))
        if later := job.result.get("next_job"):
            self.follow(self._get_patiently(f"/audits/{job.audit_id}/jobs/{later}", JobState))
        return job

    def summary(self, audit_id: int) -> Summary:
        return self._get_patiently(f"/audits/{audit_id}/matrix", Summary)

    def _get_patiently(self, path: str, shape: type[T]) -> T:
        give_up = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < give_up:
            with suppress(UnavailableError):
                return self._call("GET", path, shape)
            time.sleep(1)
        return self._call("GET", path, shape)

    def _call(self, method: str, path: str, shape: type[T], **body: Any) -> T:
        try:
            reply = self._client.request(method, path, **body)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise UnavailableError(f"Cannot reach {self.url}: {error}.") from error
        if reply.status_code == 401:
            raise ForbiddenError(
                f"RETALLY_TOKEN is unknown, revoked or too old. Make another at {self.url}/account"
            )
        try:
            if reply.is_success:
                return codec.decode(reply.content, shape)
            message = codec.decode(reply.content, dict[str, str])["error"]
        except (msgspec.MsgspecError, ValueError, KeyError):
            message = self._foreign(reply)
        raise (UnavailableError if reply.is_server_error else InputError)(message)

    def _foreign(self, reply: httpx2.Response) -> str:
        if reply.status_code == 413:
            return f"A proxy at {self.url} refuses an upload this large. Raise its limit."
        if reply.has_redirect_location:
            return f"{self.url} redirects to {reply.headers['location']}. Check --server."
        return (
            f"{self.url} answered with status {reply.status_code}, and not as this release of "
            "Retally would. Check --server, and that the server is running the same release."
        )
