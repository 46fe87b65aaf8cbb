"""What the file names and the results file say about one samples file."""

import re
from dataclasses import dataclass
from typing import Any

from retally.formats.archives import Member
from retally.formats.harnesses.metadata import SAMPLING, settings_of
from retally.formats.replies.fields import (
    as_count,
    as_dict,
    as_text,
    dicts_in,
    dig,
    first_cap,
    first_text,
)
from retally.outputs import UNNAMED, Run

STAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d[-:_]\d\d[-:_]\d\d(?:\.\d+)?|\d{8}_\d{6}")
NO_FILTER = "none"

_MODEL_KEYS = ("peft", "delta", "pretrained", "model", "model_version", "path", "engine")
_DEFAULT_CAP = 256
_BACKENDS_WITH_DEFAULT_CAP = re.compile(r"hf|huggingface|vllm|sglang|local-|openai-|nemo|trtllm")
_STEPS_THAT_KEEP_TEXT = {
    "take_first",
    "take_first_k",
    "remove_whitespace",
    "lowercase",
    "uppercase",
}


@dataclass(frozen=True, slots=True)
class Filter:
    extracts: bool
    votes: bool = False
    fallbacks: tuple[Any, ...] = ("[invalid]",)
    """What it writes when it finds no answer."""


@dataclass(frozen=True, slots=True)
class Setup:
    run: Run
    config: dict[str, Any]
    """The task's configuration. Empty without a results file."""
    filters: dict[str, Filter]
    published: dict[str, Any]
    """The results, by "metric,filter"."""
    cap: int | None
    """What applies where a request names no cap."""
    most_stops: int | None
    """How many stop strings the backend sends."""


def task_in(samples: Member, results: dict[str, Any]) -> str | None:
    """The task of these results that a samples file is named after."""
    stem = STAMP.sub("", samples.stem).strip("_")
    tasks = as_dict(results.get("configs")) or as_dict(results.get("results"))
    named = [task for task in tasks if stem == task or stem.endswith(f"_{task}")]
    if not named and len(tasks) == 1 and not STAMP.search(samples.stem):
        return next(iter(tasks))
    return max(named, key=len, default=None)


def setup_of(format_name: str, samples: Member, results: dict[str, Any]) -> Setup:
    stamp = STAMP.search(samples.stem)
    named = STAMP.sub("", samples.stem).strip("_").removeprefix("samples_")
    task = named if stamp else task_in(samples, results) or named
    config = as_dict(dig(results, "configs", task))
    invocation = as_dict(results.get("config"))
    arguments = _model_arguments(invocation.get("model_args"))
    backend = as_text(invocation.get("model")) or ""
    items = as_count(dig(results, "n-samples", task, "effective"))
    run = Run(
        model=_model(samples, results, arguments) or backend,
        task=task,
        name=stamp[0] if stamp else samples.path,
        format=format_name,
        planned=items and items * (as_count(config.get("repeats")) or 1),
        settings={
            **settings_of(results, ("lm_eval_version", "model_source", "fewshot_as_multiturn")),
            **settings_of(arguments, ("max_length", "max_model_len", "enable_thinking", "dtype")),
            **settings_of(config, ("num_fewshot", "output_type")),
            **settings_of(config.get("generation_kwargs"), (*SAMPLING, "do_sample")),
        },
    )
    cap = first_cap(arguments, ("max_gen_toks",))
    if not cap and format_name == "lm-eval" and _BACKENDS_WITH_DEFAULT_CAP.match(backend):
        cap = _DEFAULT_CAP
    return Setup(
        run=run,
        config=config,
        filters=_filters(config),
        published=as_dict(dig(results, "results", task)),
        cap=cap,
        most_stops=4 if backend.endswith("chat-completions") else None,
    )


def _model_arguments(written: Any) -> dict[str, Any]:
    if isinstance(written, str):
        pairs = (pair.partition("=") for pair in written.split(","))
        return {key.strip(): value.strip() for key, _, value in pairs}
    return as_dict(written)


def _model(samples: Member, results: dict[str, Any], arguments: dict[str, Any]) -> str:
    if name := as_text(results.get("model_name")) or first_text(arguments, _MODEL_KEYS):
        return name
    folder = samples.folder.rpartition("/")[2]
    # Only the layouts with a timestamp keep each model in a folder of its own.
    return folder.replace("__", "/") if "__" in folder or STAMP.search(samples.name) else UNNAMED


def _filters(config: dict[str, Any]) -> dict[str, Filter]:
    filters = {}
    for entry in dicts_in(config.get("filter_list")):
        steps = dicts_in(entry.get("filter"))
        functions = {str(step.get("function")) for step in steps}
        filters[str(entry.get("name"))] = Filter(
            extracts=not functions <= _STEPS_THAT_KEEP_TEXT,
            votes=bool(functions & {"majority_vote", "take_first_k"})
            or "take_first" not in functions,
            fallbacks=("[invalid]", *(step["fallback"] for step in steps if "fallback" in step)),
        )
    return filters or ({NO_FILTER: Filter(extracts=False)} if config else {})
