from pathlib import Path

import click

from retally.cli.options import FILE, FILE_OR_FOLDER, json_option, spec_option


@click.command("audit")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=FILE_OR_FOLDER)
@spec_option
@click.option("--rules", type=FILE, help="Count under these rules. They are marked unregistered.")
@json_option
@click.option(
    "--fail-on",
    type=click.Choice(["high", "medium", "low"]),
    help="Exit with 1 if a finding is this severe or worse.",
)
def command(
    paths: tuple[Path, ...],
    spec: Path | None,
    rules: Path | None,
    as_json: bool,
    fail_on: str | None,
) -> None:
    """Audit run files, with no server and nothing kept."""
    from retally.analysis import SEVERITIES
    from retally.audits.counts import find_count
    from retally.audits.local import audit_paths
    from retally.cli.showing import show_count

    with audit_paths(paths, spec, rules) as (access, job):
        count = find_count(access)
        show_count(count, job, as_json=as_json)
    failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1] if fail_on else ()
    if any(finding.severity in failing for finding in count.findings):
        raise click.exceptions.Exit(1)
