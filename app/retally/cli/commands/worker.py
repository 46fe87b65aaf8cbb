import signal
import threading
from pathlib import Path

import click

from retally.cli.options import open_workspace, workspace_options
from retally.errors import UnavailableError


@click.command("worker")
@click.option(
    "--check",
    is_flag=True,
    help="Start nothing. Exit with 0 if a worker on this machine is alive, and otherwise with 1.",
)
@workspace_options
def command(check: bool, data: Path | None, database: str | None) -> None:
    """Run imports and counts for a server.

    Give it the server's database and data folder. Any number of workers share the work, and take
    over from one that dies.
    """
    if check:
        _check(data, database)
    else:
        _work(data, database)


def _check(data: Path | None, database: str | None) -> None:
    from retally.audits.heartbeat import beats_on_this_machine

    try:
        with open_workspace(data, database) as workspace:
            alive = beats_on_this_machine(workspace)
    except UnavailableError as error:
        raise click.ClickException(str(error)) from error
    if not alive:
        raise click.ClickException("No worker on this machine has been heard from lately.")
    click.echo("A worker on this machine is alive.")


def _work(data: Path | None, database: str | None) -> None:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())

    from retally.audits import worker
    from retally.cli.lasting import until_stopped

    with until_stopped(), open_workspace(data, database) as workspace:
        worker.check_data_folder(workspace)
        with worker.running(workspace) as name:
            click.echo(f"Worker {name} is waiting for jobs in {workspace.db.url}")
            stop.wait()
