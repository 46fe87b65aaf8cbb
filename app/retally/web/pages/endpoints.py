"""The admins' page of model endpoints."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response

from retally.audits.reruns import endpoints
from retally.audits.reruns.endpoints import EndpointForm
from retally.audits.reruns.providers import PROVIDERS
from retally.errors import ConflictError, InputError
from retally.web.access import Admin, workspace_of
from retally.web.rendering import go_to, page
from retally.web.sessions import Typed
from retally.web.values import PathId

router = APIRouter(prefix="/admin/endpoints")

Whole = Annotated[int | None, Form()]


def _form(
    name: Typed = "",
    provider: Typed = "",
    url: Typed = "",
    key_variable: Typed = "",
    concurrency: Whole = None,
    timeout: Whole = None,
) -> EndpointForm:
    return EndpointForm(
        name=name,
        provider=provider,
        url=url,
        key_variable=key_variable,
        concurrency=concurrency,
        timeout=timeout,
    )


Given = Annotated[EndpointForm, Depends(_form)]


def _show(
    request: Request, form: object = None, editing: int | None = None, refusal: str | None = None
) -> Response:
    return page(
        request,
        "reruns/endpoints.html",
        status=400 if refusal else 200,
        endpoints=endpoints.list_endpoints(workspace_of(request)),
        has_key=endpoints.has_key,
        providers=PROVIDERS,
        limits=endpoints,
        form=form or EndpointForm(name="", provider="ollama"),
        editing=editing,
        refusal=refusal,
    )


def _save(request: Request, form: EndpointForm, endpoint_id: int | None) -> Response:
    try:
        endpoints.save_endpoint(workspace_of(request), form, endpoint_id)
    except (InputError, ConflictError) as error:
        return _show(request, endpoints.without_secrets(form), endpoint_id, str(error))
    return go_to(request, router.prefix)


@router.get("")
def endpoints_page(request: Request, _: Admin) -> Response:
    return _show(request)


@router.post("")
def add(request: Request, _: Admin, form: Given) -> Response:
    return _save(request, form, None)


@router.get("/{endpoint_id}")
def edit_page(request: Request, _: Admin, endpoint_id: PathId) -> Response:
    return _show(request, endpoints.find_endpoint(workspace_of(request), endpoint_id), endpoint_id)


@router.post("/{endpoint_id}")
def change(request: Request, _: Admin, endpoint_id: PathId, form: Given) -> Response:
    return _save(request, form, endpoint_id)


@router.post("/{endpoint_id}/remove")
def remove(request: Request, _: Admin, endpoint_id: PathId) -> Response:
    endpoints.remove_endpoint(workspace_of(request), endpoint_id)
    return go_to(request, router.prefix)
