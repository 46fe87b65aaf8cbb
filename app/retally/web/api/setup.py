"""Setting up an import: the proposal, a preview under any spec, and the import itself."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from msgspec import Struct

from retally.audits.setup.kept import kept_files, start
from retally.audits.setup.looking import Look, Preview, first_look, look, preview
from retally.audits.uploads import Delivery
from retally.formats import Proposal, Spec
from retally.store.audits import Upload
from retally.web.access import Member
from retally.web.openapi import returns, takes
from retally.web.receiving import UNBOUNDED, UPLOAD_BODY, json_body, receive
from retally.web.rendering import as_json
from retally.web.shapes import JobState
from retally.web.values import PathId

router = APIRouter(prefix="/audits/{audit_id}/jobs/{job_id}/setup", tags=["set-up"])


class Setup(Struct, forbid_unknown_fields=True):
    spec: str
    """As TOML."""
    uploads: list[int] = []
    """The ids of files that were added, such as a table of references."""
    name: str | None = None
    """Of the new audit, where one is made."""


class SetupState(Struct):
    spec: str
    """As TOML, with the mapping written out."""
    problem: str | None
    proposal: Proposal
    previews: list[Preview]


Body = Annotated[Setup, Depends(json_body(Setup))]


def _state(found: Look) -> Response:
    previews = [preview(found.spec, task) for task in found.proposal.tasks]
    return as_json(SetupState(found.spec.to_toml(), found.problem, found.proposal, previews))


@router.get("", responses=returns(SetupState))
def propose_setup(access: Member, job_id: PathId) -> Response:
    """What an ended import's files hold, a spec to start from, and what else could be picked."""
    return _state(first_look(kept_files(access, job_id)))


@router.post("/preview", responses=returns(SetupState), openapi_extra=takes(Setup))
def preview_setup(access: Member, job_id: PathId, body: Body) -> Response:
    """The same under your spec. Nothing is imported."""
    kept = kept_files(access, job_id, body.uploads)
    return _state(look(kept, Spec.from_toml(body.spec, "The spec")))


@router.post(
    "/files",
    status_code=201,
    responses=returns(list[Upload], 201),
    openapi_extra=UPLOAD_BODY,
    max_body_size=UNBOUNDED,
)
async def add_setup_files(request: Request, access: Member, job_id: PathId) -> Response:
    """Keep a schema or a table of references, to name in `uploads`. Nothing is imported."""

    def keep(files: Delivery, _: dict[str, str]) -> list[Upload]:
        kept_files(access, job_id)
        return files.keep(access)

    return as_json(await receive(request, keep), 201)


@router.post("", status_code=202, responses=returns(JobState, 202), openapi_extra=takes(Setup))
def import_setup(access: Member, job_id: PathId, body: Body) -> Response:
    """Import the files under this spec: into a new audit, if their first import succeeded."""
    job = start(kept_files(access, job_id, body.uploads), body.spec, body.name)
    return as_json(JobState.of(job), 202)
