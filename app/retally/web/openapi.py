"""Describes the API's bodies, which are msgspec types and so unknown to FastAPI."""

from typing import Any

import msgspec
from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

_shapes: list[Any] = []


class Error(msgspec.Struct):
    error: str
    """What failed, where, and what to do."""


def _content(shape: Any) -> dict[str, Any]:
    # A placeholder: the schemas are worked out together when the description is first asked for.
    _shapes.append(shape)
    return {"application/json": {"schema": {"x-shape": len(_shapes) - 1}}}


def returns(shape: Any, status: int = 200) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`."""
    return {status: {"description": "Success", "content": _content(shape)}}


def takes(shape: Any) -> dict[str, Any]:
    """For the `openapi_extra` of a route that reads its body with `receiving.json_body`."""
    return {"requestBody": {"required": True, "content": _content(shape)}}


ERRORS: dict[int | str, dict[str, Any]] = {
    code: {"description": "Refused", "content": _content(Error)} for code in ("4XX", "503")
}


def describe(app: FastAPI) -> dict[str, Any]:
    schemas, components = msgspec.json.schema_components(
        _shapes, ref_template="#/components/schemas/{name}"
    )
    document = get_openapi(
        title=app.title, version=app.version, description=app.description, routes=app.routes
    )

    def fill(node: Any) -> Any:
        if isinstance(node, list):
            return [fill(child) for child in node]
        if not isinstance(node, dict):
            return node
        if "x-shape" in node:
            return schemas[node["x-shape"]]
        return {key: fill(child) for key, child in node.items()}

    document["paths"] = fill(document["paths"])
    shared = document.setdefault("components", {})
    shared["schemas"] = shared.get("schemas", {}) | components
    shared["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"token": []}]
    return document
