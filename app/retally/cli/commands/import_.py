from pathlib import Path

import click

from retally.cli.options import (
    FILE,
    FILE_OR_FOLDER,
    json_option,
    open_workspace,
    spec_option,
    workspace_options,
)


@click.command("import")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=FILE_OR_FOLDER)
@click.option("--audit", "audit_id", type=click.IntRange(1, 2**31), help="Add to this audit.")
@click.option("--name", help="The name of the new audit. By default, that of the first path.")
@spec_option
@click.option("--rules", type=FILE, help="Then register these rules, and count under them.")
@json_option
@workspace_options
def command(
    paths: tuple[Path, ...],
    audit_id: int | None,
    name: str | None,
    spec: Path | None,
    rules: Path | None,
    as_json: bool,
    data: Path | None,
    database: str | None,
) -> None:
    """Keep run files in an audit, for the dashboard to show."""
    from retally.audits import amendments, signin, worker
    from retally.audits.catalogue import import_paths
    from retally.audits.counts import find_count
    from retally.audits.textfiles import read_text
    from retally.cli.following import follow
    from retally.cli.showing import show_count
    from retally.reading import RuleSet

    rule_set = RuleSet.from_toml(read_text(rules), str(rules)) if rules else None
    with open_workspace(data, database) as workspace:
        owner, spec_text = signin.owner(workspace), read_text(spec) if spec else None
        access, job = import_paths(workspace, owner, paths, spec_text, name=name, audit_id=audit_id)
        click.echo(f"Importing into audit {access.audit.id}.", err=True)
        with worker.running(workspace):
            job = follow(access, job)
            if rule_set is not None:
                follow(access, amendments.register(access, rule_set)[1])
        show_count(find_count(access), job, as_json=as_json)
