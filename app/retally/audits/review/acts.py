"""Putting what someone did on record, and taking it back."""

from collections.abc import Sequence

from retally.audits.access import Access
from retally.errors import ConflictError, ForbiddenError, InputError, LimitError, NotFoundError
from retally.store import review
from retally.store.review import Act, Kind, Place

MOST_CHARACTERS = 10_000


def put(access: Access, kind: Kind, places: Sequence[Place] = (), **values: object) -> Act:
    with access.workspace.db.write() as connection:
        return review.add(
            connection, access.audit.id, places, kind=kind, author=access.user.name, **values
        )


def get(access: Access, number: int) -> Act:
    with access.workspace.db.read() as connection:
        found = review.latest(connection, access.audit.id, 1, number=number)
    if not found:
        raise NotFoundError(f"This audit's review has no act {number}.")
    return found[0]


def standing(access: Access, kind: Kind, **equal: object) -> list[Act]:
    """The acts of a kind that were not undone, oldest first."""
    with access.workspace.db.read() as connection:
        return review.find(connection, access.audit.id, kind, after=0, undone=False, **equal)


def words(text: str, what: str) -> str:
    """`text` as it is kept, where some is needed."""
    text = text.replace("\r\n", "\n").strip()
    if not text:
        raise InputError(f"{what} cannot be empty.")
    if len(text) > MOST_CHARACTERS:
        raise LimitError(
            f"{what} can have {MOST_CHARACTERS:,} characters, and this one has {len(text):,}."
        )
    return text


def may_undo(access: Access, act: Act) -> bool:
    if act.undone or not access.is_at_least("member"):
        return False
    is_own, is_owner = act.author == access.user.name, access.is_at_least("owner")
    allowed = {"label": is_own, "comment": is_own or is_owner, "settle": is_owner, "assign": True}
    return allowed.get(act.kind, False)


def undo(access: Access, number: int) -> Act:
    """Take back a label, a settlement, a comment or an assignment. What stood before returns."""
    act = get(access, number)
    if not act.undone and not may_undo(access, act):
        raise ForbiddenError(
            "You can undo your own labels and comments, and any assignment. "
            "An owner can also undo settlements, and remove any comment."
        )
    values = {"kind": "undo", "author": access.user.name, "check_number": act.check_number}
    with access.workspace.db.write() as connection:
        undoing = review.add(connection, access.audit.id, (), refers_to=number, **values)
        if not review.mark_undone(connection, access.audit.id, number):
            raise ConflictError("That was undone already.")
    return undoing


def set_independent(access: Access, independent: bool) -> Act:
    return put(access, "mode", value="independent" if independent else "open")
