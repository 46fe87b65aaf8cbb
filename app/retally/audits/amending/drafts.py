"""A person's draft of the rules. It starts from the rules in force, and scores nothing."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256

from msgspec.structs import replace

from retally import codec
from retally.audits.access import Access
from retally.audits.amending.standing import Standing, checked_reason, turn_of
from retally.audits.amendments import amend
from retally.errors import ConflictError
from retally.reading import Rule, RuleSet
from retally.store import drafts
from retally.store.jobs import Job
from retally.store.ledger import Entry

_STALE = "The draft has changed since this page was loaded. Look at it again before going on."


@dataclass(frozen=True)
class Draft:
    rules: RuleSet
    in_force: RuleSet

    @property
    def differs(self) -> bool:
        return self.rules.rules != self.in_force.rules

    @property
    def withdrawn(self) -> list[Rule]:
        """The rules in force that the draft leaves out."""
        return [rule for rule in self.in_force.rules if rule not in self.rules.rules]

    @property
    def version(self) -> str:
        """Lets a page say which draft it showed, and against which rules in force."""
        return sha256(codec.encode([self.rules.rules, self.in_force.rules])).hexdigest()[:16]

    def require(self, version: str) -> None:
        if version != self.version:
            raise ConflictError(_STALE)


def draft_of(access: Access, standing: Standing) -> Draft:
    with access.workspace.db.read() as connection:
        kept = drafts.get(connection, access.audit.id, access.user.id)
    rules = replace(standing.rules, reason=None) if kept is None else RuleSet.from_dict(kept)
    return Draft(rules, standing.rules)


@dataclass
class _Edit:
    draft: Draft
    rules: list[Rule]
    reason: str | None


@contextmanager
def _editing(access: Access, *, checked: bool = True) -> Iterator[_Edit]:
    with turn_of(access) as turn:
        draft = draft_of(access, turn.standing)
        edit = _Edit(draft, list(draft.rules.rules), draft.rules.reason)
        yield edit
        rules = RuleSet(tuple(dict.fromkeys(edit.rules)), edit.reason)
        if checked:
            turn.standing.check(rules)
        if set(rules.rules) == set(draft.in_force.rules) and not rules.reason:
            drafts.remove(turn.connection, access.audit.id, access.user.id)
        else:
            drafts.put(turn.connection, access.audit.id, access.user.id, rules.to_dict())


def save(access: Access, rules: RuleSet) -> None:
    """Take these rules as the whole draft."""
    with _editing(access) as edit:
        edit.rules, edit.reason = list(rules.rules), rules.reason


def add(access: Access, *rules: Rule) -> None:
    with _editing(access) as edit:
        edit.rules += rules


def drop(access: Access, index: int, version: str) -> None:
    # A later contract may refuse several of a draft's rules, and each must be free to go.
    with _editing(access, checked=False) as edit:
        edit.draft.require(version)
        del edit.rules[index : index + 1]


def restore(access: Access, index: int, version: str) -> None:
    """Take back one of the rules in force that the draft leaves out."""
    with _editing(access) as edit:
        edit.draft.require(version)
        edit.rules += edit.draft.withdrawn[index : index + 1]


def discard(access: Access) -> None:
    with access.workspace.db.write() as connection:
        drafts.remove(connection, access.audit.id, access.user.id)


def register(access: Access, version: str, reason: str) -> tuple[Entry, Job]:
    """Register the very draft that the person saw."""
    reason = checked_reason(reason, "An amendment")
    with turn_of(access) as turn:
        draft = draft_of(access, turn.standing)
        draft.require(version)
        if not draft.differs:
            raise ConflictError("The draft is the same as the rules in force. Change it first.")
        drafts.remove(turn.connection, access.audit.id, access.user.id)
        return amend(turn, draft.rules, reason)


def rule_of(fields: Mapping[str, object]) -> Rule:
    return RuleSet.from_dict({"rule": [dict(fields)]}, "The new rule").rules[0]
