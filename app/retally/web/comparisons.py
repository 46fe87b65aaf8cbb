"""The two sides and the filter that an address names, for the routes that compare counts."""

from typing import Annotated, Literal

from fastapi import Depends, Query, Request
from pydantic import Field

from retally.audits.amending.comparing import Filter, Move
from retally.web.values import LARGEST, scorer_of

Old = Annotated[
    Annotated[int, Field(ge=1, le=LARGEST)] | Literal["reported"] | None,
    Query(description="A count's number, or `reported`. The count before if left out."),
]


def _filter(
    request: Request,
    move: Move | None = None,
    before: str | None = None,
    after: str | None = None,
    repair: str | None = None,
    run: int | None = None,
    scorer: str | None = None,
) -> Filter:
    return Filter(move, before, after, repair, run, scorer and scorer_of(request))


Wanted = Annotated[Filter, Depends(_filter)]
