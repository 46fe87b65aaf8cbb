from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click
from click.core import ParameterSource

from retally.cli.options import (
    FILE,
    FILE_OR_FOLDER,
    json_option,
    open_workspace,
    spec_option,
    workspace_options,
)

if TYPE_CHECKING:
    from retally.reading import RuleSet


class _Order(NamedTuple):
    paths: Sequence[Path]
    spec: str | None
    name: str | None
    audit_id: int | None
    rules: "RuleSet | None"
    as_json: bool


@click.command("import")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=FILE_OR_FOLDER)
@click.option("--audit", "audit_id", type=click.IntRange(1, 2**31 - 1), help="Add to this audit.")
@click.option("--name", help="The name of the new audit. By default, that of the first path.")
@spec_option
@click.option("--rules", type=FILE, help="Then register these rules, and count under them.")
@json_option
@click.option(
    "--server", metavar="URL", help="Upload to this server, with the API token in RETALLY_TOKEN."
)
@workspace_options
def command(
    paths: tuple[Path, ...],
    audit_id: int | None,
    name: str | None,
    spec: Path | None,
    rules: Path | None,
    as_json: bool,
    server: str | None,
    data: Path | None,
    database: str | None,
) -> None:
    """Keep run files in an audit, here or on a server, for the dashboard to show."""
    from retally.audits.textfiles import read_text
    from retally.reading import RuleSet

    sources = map(click.get_current_context().get_parameter_source, ("data", "database"))
    if server is not None and ParameterSource.COMMANDLINE in sources:
        raise click.UsageError(
            "With --server, the server keeps the audit. Drop --data and --database."
        )
    rule_set = RuleSet.from_toml(read_text(rules), str(rules)) if rules else None
    order = _Order(paths, read_text(spec) if spec else None, name, audit_id, rule_set, as_json)
    if server is None:
        _import_here(order, data, database)
    else:
        _import_there(order, server)


def _import_here(order: _Order, data: Path | None, database: str | None) -> None:
    from retally.audits import amendments, signin, worker
    from retally.audits.catalogue import import_paths
    from retally.audits.counts import find_count
    from retally.cli.following import follow
    from retally.cli.showing import show_count

    with open_workspace(data, database) as workspace:
        access, job = import_paths(
            workspace,
            signin.owner(workspace),
            order.paths,
            order.spec,
            name=order.name,
            audit_id=order.audit_id,
        )
        click.echo(f"Importing into audit {access.audit.id}.", err=True)
        with worker.running(workspace, brief=True):
            job = follow(access, job)
            if order.rules is not None:
                follow(access, amendments.register(access, order.rules)[1])
        show_count(find_count(access), job, as_json=order.as_json)


def _import_there(order: _Order, server: str) -> None:
    from retally.cli.remote import Remote
    from retally.cli.showing import show_summary

    with closing(Remote(server)) as remote:
        job = remote.upload(order.paths, order.spec, order.name, order.audit_id)
        click.echo(f"Importing into {remote.url}/audits/{job.audit_id}", err=True)
        job = remote.follow(job)
        if order.rules is not None:
            remote.follow(remote.register(job.audit_id, order.rules.to_toml()))
        show_summary(remote.summary(job.audit_id), job.result, as_json=order.as_json)
