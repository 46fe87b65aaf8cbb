"""The model servers that re-runs may be sent to."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response

from retally.audits.reruns import endpoints
from retally.audits.reruns.endpoints import EndpointForm
from retally.store.endpoints import Endpoint
from retally.web.access import Admin, SignedIn, workspace_of
from retally.web.openapi import returns, takes
from retally.web.receiving import json_body
from retally.web.rendering import as_json
from retally.web.values import PathId

router = APIRouter(prefix="/endpoints", tags=["re-runs"])

Given = Annotated[EndpointForm, Depends(json_body(EndpointForm))]


@router.get("", responses=returns(list[Endpoint]))
def list_endpoints(request: Request, _: SignedIn) -> Response:
    return as_json(endpoints.list_endpoints(workspace_of(request)))


@router.post(
    "", status_code=201, responses=returns(Endpoint, 201), openapi_extra=takes(EndpointForm)
)
def add_endpoint(request: Request, _: Admin, form: Given) -> Response:
    """Nothing is sent to it until someone confirms a re-run."""
    return as_json(endpoints.save_endpoint(workspace_of(request), form), 201)


@router.put("/{endpoint_id}", responses=returns(Endpoint), openapi_extra=takes(EndpointForm))
def change_endpoint(request: Request, _: Admin, endpoint_id: PathId, form: Given) -> Response:
    return as_json(endpoints.save_endpoint(workspace_of(request), form, endpoint_id))


@router.delete("/{endpoint_id}", status_code=204)
def remove_endpoint(request: Request, _: Admin, endpoint_id: PathId) -> None:
    """Re-runs that are being sent to it stop."""
    endpoints.remove_endpoint(workspace_of(request), endpoint_id)
