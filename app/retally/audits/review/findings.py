"""What the team made of each finding, from count to count."""

from datetime import datetime

from msgspec import Struct

from retally.analysis import SEVERITIES, Cause, Severity
from retally.audits.access import Access
from retally.audits.counts import Count, find_count, load_count
from retally.audits.review import acts
from retally.audits.review.vocabulary import check_choice
from retally.errors import InputError, NotFoundError
from retally.store import ledger, review
from retally.store.ledger import Entry
from retally.store.review import Act

STATES = ("open", "confirmed", "dismissed", "resolved")
_MENDING = ("amendment", "contract")


class Standing(Struct, frozen=True):
    state: str
    author: str
    time: datetime
    reason: str | None
    entry: int | None
    """The ledger entry that resolved it."""
    outgrown: bool = False
    """It has since reached other cells, or become more severe."""

    @property
    def recedes(self) -> bool:
        return self.state in ("dismissed", "resolved") and not self.outgrown


class Known(Struct):
    """A finding that this count or an earlier one raised."""

    key: str
    kind: str
    severity: Severity
    message: str
    count: int
    """The last count that raised it."""
    standing: Standing | None


class _Raised(Struct, frozen=True):
    """The little of a count that is needed once a later one has replaced it."""

    ledger_number: int
    causes: dict[str, Cause]


def _raised(count: Count, number: int) -> _Raised:
    def load() -> tuple[_Raised, int]:
        then = load_count(count.workspace, count.audit_id, number)
        causes = {cause.key: cause for cause in then.diagnosis.causes}
        return _Raised(then.basis.ledger_number, causes), 1000 * (1 + len(then.findings))

    return count.workspace.remember(("review findings", count.audit_id, number), load)


def last_raised(count: Count, key: str) -> tuple[int, Cause]:
    """The number of the last count, up to this one, that raised a finding, and the finding."""
    for number in range(count.number, 0, -1):
        if cause := _raised(count, number).causes.get(key):
            return number, cause
    raise NotFoundError("No count of this audit raised such a finding.")


def mendings(count: Count) -> list[Entry]:
    """The ledger's amendments and contract changes, oldest first."""
    with count.workspace.db.read() as connection:
        entries = ledger.entries(connection, count.audit_id)
    return [entry for entry, _ in entries if entry.kind in _MENDING]


def rule(
    access: Access,
    key: str,
    state: str,
    reason: str = "",
    entry: int | None = None,
    count_number: int | None = None,
) -> Act:
    check_choice("state", state, STATES)
    count = find_count(access, count_number)
    seen_in, _ = last_raised(count, key)
    if state == "resolved" and entry not in [each.number for each in mendings(count)]:
        raise InputError(
            "Only an amendment or a contract change resolves a finding. "
            "Register one under Rules, and name its ledger entry."
        )
    needs_words = state == "dismissed" or reason.strip()
    return acts.put(
        access,
        "finding",
        finding=key,
        value=state,
        text=acts.words(reason, "The reason") if needs_words else None,
        refers_to=entry if state == "resolved" else None,
        count_number=seen_in,
    )


def standings(count: Count) -> dict[str, Standing]:
    """By the cause's key, for the findings that someone has ruled on."""
    with count.workspace.db.read() as connection:
        last_word = {act.finding: act for act in review.find(connection, count.audit_id, "finding")}
    now = _raised(count, count.number).causes
    found = {}
    for key, act in last_word.items():
        assert key is not None and act.value is not None and act.count_number is not None
        if act.value != "open":
            then = _raised(count, act.count_number).causes[key]
            grown = key in now and count.number > act.count_number and _outgrew(now[key], then)
            found[key] = Standing(
                act.value, act.author, act.created_at, act.text, act.refers_to, grown
            )
    return found


def _outgrew(now: Cause, then: Cause) -> bool:
    runs, earlier = ({finding.run_id for finding in cause.findings} for cause in (now, then))
    return not runs <= earlier or SEVERITIES.index(now.severity) < SEVERITIES.index(then.severity)


def known_findings(count: Count) -> list[Known]:
    """Those of this count, worst first, and then those that have vanished.

    One that vanished with the first count under an amendment is resolved by that amendment.
    """
    ruled, entries = standings(count), mendings(count)
    known: dict[str, Known] = {}
    for number in range(count.number, 0, -1):
        raised = _raised(count, number)
        following = _raised(count, min(number + 1, count.number)).ledger_number
        between = [entry for entry in entries if raised.ledger_number < entry.number <= following]
        for key, cause in raised.causes.items():
            standing = ruled.get(key)
            if between and not (standing and standing.state == "resolved"):
                last = between[-1]
                standing = Standing("resolved", last.author, last.time, last.reason, last.number)
            found = Known(key, cause.kind, cause.severity, cause.message, number, standing)
            known.setdefault(key, found)
    return list(known.values())


def known_finding(count: Count, key: str) -> Known:
    last_raised(count, key)
    return next(known for known in known_findings(count) if known.key == key)
