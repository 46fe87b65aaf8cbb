"""`retally rerun`: the plan, the question, the progress and the result, in a terminal."""

import json
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from retally import codec
from retally.audits.access import Access
from retally.audits.counts import find_count
from retally.audits.figures import cell_name, plural, score, span
from retally.audits.reruns import batches, standing, wording
from retally.audits.reruns.endpoints import find_endpoint
from retally.audits.reruns.outlines import PlanOutline, RerunOutline, candidates_in
from retally.audits.reruns.planning import Plan, plan_of, wishes_of
from retally.audits.reruns.prompts import keep_prompts
from retally.audits.uploads import delivery
from retally.cli.following import progress_bar
from retally.cli.stored import save
from retally.cli.terminal import printable
from retally.errors import InputError, UnavailableError

_PROMPT_SHOWN = 600


@dataclass(frozen=True)
class Session:
    access: Access
    yes: bool
    as_json: bool

    def survey(self) -> None:
        access = self.access
        found, candidates = standing.list_reruns(access), candidates_in(find_count(access))
        if self.as_json:
            reruns = [RerunOutline.of(access, each) for each in found]
            click.echo(codec.encode({"runs": [cell for cell, _ in candidates], "reruns": reruns}))
            return
        for cell, n in candidates:
            self._say(
                f"run {cell.run_id}  {cell_name(cell)}: {n:,} of {cell.n:,} cut off or failed"
            )
        if not candidates:
            self._say("No run has a cut-off, empty or failed output.")
        for each in found:
            rerun = each.rerun
            self._say(
                f"re-run {rerun.id}  of run {rerun.run_id}, {wording.summary(rerun.settings)}: "
                f"{each.state}, {each.replies:,} of {plural(rerun.requests, 'reply', 'replies')}"
            )

    def start(
        self,
        run_id: int,
        *,
        endpoint: str | None,
        batch: Path | None,
        prompts: Path | None,
        only_unanswered: bool,
        no_schema: bool,
        **settings: Any,
    ) -> None:
        access = self.access
        settings |= {"scope": "unanswered" if only_unanswered else "all"}
        settings |= {"constrained": not no_schema}
        if endpoint:
            settings["endpoint"] = find_endpoint(access.workspace, endpoint).id
        if prompts:
            with delivery(access.workspace) as files:
                files.add_paths([prompts])
                settings["prompts"] = keep_prompts(access, files).id
        plan = plan_of(access, run_id, wishes_of(settings))
        if plan.obstacle:
            hint = " Name it with --prompts." if plan.lacks_material and not plan.sendable else ""
            raise InputError(plan.obstacle + hint)
        self._show_plan(plan)
        if batch:
            rerun_id = standing.confirm(access, plan).rerun.id
            save(batches.batch_lines(access, rerun_id), batch, None)
            self._say(f"Add its results with: retally import RESULTS --audit {access.audit.id}")
            self._show(rerun_id)
        elif plan.endpoint:
            self._ask(f"Send {plural(plan.budget.requests, 'request')} to {plan.endpoint.url}?")
            self._follow(standing.confirm(access, plan).rerun.id)
        else:
            self._say("Nothing was sent. Add --endpoint NAME, or --batch FILE.")
            if self.as_json:
                click.echo(codec.encode(PlanOutline.of(plan)))

    def resume(self, rerun_id: int, *, as_it_is: bool) -> None:
        found = standing.find_rerun(self.access, rerun_id)
        requests, endpoint_id = plural(found.missing, "request"), found.rerun.endpoint_id
        if found.missing and as_it_is:
            self._ask(f"Count it now, with {requests} as errors?")
        elif found.missing and endpoint_id:
            self._ask(
                f"Send {requests} to {find_endpoint(self.access.workspace, endpoint_id).url}?"
            )
        # One that a killed command left active only needs a worker again.
        if as_it_is or not found.active:
            standing.resume(self.access, rerun_id, as_it_is=as_it_is)
        self._follow(rerun_id)

    def _say(self, text: str) -> None:
        click.echo(printable(text), err=self.as_json)

    def _ask(self, question: str) -> None:
        if self.yes:
            return
        if not sys.stdin.isatty():
            raise InputError(
                "Nothing was sent, since no one can be asked here. Confirm with --yes."
            )
        click.confirm(printable(question), abort=True, err=True)

    def _show_plan(self, plan: Plan) -> None:
        settings, budget, endpoint, first = (
            plan.settings,
            plan.budget,
            plan.endpoint,
            plan.sendable[0],
        )
        prompt = "\n".join(f"[{message.role}] {message.text}" for message in first.messages)
        if len(prompt) > _PROMPT_SHOWN:
            prompt = f"{prompt[: _PROMPT_SHOWN // 2]} … {prompt[-_PROMPT_SHOWN // 2 :]}"
        schema = json.dumps(first.schema, ensure_ascii=False) if first.schema else "none"
        tries = f", each tried up to {budget.attempts} times if it fails" if endpoint else ""
        lines = {
            "Cell": cell_name(plan.count.cell(plan.counted.run_id)),
            "New variant": plan.variant,
            "Goes to": f"{endpoint.name}, at {endpoint.url}"
            if endpoint
            else "an OpenAI batch file",
            "Model": settings.model,
            "Requests": f"{budget.requests:,}{tries}",
            "Thinking": settings.thinking,
            "Cap": f"{settings.cap:,}" + (f" (was {plan.old_cap:,})" if plan.old_cap else ""),
            "Tokens": f"at most {budget.output_tokens:,} out, about {budget.input_tokens:,} in",
            "Images": f"{'about ' if budget.sampled else ''}{budget.images:,}",
            "Schema": schema + (" (each item has its own labels)" if plan.schemas_differ else ""),
            "First prompt": prompt.replace("\n", "\n" + " " * 14),
        }
        for label, text in lines.items():
            self._say(f"{label:14}{text}")
        for caution in plan.cautions:
            self._say(f"! {caution}")

    def _follow(self, rerun_id: int) -> None:
        from retally.audits import worker

        access, again = self.access, f"Go on with: retally rerun --continue {rerun_id}"
        try:
            with worker.running(access.workspace, brief=True), progress_bar() as show:
                while (now := standing.find_rerun(access, rerun_id)).active and now.job:
                    show(now.job.phase, now.job.done, now.job.total)
                    time.sleep(0.2)
        except KeyboardInterrupt:
            standing.cancel(access, rerun_id)
            self._say(f"Cancelled. The replies so far are kept. {again}")
            raise
        if now.state != "done":
            cause = (now.job and now.job.error) or "The re-run was cancelled."
            raise UnavailableError(f"{cause}\nReplies kept: {now.replies:,}. {again}")
        self._show(rerun_id)

    def _show(self, rerun_id: int) -> None:
        outline = RerunOutline.of(self.access, standing.find_rerun(self.access, rerun_id))
        if self.as_json:
            click.echo(codec.encode(outline))
        elif result := outline.result:
            self._say(f"\n{result.verdict}\n")
            self._say(f"{'Reported':14}{score(result.reported)}")
            self._say(f"{'Answered only':14}{score(result.answered_only)}")
            self._say(f"{'Bounds':14}{span(result.bounds)}")
            self._say(f"{'Mixed re-run' if result.mixed else 'Re-run':14}{score(result.score)}\n")
            for check in result.checks:
                self._say(f"{'  ' if check.level == 'clear' else '! '}{check.message}")
