"""HELM's run folders. Each split, and each perturbation of it, makes a run."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from retally.contracts import ChoiceMetric, Contract
from retally.formats import documents
from retally.formats.archives import Files, Member
from retally.formats.harnesses.metadata import settings_of, slices_of
from retally.formats.harnesses.questions import lettered, reference_of
from retally.formats.harnesses.scores import beyond_recount, enrol
from retally.formats.parts import Draft, Part
from retally.formats.replies.fields import (
    as_count,
    as_dict,
    as_list,
    as_number,
    as_text,
    as_texts,
    dicts_in,
    dig,
    misshapen,
    part_of,
    raw_text,
)
from retally.formats.replies.messages import Prompt, pictures_in, prompt_of
from retally.outputs import UNNAMED, Output, Run, Verdict

FORMAT = "helm"

_Key = tuple[str, int, str]
"""An instance's id, the trial and the perturbation."""

_STATE_START = re.compile(rb'\{\s*"(adapter_spec|request_states)"')
_BESIDE = re.compile(r"(run_spec|stats|per_instance_stats|scenario|instances|display_\w+)\.json")
_MODEL_PART = re.compile(r"(?<=[:,])model(_deployment)?=[^,]*,?")
_BOOKKEEPING = re.compile(
    r"num_|training_|inference_|finish_reason_|batch_size|prompt_truncated|max_prob|logprob|ece_"
    r"|platt_|selective_|perplexity|bits_per_byte|.*@\d"
    # Lower is better, or the figure has a meaning only over the whole run.
    r"|.*toxic|bias_metric|classification_"
)
_NEAR_TWINS = (
    "f1_score",
    "rouge_2",
    "rouge_l",
    "rouge_1",
    "bleu_4",
    "bleu_1",
    "quasi_exact_match",
    "exact_match",
    "quasi_prefix_exact_match",
    "prefix_exact_match",
)
"""HELM computes these together for most scenarios, and its tables show one: the first here."""


def find(files: Files) -> Iterator[Part]:
    for member in files:
        if _STATE_START.match(documents.opening(member)):
            beside = {m.name: m for m in files.folder(member.folder) if _BESIDE.fullmatch(m.name)}
            yield part_of(FORMAT, [member, *beside.values()], partial(_read, member, beside))


def _read(state: Member, beside: dict[str, Member]) -> Iterator[tuple[Draft, Output]]:
    spec = as_dict(documents.load(beside["run_spec.json"])) if "run_spec.json" in beside else {}
    adapter = as_dict(
        spec.get("adapter_spec")
        or dig(documents.outline(state, ("request_states",)), "adapter_spec")
    )
    method = as_text(adapter.get("method")) or ""
    choosing = "multiple_choice" in method
    generating = "separate" not in method and method != "language_modeling"
    scores = _instance_scores(beside.get("per_instance_stats.json"), choosing)
    published = _published(beside.get("stats.json"))
    drafts: dict[str, Draft] = {}
    seen: set[_Key] = set()
    for line, request_state in documents.items(state, ("request_states",)):
        where = f"{state.path}, line {line}"
        instance = dig(request_state, "instance")
        if not isinstance(instance, dict):
            raise misshapen(where, 'the request state has no "instance"')
        key = _key(instance.get("id", line), request_state, instance.get("perturbation"))
        if not generating:
            # There is a request for each option, and they share one score.
            if key in seen:
                continue
            seen.add(key)
        verdicts = {name: Verdict(score) for name, score in scores.get(key, {}).items()}
        variant = _variant(instance)
        if variant not in drafts:
            drafts[variant] = Draft(_run(state, spec, adapter, variant))
            if choosing and generating:
                drafts[variant].contract = Contract(kind="choice", metric=ChoiceMetric())
            elif generating:
                drafts[variant].contract = beyond_recount(drafts[variant].run.task, verdicts)
        enrol(drafts[variant].run, verdicts, published.get(variant, {}))
        outputs = (
            _generations(request_state, key, where)
            if generating
            else [_choice(instance, key, where)]
        )
        outputs[0].verdicts = verdicts
        for output in outputs:
            yield drafts[variant], output


def _run(state: Member, spec: dict[str, Any], adapter: dict[str, Any], variant: str) -> Run:
    name = as_text(spec.get("name")) or state.folder.rpartition("/")[2]
    return Run(
        model=as_text(adapter.get("model")) or UNNAMED,
        task=_MODEL_PART.sub("", name).rstrip(":,"),
        variant=variant,
        name=state.folder or state.path,
        format=FORMAT,
        settings=settings_of(adapter, ("method", "temperature", "max_train_instances")),
    )


