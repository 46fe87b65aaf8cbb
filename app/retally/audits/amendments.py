"""Changing the rules: on record first, counted afterwards."""

from retally.audits.access import Access
from retally.audits.counts import find_count
from retally.audits.jobs import submit
from retally.audits.terms import record
from retally.errors import InputError
from retally.reading import RuleSet
from retally.scoring import check_rules
from retally.store.jobs import Job
from retally.store.ledger import Entry


def register(access: Access, rules: RuleSet) -> tuple[Entry, Job]:
    """Put `rules` in force for the whole audit, in place of any earlier ones, and count again."""
    reason = (rules.reason or "").strip()
    if not reason:
        raise InputError(
            'An amendment needs a reason. In a rules file, put reason = "..." on the first line.'
        )
    contracts = find_count(access).basis.contracts
    for contract in contracts.values():
        check_rules(rules, contract)
    with access.workspace.db.write() as connection:
        entry = record(
            connection,
            access.audit.id,
            "amendment",
            author=access.user.name,
            reason=reason,
            contracts=contracts,
            rules=rules.to_dict(),
        )
        return entry, submit(connection, access, "count", occasion=reason)
