"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from retally.audits.workspace import Workspace

F = TypeVar("F", bound=Callable[..., Any])

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)

spec_option = click.option("--spec", type=FILE, help="Maps home-made files and states the tasks.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")


def workspace_options(command: F) -> F:
    data = click.option(
        "--data",
        type=click.Path(file_okay=False, path_type=Path),
        envvar="RETALLY_DATA",
        show_envvar=True,
        help="The folder for uploads and SQLite. By default, your account's folder for app data.",
    )
    database = click.option(
        "--database",
        metavar="URL",
        envvar="RETALLY_DATABASE",
        show_envvar=True,
        help="postgresql://USER:PASSWORD@HOST/NAME, instead of SQLite in the data folder.",
    )
    return data(database(command))


def open_workspace(data: Path | None, database: str | None) -> "Workspace":
    from platformdirs import user_data_path

    from retally.audits.workspace import Location, Workspace

    folder = data or user_data_path("retally", appauthor=False)
    return Workspace(Location(folder.absolute(), database))
