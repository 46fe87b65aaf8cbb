from pathlib import Path

import click

from retally.cli.options import workspace_options
from retally.cli.stored import audit_option, existing_workspace, output_option, save, stored_audit


@click.command("export")
@audit_option("The audit to export. Needed if there are several.")
@output_option("The file to write, or - for standard output. By default, named after the audit.")
@workspace_options
def command(
    audit_id: int | None, output: Path | None, data: Path | None, database: str | None
) -> None:
    """Write an audit whole to one file, which `retally import` opens elsewhere."""
    from retally.audits.catalogue import file_name
    from retally.audits.transfer.exporting import SUFFIX, export_audit

    with existing_workspace(data, database) as workspace:
        access = stored_audit(workspace, audit_id)
        save(export_audit(access), output, file_name(access.audit, SUFFIX))
