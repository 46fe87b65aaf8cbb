from pathlib import Path
from typing import Any

import click

from retally.cli.options import FILE, json_option, workspace_options
from retally.cli.stored import audit_option, existing_workspace, stored_audit

_ID = click.IntRange(1, 2**31 - 1)


@click.command("rerun")
@click.argument("run_id", metavar="[RUN]", type=_ID, required=False)
@audit_option("The audit that holds the run. Needed if there are several.")
@click.option("--endpoint", metavar="NAME", help="Send to this endpoint. See `retally endpoint`.")
@click.option(
    "--batch",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write an OpenAI batch file instead. Import its results later.",
)
@click.option("--model", help="The model's name at the endpoint. By default, the run's.")
@click.option("--only-unanswered", is_flag=True, help="Keep the answered. The score is mixed.")
@click.option("--no-schema", is_flag=True, help="Do not hold decoding to a schema.")
@click.option(
    "--thinking",
    type=click.Choice(["off", "low", "default"]),
    help="By default off, if the run shows reasoning. For OpenAI, low.",
)
@click.option("--cap", type=int, help="The most tokens of one reply. By default, a suggested cap.")
@click.option("--temperature", type=float, help="By default the run's, or else the server's.")
@click.option("--server-temperature", is_flag=True, help="Send no temperature.")
@click.option("--prompts", type=FILE, help="A table with the columns item and prompt.")
@click.option("--continue", "resumed", type=_ID, metavar="ID", help="Go on with a stopped re-run.")
@click.option("--finish", type=_ID, metavar="ID", help="Count a re-run, with gaps as errors.")
@click.option("-y", "--yes", is_flag=True, help="Confirm the plan without being asked.")
@json_option
@workspace_options
def command(
    run_id: int | None,
    audit_id: int | None,
    resumed: int | None,
    finish: int | None,
    yes: bool,
    as_json: bool,
    data: Path | None,
    database: str | None,
    **options: Any,
) -> None:
    """Ask a model again for a cut-off run. Shows the plan, and sends nothing until you confirm.

    Without RUN, lists the audit's re-runs and the runs that could use one.
    """
    if sum(choice is not None for choice in (run_id, resumed, finish)) > 1:
        raise click.UsageError("Give only one of RUN, --continue and --finish.")
    if options["endpoint"] and options["batch"]:
        raise click.UsageError("Give --endpoint or --batch, and not both.")
    if run_id is None and any(
        value is not None and value is not False for value in options.values()
    ):
        raise click.UsageError("Settings go with RUN. `retally rerun` alone lists the runs.")
    from retally.cli.rerunning import Session

    with existing_workspace(data, database) as workspace:
        session = Session(stored_audit(workspace, audit_id), yes=yes, as_json=as_json)
        if run_id is not None:
            session.start(run_id, **options)
        elif rerun_id := resumed or finish:
            session.resume(rerun_id, as_it_is=finish is not None)
        else:
            session.survey()
