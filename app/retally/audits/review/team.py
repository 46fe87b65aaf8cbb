"""Who reviews what."""

from collections import defaultdict
from dataclasses import dataclass

from msgspec import Struct

from retally.audits.access import Access
from retally.audits.review import acts
from retally.audits.review.backlog import Backlog, Indexes, union
from retally.audits.review.board import Board, how_many
from retally.errors import ConflictError, InputError
from retally.store import audits, review
from retally.store.review import Act

Share = str | int
"""A group's key, or a run's id."""


class Assigning(Struct, forbid_unknown_fields=True):
    """Name a `group` or a `run`. Either can be assigned to several people."""

    person: str
    group: str | None = None
    run: int | None = None


@dataclass(frozen=True)
class Assignments:
    by_share: dict[Share, list[Act]]

    def people(self, share: Share) -> list[str]:
        return [act.text or "" for act in self.by_share.get(share, ())]

    def outputs_of(self, person: str, backlog: Backlog) -> Indexes:
        """An assignment follows its group from count to count, unlike a label."""
        parts = []
        for share in self.by_share:
            if person not in self.people(share):
                continue
            if isinstance(share, str) and share in backlog.groups:
                parts.append(backlog.groups[share].members)
            elif isinstance(share, int) and share in backlog.layout.sizes:
                parts.append(backlog.layout.in_run(backlog.members, share))
        return union(parts, backlog.layout.size)


def assignments(access: Access) -> Assignments:
    by_share = defaultdict(list)
    for act in acts.standing(access, "assign"):
        by_share[act.group_key or act.run_id or 0].append(act)
    return Assignments(dict(by_share))


def reviewers(access: Access) -> list[str]:
    """The names of those who may label."""
    with access.workspace.db.read() as connection:
        members = audits.members(connection, access.audit.id)
    return [each.name for each in members if each.role != "viewer" and not each.disabled]


def assign(board: Board, wish: Assigning) -> Act:
    """Assigning the same again changes nothing."""
    access = board.access
    if (wish.group is None) == (wish.run is None):
        raise InputError("Name either a group or a run to assign.")
    if wish.group is not None:
        board.backlog.group(wish.group)
    if wish.run is not None:
        board.count.cell(wish.run)
    _check_reviewers(access, [wish.person])
    values = {"text": wish.person, "group_key": wish.group, "run_id": wish.run}
    with access.workspace.db.write() as connection:
        audits.lock(connection, access.audit.id)
        same = review.find(connection, access.audit.id, "assign", after=0, undone=False, **values)
        if same:
            return same[0]
        return review.add(connection, access.audit.id, (), **_origin(board), **values)


def toggle(board: Board, wish: Assigning) -> Share:
    """Assign or, if the person has it already, take it away."""
    share = wish.group or wish.run or 0
    held = [a for a in assignments(board.access).by_share.get(share, ()) if a.text == wish.person]
    if held:
        acts.undo(board.access, held[0].number)
    else:
        assign(board, wish)
    return share


def _origin(board: Board) -> dict[str, object]:
    return {"kind": "assign", "author": board.access.user.name, "count_number": board.count.number}


def share_out(board: Board, people: list[str]) -> list[Act]:
    """Deal the unfinished groups that nobody has, largest first, to whoever has least to do."""
    access, backlog = board.access, board.backlog
    if not people:
        raise InputError("Choose at least one person to share the groups among.")
    _check_reviewers(access, people)

    def left(indexes: Indexes) -> int:
        return how_many(~board.at(indexes).labelled)

    taken = assignments(access)
    loads = {person: left(taken.outputs_of(person, backlog)) for person in people}
    free = {key: left(g.members) for key, g in backlog.groups.items() if key not in taken.by_share}
    if not any(free.values()):
        raise ConflictError("Every unfinished group is assigned already.")
    dealt = []
    with access.workspace.db.write() as connection:
        for key in sorted(filter(free.get, free), key=lambda key: -free[key]):
            person = min(loads, key=loads.__getitem__)
            loads[person] += free[key]
            values = _origin(board) | {"text": person, "group_key": key}
            dealt.append(review.add(connection, access.audit.id, (), **values))
    return dealt


def _check_reviewers(access: Access, people: list[str]) -> None:
    known = reviewers(access)
    for person in people:
        if person not in known:
            raise InputError(
                f"{person!r} is no member or owner of this audit. Choose from: {', '.join(known)}."
            )
