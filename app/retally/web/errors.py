"""Every error as one shape: {"error": message} from the API, and a page or a notice elsewhere."""

import logging

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from retally import errors
from retally.audits.outages import outage_message
from retally.web.access import SignInNeededError
from retally.web.links import address
from retally.web.rendering import as_json, go_to, is_partial, page

logger = logging.getLogger(__name__)

_STATUS = {
    SignInNeededError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.LimitError: 413,
    errors.UnavailableError: 503,
}
_TITLES = {403: "Not allowed", 404: "Not found", 500: "Something went wrong", 503: "Not available"}
_PLAINLY = {
    404: "There is nothing at this address.",
    413: "The request is too large for this address.",
}


def handle_errors(app: FastAPI) -> None:
    handled = errors.RetallyError, RequestValidationError, HTTPException, ClientDisconnect
    for kind in (*handled, OperationalError, Exception):
        app.add_exception_handler(kind, _reply)


def _reply(request: Request, error: Exception) -> Response:
    status, message = _explain(error)
    if request.url.path.startswith("/api/"):
        response = as_json({"error": message}, status)
    elif status == 401:
        wanted = request.url.path + (f"?{request.url.query}" if request.url.query else "")
        back = request.method == "GET" and not is_partial(request) and wanted != "/"
        return go_to(request, address("/signin", next=wanted if back else None))
    elif is_partial(request):
        response = page(request, "errors/notice.html", status=status, message=message)
        response.headers.update({"hx-retarget": "#notices", "hx-reswap": "innerHTML"})
        response.headers["hx-push-url"] = "false"
    else:
        title = _TITLES.get(status, "That did not work")
        response = page(request, "errors/page.html", status=status, title=title, message=message)
    if isinstance(error, HTTPException) and error.headers:
        response.headers.update(error.headers)
    return response


def _explain(error: Exception) -> tuple[int, str]:
    if isinstance(error, errors.RetallyError):
        return next((s for kind, s in _STATUS.items() if isinstance(error, kind)), 400), str(error)
    if isinstance(error, RequestValidationError):
        faults = (f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
        return 400, "; ".join(faults) + "."
    if isinstance(error, HTTPException):
        return error.status_code, _PLAINLY.get(error.status_code, f"{error.detail}.")
    if isinstance(error, ClientDisconnect):
        return 400, "The request was cut off before its end. Nothing was stored."
    if message := outage_message(error):
        logger.warning("A request failed: %s", getattr(error, "orig", error))
        return 503, message
    if isinstance(error, OperationalError):
        # Only an error with no handler of its own is passed on to the server's log.
        logger.error("A request failed", exc_info=error)
    return 500, "Retally failed unexpectedly. The server's log has the details; please report them."