def _key(instance_id: Any, entry: Any, perturbation: Any) -> _Key:
    described = sorted(f"{key}={value}" for key, value in as_dict(perturbation).items() if value)
    return str(instance_id), as_count(dig(entry, "train_trial_index")) or 0, ",".join(described)


def _variant(entry: Any) -> str:
    names = (dig(entry, "split"), dig(entry, "sub_split"), dig(entry, "perturbation", "name"))
    return ", ".join(filter(as_text, names))


def _instance_scores(member: Member | None, choosing: bool) -> dict[_Key, dict[str, float]]:
    scores: dict[_Key, dict[str, float]] = {}
    for _, entry in documents.items(member) if member else ():
        means = {
            name: mean
            for stat in dicts_in(dig(entry, "stats"))
            if (name := as_text(dig(stat, "name", "name")))
            and not _BOOKKEEPING.match(name)
            and (mean := as_number(stat.get("mean"))) is not None
        }
        key = _key(dig(entry, "instance_id"), entry, dig(entry, "perturbation"))
        scores.setdefault(key, {}).update(means)
    preferred = ("exact_match", *_NEAR_TWINS) if choosing else _NEAR_TWINS
    for means in scores.values():
        headline = next((name for name in preferred if name in means), None)
        for name in set(_NEAR_TWINS) - {headline}:
            means.pop(name, None)
    return scores


def _published(member: Member | None) -> dict[str, dict[str, float | None]]:
    """By variant and scorer."""
    published: dict[str, dict[str, float | None]] = {}
    for stat in dicts_in(documents.load(member)) if member else ():
        name = as_dict(stat.get("name"))
        if dig(name, "perturbation", "computed_on") in (None, "perturbed"):
            means = published.setdefault(_variant(name), {})
            means[str(name.get("name"))] = as_number(stat.get("mean"))
    return published


def _correct(instance: dict[str, Any]) -> list[str]:
    references = dicts_in(instance.get("references"))
    right = [one for one in references if "correct" in as_list(one.get("tags"))]
    return list(as_texts([dig(reference, "output", "text") for reference in right]))


def _item(
    instance: dict[str, Any], key: _Key, options: dict[str, str] | None, where: str
) -> Output:
    correct = _correct(instance)
    if options:
        correct = [label for label, text in options.items() if text in correct]
    return Output(
        item=key[0],
        repeat=key[1],
        choices=options,
        reference=reference_of(correct),
        slices=slices_of(instance.get("extra_data")),
        origin=where,
    )


def _choice(instance: dict[str, Any], key: _Key, where: str) -> Output:
    options = [dig(one, "output", "text") for one in dicts_in(instance.get("references"))]
    output = _item(instance, key, lettered(options), where)
    output.prompt = prompt_of(dig(instance, "input", "text")).messages
    output.loglikelihood = True
    return output


def _prompt(request: dict[str, Any]) -> Prompt:
    media = dicts_in(dig(request, "multimodal_prompt", "media_objects"))
    if not media:
        return prompt_of(request.get("messages") or request.get("prompt"))
    pictures = [one.get("location") for one in media if "image" in str(one.get("content_type"))]
    return Prompt(prompt_of([{"content": media}]).messages, pictures_in(pictures))


def _generations(state: dict[str, Any], key: _Key, where: str) -> list[Output]:
    request, result = as_dict(state.get("request")), as_dict(state.get("result"))
    options = {label: str(text) for label, text in as_dict(state.get("output_mapping")).items()}
    completions = dicts_in(result.get("completions")) or [{}]
    prompt = _prompt(request)
    outputs = []
    for index, completion in enumerate(completions):
        output = _item(state["instance"], key, options or None, where)
        output.repeat = key[1] * len(completions) + index
        output.prompt, output.images = prompt
        output.text = raw_text(completion.get("text"), where)
        output.reasoning = as_text(dig(completion, "thinking", "text"))
        output.finish_reason = as_text(dig(completion, "finish_reason", "reason"))
        output.output_tokens = len(as_list(completion.get("tokens"))) or None
        output.max_tokens = as_count(request.get("max_tokens")) or None
        output.stop = as_texts(request.get("stop_sequences"))
        if not result.get("success"):
            output.error = as_text(result.get("error")) or "The request failed."
        outputs.append(output)
    return outputs
