"""The `retally` command. Each module of `commands` is one command, named after it.

Commands import what they need when they run, so that help comes at once.
"""

import importlib
import pkgutil
from typing import Any

import click

from retally.cli import commands
from retally.cli.terminal import printable
from retally.errors import RetallyError
from retally.garbage import collect_less_often


class _Refusal(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name.rstrip("_") for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module in pkgutil.iter_modules(commands.__path__):
            if module.name.rstrip("_") == cmd_name:
                found = importlib.import_module(f"{commands.__name__}.{module.name}")
                command: click.Command = found.command
                return command
        return None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except RetallyError as error:
            raise _Refusal(printable(str(error))) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="retally")
def main() -> None:
    """Audit LLM evaluation results: is that score the model, or the harness?"""
    collect_less_often()
