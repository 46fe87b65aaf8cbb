"""For commands that read a stored audit and write a file."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from retally.cli.options import F, open_workspace
from retally.errors import InputError, NotFoundError, UnavailableError

if TYPE_CHECKING:
    from retally.audits.access import Access
    from retally.audits.workspace import Workspace
    from retally.store.audits import Audit

_MOST_NAMED = 20


def audit_option(help_text: str) -> Callable[[F], F]:
    kind = click.IntRange(1, 2**31 - 1)
    return click.option("--audit", "audit_id", type=kind, metavar="ID", help=help_text)


def output_option(help_text: str) -> Callable[[F], F]:
    kind = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
    return click.option("-o", "--output", type=kind, help=help_text)


def existing_workspace(data: Path | None, database: str | None) -> "Workspace":
    """A mistyped folder must not become a new, empty one."""
    if data and not database and not (data / "retally.db").is_file():
        raise NotFoundError(f"{data} holds no Retally database. Check --data, or give --database.")
    return open_workspace(data, database)


def chosen_audits(workspace: "Workspace", audit_id: int | None) -> list["Audit"]:
    """The one with that id, or all."""
    from retally.audits.catalogue import all_audits

    found = [audit for audit in all_audits(workspace) if audit_id in (None, audit.id)]
    if not found:
        which = "no audit" if audit_id is None else f"no audit {audit_id}"
        raise NotFoundError(f"There is {which} in {workspace.db.url}. Check --data and --database.")
    return found


def chosen_audit(workspace: "Workspace", audit_id: int | None) -> "Audit":
    """The one with that id, or the only one."""
    found = chosen_audits(workspace, audit_id)
    if len(found) > 1:
        listed = "".join(f"\n  {audit.id}  {audit.name}" for audit in found[-_MOST_NAMED:])
        raise InputError(f"There are {len(found):,} audits. Choose one with --audit ID:{listed}")
    return found[0]


def stored_audit(workspace: "Workspace", audit_id: int | None) -> "Access":
    """Whoever can open the database can read all of it, so no membership is asked for."""
    from retally.audits import signin
    from retally.audits.access import Access

    audit = chosen_audit(workspace, audit_id)
    return Access(workspace, signin.owner(workspace), audit, "viewer")


def save(chunks: Iterable[bytes], output: Path | None, default_name: str | None) -> None:
    """Whole or not at all. Only a file that was named is replaced. With no name, it is printed."""
    path = output or Path(default_name or "-")
    if str(path) == "-":
        sys.stdout.buffer.writelines(chunks)
        return
    if output is None and path.exists():
        raise InputError(f"{path} exists already. Name it with -o to replace it, or name another.")
    special = path.exists() and not path.is_file()
    partial = path if special else path.with_name(f".{path.name}.part")
    try:
        with partial.open("wb") as file:
            file.writelines(chunks)
        if not special:
            partial.replace(path)
    except OSError as error:
        raise UnavailableError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        if not special:
            partial.unlink(missing_ok=True)
    click.echo(f"Wrote {path}", err=True)
