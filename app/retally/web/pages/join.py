"""Following an invitation."""

from fastapi import APIRouter, Request, Response

from retally.audits.accounts import invitations
from retally.audits.accounts.invitations import Offer
from retally.audits.accounts.single_signon import Purpose
from retally.errors import ConflictError, InputError
from retally.store.users import User
from retally.web.access import Anyone, site_of, workspace_of
from retally.web.links import Links
from retally.web.rendering import go_to, page
from retally.web.sessions import Typed, with_session
from retally.web.visits import visit_provider

router = APIRouter()


def _form(
    request: Request, user: User | None, offer: Offer, name: str = "", error: str = ""
) -> Response:
    return page(
        request,
        "accounts/join.html",
        status=400 if error else 200,
        offer=offer,
        is_of_use=user and invitations.is_of_use_to(workspace_of(request), offer, user),
        provider=site_of(request).provider,
        name=name,
        error=error,
    )


@router.get("/join/{secret}")
def join_page(request: Request, user: Anyone, secret: str) -> Response:
    return _form(request, user, invitations.offer_of(workspace_of(request), secret))


@router.post("/join/{secret}")
def join(
    request: Request,
    user: Anyone,
    secret: str,
    name: Typed = "",
    password: Typed = "",
    through: Typed = "password",
) -> Response:
    workspace = workspace_of(request)
    offer = invitations.offer_of(workspace, secret)
    then = Links(offer.audit.id).page() if offer.audit else "/"
    try:
        if user:
            invitations.accept(workspace, offer, user)
            return go_to(request, then)
        if through == "provider":
            purpose = Purpose(then, invitation_id=offer.invitation.id, name=name)
            return visit_provider(request, purpose)
        session = invitations.join(workspace, offer, name, password)
    except (InputError, ConflictError) as error:
        return _form(request, user, offer, name, str(error))
    return with_session(request, go_to(request, then), session)
