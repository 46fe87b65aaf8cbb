"""Puts the web application together."""

import importlib
import pkgutil
from collections.abc import Iterator
from importlib.metadata import version
from types import ModuleType

from fastapi import APIRouter, FastAPI, Response

from retally.audits.workspace import Workspace
from retally.web import api, pages
from retally.web.assets import Assets
from retally.web.errors import handle_errors
from retally.web.guard import Guard
from retally.web.openapi import ERRORS
from retally.web.site import Site

_LARGEST_BODY = 4 * 10**6


def create_app(workspace: Workspace, site: Site) -> FastAPI:
    app = FastAPI(
        title="Retally",
        version=version("retally"),
        description="Import evaluation runs, read their counts and findings, and amend the rules.",
        openapi_url=None,
        max_body_size=_LARGEST_BODY,
        default_response_class=Response,
    )
    app.state.workspace, app.state.site = workspace, site
    for router in _routers(pages):
        app.include_router(router, include_in_schema=False)
    for router in _routers(api):
        app.include_router(router, prefix="/api/v1", responses=ERRORS)
    app.mount("/static", Assets())
    handle_errors(app)
    app.add_middleware(Guard, site=site)
    return app


def _routers(package: ModuleType) -> Iterator[APIRouter]:
    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        yield importlib.import_module(module.name).router
