from pathlib import Path
from typing import Any

import click

from retally.cli.options import open_workspace, workspace_options
from retally.cli.stored import existing_workspace
from retally.cli.terminal import printable


@click.group("endpoint")
def command() -> None:
    """Set the model servers that re-runs may be sent to."""


@command.command("add")
@click.argument("name")
@click.option(
    "--provider", required=True, help="ollama, openai, vllm, llama.cpp, openrouter or compatible."
)
@click.option("--url", default="", help="By default, the provider's usual address.")
@click.option("--key-variable", default="", help="The environment variable that holds the key.")
@click.option("--concurrency", type=int, help="Requests at once. By default 4, and 1 for Ollama.")
@click.option("--timeout", type=int, help="Seconds for one request. By default 600.")
@workspace_options
def add(data: Path | None, database: str | None, **fields: Any) -> None:
    """Add an endpoint. Nothing is sent to it."""
    from retally.audits.reruns.endpoints import EndpointForm, save_endpoint

    with open_workspace(data, database) as workspace:
        endpoint = save_endpoint(workspace, EndpointForm(**fields))
    click.echo(printable(f"Added {endpoint.name}, at {endpoint.url}"))


@command.command("list")
@workspace_options
def list_(data: Path | None, database: str | None) -> None:
    """Name, kind, address and key variable of each."""
    from retally.audits.reruns.endpoints import list_endpoints

    with existing_workspace(data, database) as workspace:
        for each in list_endpoints(workspace):
            fields = each.name, each.provider, each.url, each.key_variable or "no key"
            click.echo(printable("\t".join(fields)))


@command.command("remove")
@click.argument("name")
@workspace_options
def remove(name: str, data: Path | None, database: str | None) -> None:
    """Remove an endpoint. Finished re-runs stay."""
    from retally.audits.reruns.endpoints import remove_endpoint

    with existing_workspace(data, database) as workspace:
        remove_endpoint(workspace, name)
