from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from retally.cli.options import FILE, FILE_OR_FOLDER, spec_option, workspace_options
from retally.cli.stored import audit_option, existing_workspace, output_option, save, stored_audit

if TYPE_CHECKING:
    from retally.audits.access import Access

_FORMATS = ("html", "csv", "md", "tex")
_DIMENSION = click.Choice(["model", "task", "variant"])


@click.command("report")
@click.argument("paths", metavar="[PATH...]", nargs=-1, type=FILE_OR_FOLDER)
@audit_option("A stored audit, instead of paths. Needed if there are several.")
@click.option("--count", type=click.IntRange(1, 2**31 - 1), metavar="N", help="An earlier count.")
@spec_option
@click.option("--rules", type=FILE, help="Count run files under these rules, marked unregistered.")
@output_option("The file to write, or - for standard output.")
@click.option(
    "--format",
    "kind",
    type=click.Choice(_FORMATS),
    help="The whole report, or the matrix alone. By default as the output's name ends, or html.",
)
@click.option(
    "--show",
    "number",
    type=click.Choice(["reported", "recounted", "change", "answered", "cut"]),
    help="The number in the matrix.",
)
@click.option("--rows", type=_DIMENSION, help="The matrix's rows.")
@click.option("--columns", type=_DIMENSION, help="The matrix's columns.")
@click.option("--filter", "matching", default="", metavar="WORDS", help="Only cells so named.")
@workspace_options
def command(
    paths: tuple[Path, ...],
    audit_id: int | None,
    count: int | None,
    spec: Path | None,
    rules: Path | None,
    output: Path | None,
    kind: Any,
    data: Path | None,
    database: str | None,
    **layout: Any,
) -> None:
    """Write the report of a stored audit, an exported one, or run files."""
    from retally.audits.catalogue import file_name
    from retally.audits.counts import find_count
    from retally.audits.reports.contents import report_of
    from retally.audits.reports.sheets import Layout, sheet_of
    from retally.audits.reports.tables import WRITERS
    from retally.web.reporting import report_file

    ending = output.suffix.lower().lstrip(".") if output else ""
    kind = kind or (ending if ending in _FORMATS else "html")
    if kind == "html" and any(layout.values()):
        raise click.UsageError(
            "--show, --rows, --columns and --filter need --format csv, md or tex."
        )
    if paths and audit_id:
        raise click.UsageError("Give paths or --audit, not both.")
    with _audit(paths, audit_id, spec, rules, data, database) as (access, kept):
        if kind == "html":
            html = report_file(report_of(access, count, kept=kept))
            save([html], output, file_name(access.audit, "-report.html"))
        else:
            sheet = sheet_of(find_count(access, count), Layout(**layout))
            save([WRITERS[kind].write(sheet)], output, None)


@contextmanager
def _audit(
    paths: tuple[Path, ...],
    audit_id: int | None,
    spec: Path | None,
    rules: Path | None,
    data: Path | None,
    database: str | None,
) -> Iterator[tuple["Access", bool]]:
    """Also says whether its ledger is kept anywhere."""
    from retally.audits.local import audit_paths
    from retally.audits.transfer.archive import is_export
    from retally.audits.transfer.offline import opened
    from retally.limits import Limits

    exported = len(paths) == 1 and is_export(paths[0], Limits.from_environment())
    if paths and not exported:
        with audit_paths(paths, spec, rules) as (access, _):
            yield access, False
    elif spec or rules:
        raise click.UsageError("--spec and --rules are for run files. An audit has its own.")
    elif exported:
        with opened(paths[0]) as access:
            yield access, True
    else:
        with existing_workspace(data, database) as workspace:
            yield stored_audit(workspace, audit_id), True
