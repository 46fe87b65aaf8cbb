"""Values that come in a URL, bounded so that no database is asked for a number it cannot hold."""

from typing import Annotated, Any, get_origin

import msgspec
from fastapi import Path, Query, Request

from retally.analysis import Selection
from retally.errors import InputError
from retally.outputs import to_bytes
from retally.web.links import unquote_text

LARGEST = 2**31 - 1

PathId = Annotated[int, Path(ge=0, le=LARGEST)]
QueryId = Annotated[int, Query(ge=0, le=LARGEST)]
Offset = Annotated[int, Query(ge=0, le=LARGEST)]
CountNumber = Annotated[
    int | None, Query(ge=1, le=LARGEST, description="The count's number. The latest if left out.")
]

_FIELDS = {
    field.name: get_origin(field.type) is tuple for field in msgspec.structs.fields(Selection)
}


def texts(**descriptions: str) -> dict[str, Any]:
    """For the `openapi_extra` of a route that reads these with `query_value`."""
    return _in_query(
        {name: {"type": "string", "description": about} for name, about in descriptions.items()}
    )


def _in_query(schemas: dict[str, Any]) -> dict[str, Any]:
    return {
        "parameters": [{"name": name, "in": "query", "schema": s} for name, s in schemas.items()]
    }


SCORER = texts(scorer="The run's first if left out.")
SEARCH = texts(q='Words that must all occur, "a phrase", or -word to leave out.')
_NAMED = texts(
    finding="The kind of one of the cell's findings.", alike="The key of a group of endings."
)
_SELECTION = _in_query(msgspec.json.schema(Selection)["$defs"]["Selection"]["properties"])
FILTERS = {
    "parameters": [
        each for part in (SCORER, SEARCH, _NAMED, _SELECTION) for each in part["parameters"]
    ]
}
"""For the `openapi_extra` of a route that takes a scorer and a selection."""


def query_values(request: Request, name: str) -> list[str]:
    """Unlike Starlette's, these keep the lone surrogates that a name in an upload may hold."""
    prefix = to_bytes(f"{name}=")
    pairs = request.scope["query_string"].split(b"&")
    return [unquote_text(pair[len(prefix) :]) for pair in pairs if pair.startswith(prefix)]


def query_value(request: Request, name: str) -> str | None:
    return next(iter(query_values(request, name)), None)


def scorer_of(request: Request) -> str | None:
    return query_value(request, "scorer")


def search_of(request: Request) -> str:
    return (query_value(request, "q") or "").strip()


def selection_of(request: Request) -> Selection:
    given: dict[str, object] = {}
    for name, repeats in _FIELDS.items():
        if values := [value for value in query_values(request, name) if value]:
            given[name] = values if repeats else values[-1]
    try:
        return msgspec.convert(given, Selection, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"The filter in the address cannot be used: {error}.") from error
