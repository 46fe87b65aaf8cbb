"""The files that pages and API both hand out."""

from contextlib import closing
from typing import Annotated, Any

from fastapi import Depends, Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from retally.audits import matrix
from retally.audits.access import Access
from retally.audits.catalogue import file_name
from retally.audits.counts import find_count
from retally.audits.reports.contents import report_of
from retally.audits.reports.sheets import Layout, sheet_of
from retally.audits.reports.tables import WRITERS, Format
from retally.audits.transfer import exporting
from retally.web.rendering import attachment
from retally.web.reporting import policy, report_file
from retally.web.values import CountNumber


def _layout(
    show: matrix.Number | None = None,
    rows: matrix.Dimension | None = None,
    columns: matrix.Dimension | None = None,
    q: str = "",
) -> Layout:
    return Layout(show, rows, columns, q)


MatrixLayout = Annotated[Layout, Depends(_layout)]


def returns_file(*media_types: str) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`."""
    content: dict[str, Any] = {kind.partition(";")[0]: {} for kind in media_types}
    return {200: {"description": "The file", "content": content}}


def report_reply(access: Access, count: CountNumber, *, download: bool) -> Response:
    headers = {"content-security-policy": f"{policy()}; frame-ancestors 'none'"}
    if download:
        headers |= attachment(file_name(access.audit, "-report.html"))
    return Response(report_file(report_of(access, count)), headers=headers, media_type="text/html")


def matrix_reply(access: Access, count: CountNumber, kind: Format, layout: Layout) -> Response:
    sheet, writer = sheet_of(find_count(access, count), layout), WRITERS[kind]
    name = file_name(access.audit, f"-{sheet.title.lower().replace(' ', '-')}.{kind}")
    return Response(writer.write(sheet), headers=attachment(name), media_type=writer.media_type)


class ExportReply(StreamingResponse):
    def __init__(self, access: Access) -> None:
        self._chunks = exporting.export_audit(access)
        headers = attachment(file_name(access.audit, exporting.SUFFIX))
        super().__init__(self._chunks, headers=headers, media_type=exporting.MEDIA_TYPE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A download that is broken off must let go of its snapshot of the database.
        with closing(self._chunks):
            await super().__call__(scope, receive, send)
