from pathlib import Path

import click

from retally.cli.options import FILE_OR_FOLDER, open_workspace, spec_option, workspace_options


@click.command("serve")
@click.argument("paths", metavar="[PATH...]", nargs=-1, type=FILE_OR_FOLDER)
@click.option(
    "--host", default="127.0.0.1", envvar="RETALLY_HOST", show_default=True, show_envvar=True
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8640,
    envvar="RETALLY_PORT",
    show_default=True,
    show_envvar=True,
    help="0 takes any free port.",
)
@click.option(
    "--url",
    envvar="RETALLY_URL",
    show_envvar=True,
    help="The address that people use. Needed behind a proxy, or to listen beyond this machine.",
)
@click.option(
    "--jobs/--no-jobs",
    default=True,
    envvar="RETALLY_JOBS",
    show_envvar=True,
    help="Run imports and counts here, or leave them to `retally worker`.",
)
@spec_option
@workspace_options
def command(
    paths: tuple[Path, ...],
    host: str,
    port: int,
    url: str | None,
    jobs: bool,
    spec: Path | None,
    data: Path | None,
    database: str | None,
) -> None:
    """Start the dashboard, importing any paths first."""
    from retally.audits import signin
    from retally.audits.catalogue import import_paths
    from retally.audits.heartbeat import takeover_time
    from retally.audits.textfiles import read_text
    from retally.cli.lasting import until_stopped
    from retally.web.server import listen, serve
    from retally.web.site import Site

    Site.listening_on(host, port, url)
    takeover_time()
    with (
        until_stopped(),
        open_workspace(data, database) as workspace,
        listen(host, port) as listener,
    ):
        site = Site.listening_on(host, listener.getsockname()[1], url)
        owner = signin.owner(workspace)
        if paths:
            import_paths(workspace, owner, paths, read_text(spec) if spec else None)
        greeting = f"Retally keeps its data in {workspace.data}\n"
        if secret := signin.link_at_start(workspace, shared=bool(url)):
            greeting += (
                f"Sign in with this link, which works once:\n\n    {site.url}/signin/{secret}\n"
            )
        else:
            greeting += f"Sign in at {site.url}\nLocked out? See `retally user --help`."
        serve(workspace, site, listener, jobs=jobs, on_ready=lambda: click.echo(greeting))
