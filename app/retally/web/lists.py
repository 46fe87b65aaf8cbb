"""A list as a streamed download."""

from fastapi.responses import StreamingResponse

from retally.audits.listings import Format, Listing
from retally.audits.spreadsheets import MEDIA_TYPE
from retally.web.downloads import returns_file
from retally.web.rendering import attachment

_MEDIA_TYPES = {"csv": MEDIA_TYPE, "jsonl": "application/jsonl"}

DOWNLOAD = returns_file(*_MEDIA_TYPES.values())
"""For a route's `responses`."""


def download(listing: Listing, name: str, format: Format) -> StreamingResponse:
    headers = attachment(f"{name}.{format}")
    return StreamingResponse(listing.chunks(format), 200, headers, _MEDIA_TYPES[format])
