"""The review as the report tells it."""

from itertools import islice

from msgspec import Struct

from retally.audits.access import Access
from retally.audits.counts import Count
from retally.audits.review.board import Progress, board_of, how_many
from retally.audits.review.checks import SpotCheck, spot_checks
from retally.audits.review.findings import Known, known_findings
from retally.audits.review.opinions import SecondOpinions, second_opinions
from retally.audits.review.queue import GroupRow, Queue
from retally.store import review

_GROUPS = 30


class Summary(Struct):
    progress: Progress
    beyond_queue: int
    """Labelled outputs that are in no group of this count."""
    only_by_group: int
    """Labelled outputs that have group labels alone."""
    people: list[str]
    groups: list[GroupRow]
    """Those with labels and the largest stake."""
    opinions: SecondOpinions
    checks: list[SpotCheck]
    findings: list[Known]
    """Those that were confirmed, dismissed or resolved."""


def summarise(access: Access, count: Count) -> Summary | None:
    """None if nobody has reviewed anything."""
    with access.workspace.db.read() as connection:
        if not review.head(connection, access.audit.id):
            return None
    board = board_of(access, count)
    queue, labelled = Queue(board), board.labelled()
    progress = queue.opinions.progress()
    begun = (group for group in queue.groups() if board.at(group.members).labelled.any())
    return Summary(
        progress,
        len(labelled) - progress.labelled,
        how_many(queue.opinions.only_by_group()),
        sorted(name for name, theirs in board.at(labelled).labelled_by.items() if theirs.any()),
        queue.group_rows(list(islice(begun, _GROUPS))),
        second_opinions(board),
        spot_checks(access),
        [known for known in known_findings(count) if known.standing],
    )
