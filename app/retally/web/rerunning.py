"""What the pages and the API of re-runs share."""

from fastapi import Response
from fastapi.responses import StreamingResponse

from retally.audits.access import Access
from retally.audits.reruns import batches
from retally.audits.reruns.standing import find_rerun
from retally.web.rendering import attachment


def batch_reply(access: Access, rerun_id: int) -> Response:
    return StreamingResponse(
        batches.batch_lines(access, rerun_id),
        headers=attachment(batches.file_name_of(find_rerun(access, rerun_id).rerun)),
        media_type=batches.MEDIA_TYPE,
    )
