"""The Rules page: suggestions, the draft, its blind preview, and registering it."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, Request, Response, UploadFile

from retally.audits import counting, counts, jobs, textfiles
from retally.audits.access import Access
from retally.audits.amending import drafts, guards, suggestions
from retally.audits.amending.offers import offer_of
from retally.audits.amending.preview import Effect, Preview
from retally.audits.amending.standing import standing_of
from retally.errors import ConflictError, InputError
from retally.reading import RuleSet
from retally.web import rule_forms
from retally.web.access import Member, Viewer
from retally.web.links import Links
from retally.web.rendering import attachment, go_to, page
from retally.web.values import CountNumber

router = APIRouter(prefix="/audits/{audit_id}/rules")

Text = Annotated[str, Form()]
Index = Annotated[int, Form(ge=0)]
Editor = Literal["forms", "toml"]

_LISTED = 10
_MORE = 25


@router.get("")
def rules_page(request: Request, access: Viewer, edit: Editor = "forms") -> Response:
    if not counts.history(access):
        return go_to(request, Links(access.audit.id).page())
    return _rules_page(request, access, edit=edit)


def _rules_page(request: Request, access: Access, status: int = 200, **shown: object) -> Response:
    job = next(iter(jobs.jobs_of(access, limit=1)), None)
    standing = standing_of(access)
    context = {
        "job": job,
        "standing": standing,
        "count": standing.count,
        "draft": drafts.draft_of(access, standing),
        "suggestions": suggestions.offered(standing.count),
        "offer": offer_of(access),
        "RULE_FORMS": rule_forms.RULE_FORMS,
        "edit": "forms",
        "typed": {},
        "refused": {},
    }
    return page(request, "rules/page.html", status=status, **context | shown)


def _changing(
    request: Request, access: Access, place: str, change: Callable[[], object], **kept: object
) -> Response:
    """Back to the page, which shows a refusal at `place` with all that was typed."""
    try:
        address = change() or Links(access.audit.id).page("/rules")
    except (InputError, ConflictError) as error:
        status = 409 if isinstance(error, ConflictError) else 400
        return _rules_page(request, access, status, refused={place: str(error)}, **kept)
    return go_to(request, str(address))


@router.get("/rules.toml")
def rules_file(access: Viewer) -> Response:
    text = standing_of(access).rules.to_toml().encode(errors="backslashreplace")
    return Response(text, headers=attachment("rules.toml"), media_type="application/toml")


@router.get("/content-errors")
def content_errors(request: Request, access: Viewer, count: CountNumber = None) -> Response:
    shown = counts.find_count(access, count)
    errors = suggestions.content_errors(shown)
    return page(
        request, "rules/content_errors.html", links=Links.of(shown), count=shown, errors=errors
    )


@router.post("/draft/suggested")
def take_suggestions(
    request: Request, access: Member, index: Annotated[list[int], Form()], count: CountNumber = None
) -> Response:
    rules = suggestions.suggested_rules(counts.find_count(access, count), index)
    return _changing(request, access, "draft", partial(drafts.add, access, *rules))


@router.post("/draft/add")
def add_rule(
    request: Request, access: Member, form: Annotated[rule_forms.Typed, Depends(rule_forms.typed)]
) -> Response:
    def add() -> None:
        drafts.add(access, drafts.rule_of(rule_forms.rule_fields(form)))

    return _changing(request, access, "add", add, typed=form)


@router.post("/draft/drop")
def drop_rule(request: Request, access: Member, index: Index, version: Text) -> Response:
    return _changing(request, access, "draft", partial(drafts.drop, access, index, version))


@router.post("/draft/restore")
def restore_rule(request: Request, access: Member, index: Index, version: Text) -> Response:
    return _changing(request, access, "draft", partial(drafts.restore, access, index, version))


@router.post("/draft/discard")
def discard_draft(request: Request, access: Member) -> Response:
    return _changing(request, access, "draft", partial(drafts.discard, access))


@router.post("/draft/text")
def type_rules(request: Request, access: Member, toml: Text = "") -> Response:
    return _take_text(request, access, toml, "The draft")


@router.post("/draft/file")
def upload_rules(request: Request, access: Member, file: UploadFile) -> Response:
    name = file.filename or "The file"
    try:
        text = textfiles.text_of(file.file.read(textfiles.LARGEST + 1), name)
    except InputError as error:
        return _rules_page(request, access, 400, refused={"draft": str(error)})
    return _take_text(request, access, text, name)


def _take_text(request: Request, access: Access, text: str, name: str) -> Response:
    def save() -> None:
        drafts.save(access, RuleSet.from_toml(text, name))

    return _changing(request, access, "draft", save, edit="toml", typed={"toml": text})


@router.get("/preview")
def preview(
    request: Request,
    access: Member,
    version: str,
    after: str | None = None,
    only: Effect | None = None,
) -> Response:
    """One step, which asks for the next. With `only`, it lengthens one list."""
    standing = standing_of(access)
    draft = drafts.draft_of(access, standing)
    address = partial(Links(access.audit.id).page, "/rules/preview", version=version)
    try:
        draft.require(version)
        reading = Preview(standing, draft.rules, after)
    except (InputError, ConflictError) as error:
        return page(request, "rules/preview_stopped.html", message=str(error))
    if only:
        step = reading.listing(_MORE, only)
        return page(request, "rules/preview_more.html", step=step, only=only, further=address)
    return page(
        request,
        "rules/preview_step.html",
        step=reading.survey(_LISTED),
        breaches=[] if after else guards.breaches(standing, draft.rules),
        further=address,
    )


@router.post("/register")
def register(request: Request, access: Member, version: Text, reason: Text = "") -> Response:
    def enter() -> str:
        _, job = drafts.register(access, version, reason)
        return Links(access.audit.id).page("/compare", job=job.id)

    return _changing(request, access, "register", enter, typed={"reason": reason})


@router.post("/count-again")
def count_again(request: Request, access: Member) -> Response:
    job = counting.count_again(access)
    return go_to(request, Links(access.audit.id).page("/compare", job=job.id))
