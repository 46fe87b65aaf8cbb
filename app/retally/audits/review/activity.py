"""What teammates did, newest first."""

from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from retally.audits.counts import Count, load_count
from retally.audits.figures import cell_name, plural
from retally.audits.review import acts, comments
from retally.audits.review.backlog import backlog_of
from retally.audits.review.board import Board, board_of
from retally.audits.review.findings import last_raised
from retally.audits.review.layers import covered_by
from retally.audits.review.reads import read_at
from retally.audits.review.vocabulary import check_choice
from retally.store import review
from retally.store.review import Act, Kind

PAGE = 50


class Happening(Struct):
    act: Act
    """Without its label or comment, where that is hidden or was removed."""
    about: str
    """Its output, group, cell or finding, in words."""
    hidden: bool
    """By independent mode."""
    undoable: bool


def activity(
    board: Board,
    before: int | None = None,
    person: str | None = None,
    kind: str | None = None,
    limit: int = PAGE,
) -> list[Happening]:
    access = board.access
    if kind:
        check_choice("kind", kind, get_args(Kind))
    equal = {name: value for name, value in (("author", person), ("kind", kind)) if value}
    with access.workspace.db.read() as connection:
        recent = review.latest(connection, access.audit.id, limit, before, **equal)
    checks = {act.check_number for act in recent} - {None}
    boards = {None: board} | {check: board_of(access, board.count, check) for check in checks}
    happenings = []
    for act in recent:
        hidden = not _is_shown(boards[act.check_number], act)
        blank = hidden or (act.kind == "comment" and act.undone)
        shown = replace(act, value=None, text=None, start=None, stop=None) if blank else act
        about = _about(board.count, act)
        happenings.append(Happening(shown, about, hidden, acts.may_undo(access, act)))
    return happenings


def _is_shown(board: Board, act: Act) -> bool:
    if act.kind == "comment":
        return comments.is_shown(board, act)
    if act.kind not in ("label", "settle") or act.author == board.access.user.name:
        return True
    return not board.independent or board.reveals(covered_by(act, board.count))


def _about(latest: Count, act: Act) -> str:
    count = load_count(latest.workspace, latest.audit_id, act.count_number or latest.number)
    if act.finding is not None:
        return last_raised(count, act.finding)[1].message
    where = "" if act.run_id is None else cell_name(count.cell(act.run_id))
    if act.run_id is not None and act.position is not None:
        return f"{read_at(count, (act.run_id, act.position)).output.item} in {where}"
    if act.group_key is not None:
        return " in ".join(filter(None, [backlog_of(count).group(act.group_key).label, where]))
    return where or ("" if act.n is None else plural(act.n, "output"))
