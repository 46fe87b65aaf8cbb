"""Runs every check over an audit."""

from retally.audits.figures import plural
from retally.audits.uploads import folder_of
from retally.audits.verifying import chain, contents
from retally.audits.verifying.agreement import checked_counts
from retally.audits.verifying.holdings import Holdings, holdings_of
from retally.audits.verifying.progress import Meter, Progress, silently
from retally.audits.verifying.recounting import Recount
from retally.audits.verifying.results import Check, Verification, worst_outcome
from retally.audits.workspace import Workspace
from retally.store.audits import Audit
from retally.store.snapshots import snapshot


def verify(
    workspace: Workspace, audit: Audit, expect: str | None = None, progress: Progress = silently
) -> Verification:
    """Recheck a stored audit, as it is at this moment. Nothing is written."""
    with snapshot(workspace.db) as connection:
        held = holdings_of(connection, audit.id, folder_of(workspace, audit))
        return examine(held, expect, progress, reread=True)


def examine(
    held: Holdings, expect: str | None, progress: Progress, *, reread: bool
) -> Verification:
    """Without `reread` no reader and no model is run, so any release gives the same result."""
    expect = chain.expected_hash(expect)
    names = "Uploads", "Outputs", "Ledger", "Counts", "Readings"
    uploads, outputs, ledger, counts, readings = checks = [Check(name) for name in names]

    progress("Checking uploads", 0, 0)
    files = contents.check_uploads(held, uploads)
    pictures = contents.check_images(held, outputs)
    runs = contents.runs_of(held, outputs)
    total = sum(run.n for run in runs.values())
    advance = Meter(progress, "Checking outputs", total)
    for run in runs.values():
        contents.check_outputs(held, run, pictures, outputs, advance)
    outputs.summary = f"{plural(total, 'output')} in {plural(len(runs), 'run')}"
    outputs.summary += f", and {plural(len(pictures), 'image')}" if pictures else ""

    links = chain.check_chain(held, ledger)
    chain.check_names(links, runs.values(), files, ledger)
    if expect:
        chain.check_expected(links, expect, ledger)

    with readings.reading("The table of tallies"):
        recount = Recount(held, readings, progress, reread=reread)
        for number, body in checked_counts(held, links, runs, counts):
            with readings.reading(f"Count {number}"):
                recount.count(number, body, runs)
        readings.summary = f"{plural(recount.readings, 'reading')} made and scored again"
    return Verification(
        outcome=worst_outcome(checks),
        ledger_number=links.number,
        ledger_head=links.head,
        checks=checks,
    )
