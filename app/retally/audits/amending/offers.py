"""Reasons to count again. An old count stays as it is, whatever the reason."""

from dataclasses import dataclass

from retally.audits.access import Access
from retally.audits.amending.guards import Breach, lapsed
from retally.audits.amending.standing import standing_of
from retally.audits.jobs import jobs_of
from retally.reading import READER_VERSION

_RECENT_JOBS = 20


@dataclass(frozen=True)
class Offer:
    reasons: list[str]
    """Empty if a new count would be the same as the latest, or one is under way."""
    lapsed: list[Breach]
    """Guards that this release's reader breaks."""


def offer_of(access: Access) -> Offer:
    # Read before the count, so that a job which ends in between does not look abandoned.
    busy = any(job.active for job in jobs_of(access, _RECENT_JOBS))
    standing = standing_of(access)
    basis, number = standing.count.basis, standing.count.number
    reasons = []
    if basis.registered and not standing.is_counted:
        reasons.append(
            f"The ledger has a change that count {number} does not follow: its count failed or "
            "was cancelled."
        )
    if basis.reader_version != READER_VERSION:
        reasons.append(
            f"Count {number} was read by reader version {basis.reader_version}, and this release "
            f"has version {READER_VERSION}."
        )
    if basis.unavailable:
        reasons.append(f"Count {number} lacks scores, since a metric could not run at the time.")
    return Offer([] if busy else reasons, list(lapsed(standing).values()))
