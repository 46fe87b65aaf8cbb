"""A paragraph for a paper's methods. Each sentence stands only where the audit makes it true."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from retally.analysis import STATUSES, Cell
from retally.audits.counts import Count
from retally.audits.figures import plural
from retally.audits.reports.history import Told
from retally.audits.reports.marks import contract_entries, listed, widening
from retally.scoring import describe_metric

_STATUS_WORDS = {"no_answer": "without an answer", "truncated": "cut off", "error": "failed"}
_RULES_QUOTED = 6
_METRICS_QUOTED = 6


def methods_of(count: Count, history: Sequence[Told], *, synthetic: bool, head: str | None) -> str:
    """`head` is that of the ledger, or None where none is kept."""
    runs = [cells[0] for cells in count.cells_by_run.values()]
    sentences = [
        *_scope(count, runs, synthetic),
        *_reading(count, runs),
        *_registration(count, history),
        *_contracts(count, history),
        *_scoring(count, runs),
        *_comparison(count, runs),
        *_protocols(runs),
    ]
    if head:
        sentences.append(
            f"The audit's ledger then ended in the SHA-256 hash {head}, against which an export "
            "of the audit can be rechecked with retally verify."
        )
    return " ".join(sentences)


def _was(n: int) -> str:
    return "was" if n == 1 else "were"


def _tasks(names: Sequence[str]) -> str:
    return listed([f"“{name}”" if name else "the unnamed task" for name in names])


def _scope(count: Count, runs: Sequence[Cell], synthetic: bool) -> Iterator[str]:
    named = [
        plural(len(names), noun)
        for noun in ("model", "task")
        if "" not in (names := {getattr(cell, noun) for cell in runs})
    ]
    of = f" ({', '.join(named)})" if named else ""
    yield (
        f"We audited {plural(count.outputs, 'saved output')} from {plural(len(runs), 'run')}{of} "
        f"with Retally (reader version {count.basis.reader_version}), without altering any output."
    )
    if synthetic:
        yield "The outputs are synthetic: a seeded generator wrote them, and no model did."


def _reading(count: Count, runs: Sequence[Cell]) -> Iterator[str]:
    read = sum(sum(cell.statuses.values()) for cell in runs)
    if unread := count.outputs - read:
        yield (
            f"The {plural(unread, 'output')} scored from log-likelihoods had no text to read "
            "again, so only the harness's scores are given."
        )
    if not read:
        return
    rules = count.rules.rules
    added = f" and {plural(len(rules), 'further rule')}, alike for all models" if rules else ""
    yield (
        f"Each {'other ' if unread else ''}output was read by a deterministic parser that does "
        f"not see the reference, under Retally's standard format rules{added}."
    )
    if rules:
        quoted = [rule.describe().removesuffix(".") for rule in rules[:_RULES_QUOTED]]
        clauses = [f"{words[0].lower()}{words[1:]}" for words in quoted]
        more = [f"and {len(rules) - len(quoted)} more"] if rules[_RULES_QUOTED:] else []
        subject = "That rule was" if len(rules) == 1 else "Those rules were"
        yield f"{subject}: {'; '.join(clauses + more)}."


def _registration(count: Count, history: Sequence[Told]) -> Iterator[str]:
    if not count.basis.registered:
        yield "The rules were given for this analysis and were not registered beforehand."
    amendments = [t for t in history if t.entry.kind == "amendment" and not t.is_later]
    if n := len(amendments):
        yield (
            f"{plural(n, 'amendment')} to the rules {_was(n)} made after the first scores were "
            f"available; {'it' if n == 1 else 'each'} was entered, with its reason, in a "
            "hash-chained ledger before the outputs were counted under it."
        )
    last = count.basis.ledger_number
    if k := sum(t.withdrawn_by is not None and t.withdrawn_by <= last for t in amendments):
        back = sum(t.restored_by is not None and t.restored_by <= last for t in amendments)
        restored = f", and {back} of those restored" if back else ""
        yield f"Of these, {k} {_was(k)} later withdrawn in whole or in part{restored}."
    if k := sum(told.is_later for told in history):
        yield (
            f"{plural(k, 'later change')} of rules or contracts {'is' if k == 1 else 'are'} on "
            "record but not applied here."
        )


def _contracts(count: Count, history: Sequence[Told]) -> Iterator[str]:
    if changes := contract_entries(count, (told.entry for told in history)):
        yield (
            f"After the first scores were available, {plural(len(changes), 'change')} "
            f"{_was(len(changes))} made to the contract (schema, references, metric or threshold) "
            f"of {_tasks(count.basis.changed_tasks)}, and the scores affected are marked."
        )
        if sentence := widening(changes):
            yield sentence


def _scoring(count: Count, runs: Sequence[Cell]) -> Iterator[str]:
    scored = [cell for cell in runs if cell.recounted is not None]
    scored_tasks = dict.fromkeys(cell.task for cell in scored)
    by_metric = defaultdict(list)
    for task in scored_tasks:
        if metric := count.basis.contract_for(task).metric:
            by_metric[describe_metric(metric)].append(task)
    for sentence, tasks in list(by_metric.items())[:_METRICS_QUOTED]:
        alone = len(tasks) == len(count.basis.contracts)
        yield sentence if alone else f"In {_tasks(tasks)}, {sentence[0].lower()}{sentence[1:]}"
    if more := len(by_metric) - min(len(by_metric), _METRICS_QUOTED):
        yield f"The audit's report gives {plural(more, 'further metric')}."
    if inferred := [task for task in scored_tasks if count.basis.contracts[task].inferred]:
        yield f"The kind of answer expected in {_tasks(inferred)} was inferred from the logs."
    if scored:
        yield from _denominator(scored)
    if others := [cell for cell in runs if cell.recounted is None and cell.statuses]:
        tasks = list(dict.fromkeys(cell.task for cell in others))
        yield (
            f"Retally could not score {plural(len(others), 'run')} of {_tasks(tasks)}, whose "
            "outputs were diagnosed but not recounted."
        )
    yield from _intervals(count.cells)


def _denominator(scored: Sequence[Cell]) -> Iterator[str]:
    statuses = sum((Counter(cell.statuses) for cell in scored), Counter[str]())
    read, left_out = statuses.total(), sum(cell.unscored for cell in scored)
    if unanswered := read - statuses["answered"]:
        kinds = [
            f"{statuses[status]:,} {_STATUS_WORDS.get(status, status)}"
            for status in STATUSES
            if status != "answered" and statuses[status]
        ]
        yield (
            f"Of the {plural(read, 'output')} read in recounted runs, {unanswered:,} gave no valid "
            f"answer ({', '.join(kinds)}); such outputs score 0 and stay in the denominator."
        )
    else:
        yield "Every output read in the recounted runs gave a valid answer."
    if left_out:
        yield (
            f"The recount leaves out {plural(left_out, 'output')} with no usable reference or "
            "no text."
        )


def _intervals(cells: Sequence[Cell]) -> Iterator[str]:
    if any(cell.reported_interval or cell.recounted_interval for cell in cells):
        other = any(cell.maximum is None and cell.reported_interval for cell in cells)
        yield (
            "Intervals are 95% Wilson intervals at the effective sample size"
            f"{' (Student’s t for scores with no known maximum)' * other}, with any repeats of an "
            "item taken as one cluster."
        )


def _comparison(count: Count, runs: Sequence[Cell]) -> Iterator[str]:
    compared = [c for c in runs if c.recovered is not None and c.protocol == "original"]
    if not compared:
        return
    recovered, lost, changed = (
        sum(getattr(cell, name) or 0 for cell in compared)
        for name in ("recovered", "lost", "changed")
    )
    where = ""
    if len(compared) < len(runs):
        where = f" in the {plural(len(compared), 'original run')} where it was saved"
    if any(len(count.cells_by_run[cell.run_id]) > 1 for cell in compared):
        where += " (taking each run's first scorer)"
    yield (
        f"Against the harness's own extraction{where}, {plural(recovered, 'output')} "
        f"{_was(recovered)} recovered (a valid answer where it had none), {lost:,} lost (the "
        f"reverse) and {changed:,} changed (a different answer)."
    )


def _protocols(runs: Sequence[Cell]) -> Iterator[str]:
    protocols = Counter(cell.protocol for cell in runs)
    if n := protocols["rerun"]:
        yield (
            f"{plural(n, 'run')} {_was(n)} made by asking a model again under another protocol, "
            f"and {'is' if n == 1 else 'are'} reported apart from the original runs."
        )
    if n := protocols["mixed"]:
        yield (
            f"{plural(n, 'run')} combine{'s' * (n == 1)} original outputs with re-run ones, and "
            f"{'is' if n == 1 else 'are'} marked as mixing two protocols."
        )
