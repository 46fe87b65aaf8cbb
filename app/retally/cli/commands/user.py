import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from retally.cli.options import open_workspace, workspace_options
from retally.cli.terminal import printable

if TYPE_CHECKING:
    from retally.audits.workspace import Workspace
    from retally.store.audits import Role


def _address(_: click.Context, __: click.Parameter, url: str | None) -> str:
    from retally.web.site import checked_url

    return checked_url(url or f"http://127.0.0.1:{os.environ.get('RETALLY_PORT') or 8640}")


url_option = click.option(
    "--url",
    envvar="RETALLY_URL",
    show_envvar=True,
    callback=_address,
    help="The server's address, for the link. By default, the usual port on this machine.",
)


@contextmanager
def _opened(data: Path | None, database: str | None) -> Iterator["Workspace"]:
    from retally.audits import signin

    with open_workspace(data, database) as workspace:
        signin.owner(workspace)
        yield workspace


@click.group("user")
def command() -> None:
    """Manage the people on a server, from a machine that can reach its database."""


def _subcommand(name: str) -> Callable[[Callable[..., None]], click.Command]:
    return lambda function: command.command(name)(workspace_options(function))


@_subcommand("list")
def list_people(**place: Any) -> None:
    """Show everyone who has an account."""
    from retally.audits.accounts import people

    with _opened(**place) as workspace:
        everyone = people.everyone(workspace)
    width = max(len(person.name) for person in everyone)
    for person in everyone:
        facts = {
            "admin": person.is_admin,
            "disabled": person.disabled,
            "password": person.has_password,
            "single sign-on": person.has_identity,
        }
        listed = ", ".join(fact for fact, holds in facts.items() if holds)
        click.echo(printable(f"{person.name:{width}}  {listed}".rstrip()))


@_subcommand("invite")
@click.argument("note", default="")
@click.option("--admin", is_flag=True, help="The new person becomes an admin.")
@url_option
def invite(note: str, admin: bool, url: str, **place: Any) -> None:
    """Print a link by which one person makes an account. NOTE says who it is for."""
    from retally.audits.accounts import invitations

    with _opened(**place) as workspace:
        click.echo(f"{url}/join/{invitations.invite(workspace, None, note, as_admin=admin)}")


@_subcommand("link")
@click.argument("name", required=False)
@url_option
def link(name: str | None, url: str, **place: Any) -> None:
    """Print a link that signs you in once, as NAME or as the first admin."""
    from retally.audits import signin
    from retally.audits.accounts import people

    with _opened(**place) as workspace:
        person = people.enabled(people.named(workspace, name)) if name else signin.owner(workspace)
        click.echo(f"{url}/signin/{signin.new_link(workspace, person, signin.SHORT_LINK_LIFETIME)}")


@_subcommand("reset")
@click.argument("name")
@url_option
def reset(name: str, url: str, **place: Any) -> None:
    """Shut every way into NAME's account, and print a link that sets a new password."""
    from retally.audits.accounts import passwords, people

    with _opened(**place) as workspace:
        click.echo(f"{url}/reset/{passwords.reset(workspace, people.named(workspace, name).id)}")


def _change(name: str, outcome: str, place: dict[str, Any], **values: bool) -> None:
    from retally.audits.accounts import people

    with _opened(**place) as workspace:
        person = people.change(workspace, people.named(workspace, name).id, **values)
    click.echo(printable(f"{person.name} is {outcome}."))


@_subcommand("disable")
@click.argument("name")
def disable(name: str, **place: Any) -> None:
    """Keep NAME from signing in, and end their sessions and tokens. Their work stays."""
    _change(name, "disabled", place, disabled=True)


@_subcommand("enable")
@click.argument("name")
def enable(name: str, **place: Any) -> None:
    """Let NAME sign in again."""
    _change(name, "enabled", place, disabled=False)


@_subcommand("admin")
@click.argument("name")
@click.option("--remove", is_flag=True, help="NAME stops being an admin.")
def admin(name: str, remove: bool, **place: Any) -> None:
    """Make NAME an admin."""
    _change(name, "not an admin" if remove else "an admin", place, is_admin=not remove)


@_subcommand("role")
@click.argument("name")
@click.argument("role", type=click.Choice(["viewer", "member", "owner"]))
@click.option("--audit", type=click.IntRange(1, 2**31 - 1), required=True, help="The audit's id.")
def set_role(name: str, role: "Role", audit: int, **place: Any) -> None:
    """Give NAME a role in an audit, such as one whose only owner has left."""
    from retally.audits.accounts import members, people

    with _opened(**place) as workspace:
        person = people.named(workspace, name)
        members.set_role(workspace, audit, person.id, role)
    click.echo(printable(f"{person.name} has the role {role} in audit {audit}."))
