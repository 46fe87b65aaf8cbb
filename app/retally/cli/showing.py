"""A count in the terminal: as JSON, or for people."""

from collections.abc import Mapping
from typing import Any

import click

from retally import codec
from retally.audits.counts import Count
from retally.audits.summary import Summary, summarise
from retally.store.jobs import Job


def show_count(count: Count, job: Job, *, as_json: bool) -> None:
    show_summary(summarise(count), job.result, as_json=as_json)


def show_summary(summary: Summary, result: Mapping[str, Any], *, as_json: bool) -> None:
    """`result` is that of the import job."""
    if as_json:
        click.echo(codec.encode(summary))
        return
    from retally.cli.printout import print_summary

    print_summary(summary, result)
