from pathlib import Path
from typing import TYPE_CHECKING

import click

from retally.cli.options import FILE, json_option, workspace_options
from retally.cli.stored import audit_option, existing_workspace
from retally.cli.terminal import printable

if TYPE_CHECKING:
    from retally.audits.verifying import Verification

_SIGNS = {"passed": "ok", "incomplete": "partly", "failed": "FAILED"}
_CLOSINGS = {
    "passed": "Verified.",
    "incomplete": "No fault was found, but not everything could be rechecked.",
    "failed": "Verification failed.",
}


@click.command("verify")
@click.argument("file", required=False, type=FILE)
@audit_option("Only this stored audit. By default, all of them.")
@click.option("--expect", metavar="HASH", help="The ledger's head, as a report gives it.")
@json_option
@workspace_options
def command(
    file: Path | None,
    audit_id: int | None,
    expect: str | None,
    as_json: bool,
    data: Path | None,
    database: str | None,
) -> None:
    """Recheck stored audits, or the exported one in FILE. Exits with 1 on any fault."""
    import msgspec

    from retally import codec
    from retally.audits.transfer.offline import verify_file
    from retally.audits.verifying import verify
    from retally.audits.verifying.chain import expected_hash
    from retally.cli.following import progress_bar
    from retally.cli.stored import chosen_audit, chosen_audits

    expect = expected_hash(expect)
    if file and audit_id:
        raise click.UsageError("Give an exported file or --audit, not both.")
    results: list[tuple[int | None, str, Verification]] = []
    with progress_bar() as show:
        if file:
            results.append((None, file.name, verify_file(file, expect, show)))
        else:
            with existing_workspace(data, database) as workspace:
                one = expect and [chosen_audit(workspace, audit_id)]
                for audit in one or chosen_audits(workspace, audit_id):
                    results.append((audit.id, audit.name, verify(workspace, audit, expect, show)))
    if as_json:
        listed = [{"id": key, "name": name, **msgspec.to_builtins(r)} for key, name, r in results]
        click.echo(codec.encode({"audits": listed}))
    else:
        click.echo("\n\n".join(_described(*result) for result in results))
    if any(found.outcome == "failed" for *_, found in results):
        raise click.exceptions.Exit(1)


def _described(audit_id: int | None, name: str, found: "Verification") -> str:
    lines = [name if audit_id is None else f"Audit {audit_id}: {name}"]
    for check in found.checks:
        lines.append(f"  {_SIGNS[check.outcome]:<7} {check.name:<9} {check.summary}".rstrip())
        notes = [*check.faults]
        if unlisted := check.total_faults - len(check.faults):
            notes.append(f"And {unlisted:,} more.")
        notes += [f"Not rechecked: {why}" for why in check.not_rechecked]
        lines += [f"{'':10}{note}" for note in notes]
    if found.ledger_head:
        lines.append(f"Ledger head (entry {found.ledger_number}): {found.ledger_head}")
    lines.append(_CLOSINGS[found.outcome])
    # A name with a line break in it must not pass for a line of the verdict.
    return "\n".join(printable(line).replace("\n", "\\n") for line in lines)
