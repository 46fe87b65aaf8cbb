"""The API's own description, and whether the server is well."""

from fastapi import APIRouter, Request, Response
from sqlalchemy import select

from retally.web.access import Anyone, SignedIn, workspace_of
from retally.web.openapi import describe, returns
from retally.web.rendering import as_json

router = APIRouter(tags=["server"])


@router.get("/openapi.json", include_in_schema=False)
def openapi(request: Request, _: SignedIn) -> Response:
    return as_json(describe(request.app))


@router.get("/health", responses=returns(dict[str, str]), openapi_extra={"security": [{}]})
def health(request: Request, _: Anyone) -> Response:
    """Answers if the server can reach its database. It needs no sign-in and tells nothing else."""
    with workspace_of(request).db.read() as connection:
        connection.execute(select(1))
    return as_json({"status": "ok"})
