"""The set-up screen: columns, task and references picked from an upload, with a preview."""

from collections import defaultdict
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response

from retally.audits import receipts
from retally.audits.access import Access
from retally.audits.setup import columns, screen
from retally.audits.setup import form as forms
from retally.audits.setup.kept import Kept, kept_files, start
from retally.errors import InputError
from retally.web.access import Member
from retally.web.links import Links, unquote_text
from retally.web.pages.uploads import spec_file
from retally.web.rendering import go_to, is_partial, page
from retally.web.values import PathId, query_value

router = APIRouter(prefix="/audits/{audit_id}/jobs/{job_id}/setup")


async def _form(request: Request) -> forms.Form:
    """Parsed here, since wide tables have more columns than Starlette allows a form fields."""
    form = defaultdict(list)
    for pair in filter(None, (await request.body()).split(b"&")):
        name, _, value = pair.partition(b"=")
        form[unquote_text(name)].append(unquote_text(value))
    return dict(form)


Form = Annotated[forms.Form, Depends(_form)]


def _kept(access: Access, job_id: int, form: forms.Form) -> Kept:
    ids = [*form.get("added", ()), *form.get("fresh", ())]
    return kept_files(
        access, job_id, [int(one) for one in ids if one.isdecimal() and len(one) < 19]
    )


def _show(
    request: Request, kept: Kept, shown: screen.Screen, name: str, refusal: str | None = None
) -> Response:
    return page(
        request,
        "setup/form.html" if is_partial(request) else "setup/page.html",
        status=400 if refusal else 200,
        kept=kept,
        screen=shown,
        problem=refusal or shown.problem,
        audit_name=name,
        forms=forms,
        columns=columns,
        formats=receipts.FORMAT_NAMES,
    )


@router.get("")
def setup_page(request: Request, access: Member, job_id: PathId) -> Response:
    kept = kept_files(access, job_id)
    shown = screen.first_screen(kept, query_value(request, "task"))
    return _show(request, kept, shown, kept.new_name)


@router.post("")
def change(request: Request, access: Member, job_id: PathId, form: Form) -> Response:
    """Show the form's picks. With an `action`, download their spec or import under it."""
    kept, name = _kept(access, job_id, form), forms.one(form, "audit_name")
    shown, action = screen.next_screen(kept, form), forms.one(form, "action")
    if action == "download" and shown.usable:
        return spec_file(shown.shown)
    if action != "import":
        return _show(request, kept, shown, name)
    if shown.blocks:
        return _show(request, kept, shown, name, shown.problem)
    try:
        job = start(kept, shown.shown, name)
    except InputError as error:
        return _show(request, kept, shown, name, str(error))
    return go_to(request, Links(job.audit_id).page(f"/jobs/{job.id}"))
