"""A count in the terminal."""

import click

from retally import codec
from retally.audits import figures
from retally.audits.counts import Count
from retally.audits.summary import summarise
from retally.cli.terminal import printable
from retally.store.jobs import Job


def show_count(count: Count, job: Job, *, as_json: bool) -> None:
    if as_json:
        click.echo(codec.encode(summarise(count)))
        return
    for cause in count.diagnosis.causes:
        click.echo(printable(f"{cause.severity.upper()}  {cause.message}"))
    for cell in count.cells:
        scores = f"{figures.score(cell.reported)}  {figures.score(cell.recounted)}"
        click.echo(printable(f"{scores}  {cell.n}  {figures.cell_name(cell)}"))
