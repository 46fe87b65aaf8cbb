"""Request bodies. Uploads go straight to disk as they arrive, so memory stays flat."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import msgspec
from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from retally import codec
from retally.audits import textfiles
from retally.audits.uploads import Delivery, delivery
from retally.errors import InputError
from retally.web.access import workspace_of

T = TypeVar("T")

UNBOUNDED = 2**62
"""The `max_body_size` of upload routes, where Retally's own limit applies instead."""

_FIELDS = ("name", "spec")
_FEED_BYTES = 2**20
# The boundaries and headers of a folder's many files count towards Content-Length.
_FRAMING_ALLOWANCE = 1.1

UPLOAD_BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {
                "schema": {
                    "type": "object",
                    "required": ["files"],
                    "properties": {
                        "files": {
                            "type": "array",
                            "items": {"type": "string", "format": "binary"},
                            "description": "Files or archives. A folder's files carry their paths.",
                        },
                        "spec": {"type": "string", "description": "A spec, as TOML."},
                        "name": {"type": "string", "description": "For a new audit."},
                    },
                }
            }
        },
    }
}


class _Form:
    """Follows the parser from part to part."""

    def __init__(self, files: Delivery) -> None:
        self.fields: dict[str, bytearray] = {}
        self.complete = False
        self._files = files
        self._headers: list[tuple[bytearray, bytearray]] = []
        self._write: Callable[[bytes], None] = files.write

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_part_begin": self._headers.clear,
                "on_header_begin": lambda: self._headers.append((bytearray(), bytearray())),
                "on_header_field": lambda data, a, b: self._headers[-1][0].extend(data[a:b]),
                "on_header_value": lambda data, a, b: self._headers[-1][1].extend(data[a:b]),
                "on_headers_finished": self._begin,
                "on_part_data": lambda data, a, b: self._write(data[a:b]),
                "on_end": lambda: setattr(self, "complete", True),
            },
        )

    def _begin(self) -> None:
        headers = {bytes(name).lower(): bytes(value) for name, value in self._headers}
        _, options = parse_options_header(headers.get(b"content-disposition"))
        name = options.get(b"name", b"").decode(errors="replace")
        if name == "files" and b"filename" in options:
            self._files.begin(options[b"filename"].decode(errors="replace"))
            self._write = self._files.write
        elif name in _FIELDS:
            value = self.fields[name] = bytearray()
            self._write = lambda data: value.extend(data[: textfiles.LARGEST + 1 - len(value)])
        else:
            raise InputError(f"The form has a part {name!r}. Send files as 'files', each by name.")


async def receive(request: Request, then: Callable[[Delivery, dict[str, str]], T]) -> T:
    """Take in a multipart upload, and pass its files and text fields to `then`, in a thread."""
    workspace = workspace_of(request)
    kind, options = parse_options_header(request.headers.get("content-type"))
    if kind != b"multipart/form-data" or not options.get(b"boundary"):
        raise InputError("Send the upload as multipart/form-data, with its files as 'files'.")
    announced = request.headers.get("content-length", "")
    largest = workspace.limits.max_upload_bytes * _FRAMING_ALLOWANCE + _FEED_BYTES
    if announced.isdecimal() and int(announced) > largest:
        raise workspace.limits.refusal("max_upload_bytes", "The upload")
    with delivery(workspace) as files:
        form = _Form(files)
        try:
            await _feed(request, form.parser(options[b"boundary"]))
        except FormParserError as error:
            raise InputError(f"The upload is not valid multipart data: {error}.") from error
        if not form.complete:
            raise InputError("The upload was cut off before its end. Nothing was stored.")
        fields = {key: textfiles.text_of(bytes(v), f"The {key}") for key, v in form.fields.items()}
        return await run_in_threadpool(then, files, fields)


async def _feed(request: Request, parser: MultipartParser) -> None:
    held = bytearray()
    async for chunk in request.stream():
        held += chunk
        if len(held) >= _FEED_BYTES:
            await run_in_threadpool(parser.write, bytes(held))
            held.clear()
    await run_in_threadpool(parser.write, bytes(held))


def json_body(shape: type[T]) -> Callable[[Request], Awaitable[T]]:
    """A dependency that reads the body as JSON of this shape."""

    async def body(request: Request) -> T:
        try:
            return codec.decode(await request.body(), shape)
        except (msgspec.MsgspecError, ValueError, RecursionError) as error:
            raise InputError(f"The request's JSON cannot be used: {error}.") from error

    return body


async def text_body(request: Request) -> str:
    return textfiles.text_of(await request.body(), "The request's body")


def takes_toml(what: str, *, required: bool = True) -> dict[str, Any]:
    """For the `openapi_extra` of a route that reads `text_body`."""
    content = {"application/toml": {"schema": {"type": "string", "description": what}}}
    return {"requestBody": {"required": required, "content": content}}
