"""The plan of a re-run: what would be sent, and where. Making one sends nothing."""

import json
import math
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from retally.analysis import NO_READING, CountedRun, Selection, select
from retally.audits.access import Access
from retally.audits.counts import Count, find_count
from retally.audits.figures import plural
from retally.audits.reruns import schemas
from retally.audits.reruns.calling import ATTEMPTS
from retally.audits.reruns.endpoints import find_endpoint
from retally.audits.reruns.prompts import load_prompts
from retally.audits.reruns.providers import BATCH, PROVIDERS, Provider
from retally.audits.reruns.questions import NO_IMAGE, NO_PROMPT, Question, Recipe
from retally.audits.reruns.wording import other_model, temperature_of, variant_of
from retally.errors import ConflictError, InputError
from retally.reading import read
from retally.store.endpoints import Endpoint
from retally.store.reruns import Cap, Scope, Settings, Temperature, Thinking

Number = Annotated[int, Meta(ge=0, le=2**31 - 1)]

SAMPLED = 400
_SHORT_CAP = 256
_LEAST_ROOM = 1024
_MOST_ROOM = 32_768
_ROOM_FACTOR = 4
_CHARACTERS_A_TOKEN = 4
_BATCH_LINES = 50_000
_LINE = 140
_TEMPLATED = re.compile(r"<[|｜][\w▁]+[|｜]>|\[INST\]|<start_of_turn>")


class Wishes(Struct, kw_only=True, forbid_unknown_fields=True):
    """What is left out takes the value that Retally suggests."""

    endpoint: Number | None = None
    """The id of one. Without it, the plan is for an OpenAI batch file."""
    model: Annotated[str, Meta(max_length=300)] | None = None
    """As the endpoint names it."""
    scope: Scope = "all"
    constrained: bool = True
    thinking: Thinking | None = None
    cap: Cap | None = None
    temperature: Temperature | None = None
    server_temperature: bool = False
    """Send none, whatever the old run's was."""
    prompts: Number | None = None
    """The id of an uploaded file of prompts."""


def wishes_of(values: dict[str, Any]) -> Wishes:
    """From typed values, where a blank one is left out."""
    given = {name: value for name, value in values.items() if value not in (None, "")}
    try:
        return msgspec.convert(given, Wishes, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"A setting of the re-run cannot be used: {error}.") from error


class Budget(Struct):
    requests: int
    attempts: int
    """The most tries of one request. Only a failed one is tried again."""
    output_tokens: int
    """The most that the replies can hold."""
    input_tokens: int
    """Estimated from the length of the prompts, without images."""
    images: int
    sampled: bool
    """Whether the figures on prompts and images come from a sample."""


@dataclass(frozen=True)
class Plan:
    count: Count
    counted: CountedRun
    endpoint: Endpoint | None
    recipe: Recipe

    @property
    def settings(self) -> Settings:
        return self.recipe.settings

    @property
    def provider(self) -> Provider:
        return PROVIDERS[self.endpoint.provider] if self.endpoint else BATCH

    @property
    def variant(self) -> str:
        old = self.counted.run
        return variant_of(old, self.settings, other_model(old, self.settings))

    @property
    def old_cap(self) -> int | None:
        return _old_cap(self.counted)

    @property
    def can_constrain(self) -> bool:
        return schemas.has_schema(self.counted.contract)

    @cached_property
    def unanswered(self) -> list[int]:
        scorer = self.counted.run.cell_scorers[0].name
        found: list[int] = select(self.counted, scorer, Selection(mark=("unanswered",))).tolist()
        return found

    @cached_property
    def positions(self) -> range | list[int]:
        return range(len(self.counted.tally)) if self.settings.scope == "all" else self.unanswered

    @cached_property
    def sample(self) -> list[Question]:
        """Every question of a small re-run, and of a large one some, evenly spread."""
        step = max(1, math.ceil(len(self.positions) / SAMPLED))
        return list(self.recipe.questions(self.positions[::step]))

    @cached_property
    def sendable(self) -> list[Question]:
        return [question for question in self.sample if not question.obstacle]

    @property
    def schemas_differ(self) -> bool:
        return any(question.schema != self.sample[0].schema for question in self.sample)

    @cached_property
    def budget(self) -> Budget:
        sampled = len(self.sample) < len(self.positions)
        requests = len(self.positions) if sampled else len(self.sendable)
        characters = sum(len(m.text) for question in self.sendable for m in question.messages)
        return Budget(
            requests=requests,
            attempts=ATTEMPTS if self.endpoint else 1,
            output_tokens=requests * self.settings.cap,
            input_tokens=self._in_all(characters) // _CHARACTERS_A_TOKEN,
            images=self._in_all(sum(len(question.images) for question in self.sendable)),
            sampled=sampled,
        )

    @property
    def lacks_material(self) -> bool:
        return len(self.sendable) < len(self.sample)

    @cached_property
    def obstacle(self) -> str | None:
        """Why the plan cannot be confirmed as it is."""
        if not self.positions:
            return "Every output holds an answer. Re-run the whole cell instead."
        if not self.sendable:
            return self._nothing_to_send()
        if not self.settings.model:
            return "The log does not name its model. Give the name of the model to ask."
        schema = self.sendable[0].schema
        if schema is not None and self.provider is BATCH and not schemas.is_object(schema):
            return (
                "OpenAI takes only a schema whose top level is an object, and this task's is not. "
                "Re-run without the schema, or on another kind of endpoint."
            )
        return None

    @cached_property
    def cautions(self) -> list[str]:
        if self.obstacle:
            return []
        found = self._on_comparing() + self._on_schema() + self._on_openai()
        for obstacle, what in (NO_PROMPT, "prompt"), (NO_IMAGE, "image in the upload"):
            if n := self._in_all(sum(question.obstacle == obstacle for question in self.sample)):
                about = "about " if self.budget.sampled else ""
                found.append(
                    f"There is no {what} for {about}{plural(n, 'item')}. Such an item is not sent, "
                    "and becomes an error output, unless a file of prompts supplies what it lacks."
                )
        if any(_TEMPLATED.search(message.text) for message in self.sendable[0].messages):
            found.append(
                "The prompts were saved with a chat template's tokens in them, and the server will "
                "apply its template again. Give the plain prompts in a file."
            )
        if not self.endpoint and self.budget.requests > _BATCH_LINES:
            found.append(
                f"OpenAI takes {_BATCH_LINES:,} requests in one batch. Split the file by lines, "
                "and upload the results of each part."
            )
        return found

    @property
    def shown_schema(self) -> str:
        """The first request's, with a line for each of its top keys."""
        schema = self.sendable[0].schema or {}
        lines = [
            f"  {json.dumps(k)}: {json.dumps(v, ensure_ascii=False)}" for k, v in schema.items()
        ]
        if max(map(len, lines), default=0) > _LINE:
            return json.dumps(schema, indent=2, ensure_ascii=False)
        return "{\n" + ",\n".join(lines) + "\n}"

    def shown_request(self, question: Question) -> str:
        """The body that would be sent, less the data of its images."""
        bare = tuple(msgspec.structs.replace(image, data=None) for image in question.images)
        shown = replace(question, images=bare)
        return json.dumps(self.provider.request(shown, self.settings), indent=2, ensure_ascii=False)

    def _in_all(self, in_sample: int) -> int:
        return round(in_sample * len(self.positions) / max(len(self.sample), 1))

    def _nothing_to_send(self) -> str:
        if any(question.obstacle == NO_IMAGE for question in self.sample):
            return (
                "The upload does not hold the images of these items, and Retally never fetches or "
                "passes on an address. Give an archive of the prompts with their images. Where an "
                "item has none, leave its cell in the images column empty."
            )
        if prompts := self.recipe.prompts:
            return (
                f"{prompts.upload.name} has no prompt for these items. The run's first is "
                f"{self.sample[0].output.item!r}, and the file's {next(iter(prompts.by_item))!r}."
            )
        return "The log saved no prompts. Give them in a file with the columns item and prompt."

    def _on_comparing(self) -> list[str]:
        old, found = self.counted.run, []
        if other := other_model(old, self.settings):
            found.append(
                f"This asks {other}, and the old run is of {old.model or 'an unnamed model'}. "
                "Unless the two names mean one model, the result does not show what the cap hid."
            )
        if self.settings.scope == "unanswered":
            found.append(
                "The answered outputs are kept, so the combined score mixes two protocols. It is "
                "labelled as mixed wherever it shows."
            )
        if self.count.cell(self.counted.run_id).recounted is None:
            found.append(
                "Retally cannot score this task, so the re-run will show which outputs hold an "
                "answer, and no score."
            )
        return found

    def _on_openai(self) -> list[str]:
        if self.provider is not BATCH:
            return []
        if self.settings.thinking == "off":
            return [
                "OpenAI's models before GPT-5.1 reject a request to turn thinking off. For those "
                "that reason, choose low effort."
            ]
        if self.settings.temperature is not None:
            return [
                "OpenAI's reasoning models reject a temperature while they think. If this is one, "
                "leave the temperature to the server."
            ]
        return []

    def _on_schema(self) -> list[str]:
        found, schema = [], self.sendable[0].schema
        why = None if schema is None else schemas.why_not_strict(schema)
        if why and self.provider.has_strict_mode:
            found.append(
                f"{self.provider.label}'s strict mode rejects this task's schema: {why}. It is "
                "sent unchanged with strict off, so the model may break it."
            )
        probe = read('{"answer": "x"}', kind="text", rules=self.count.rules)
        if self.recipe.instruction and probe.answer != "x":
            found.append(
                "The rules in force turn off answer-field, so replies in JSON may not be read. "
                "Turn it on again, or re-run without the schema."
            )
        return found


def plan_of(access: Access, run_id: int, wishes: Wishes) -> Plan:
    """Under the latest count's contract."""
    workspace, audit_id, count = access.workspace, access.audit.id, find_count(access)
    counted = count.counted(run_id)
    if np.all(counted.tally.status == NO_READING):
        raise ConflictError("This run was scored from probabilities, so no reply was cut off.")
    endpoint = None if wishes.endpoint is None else find_endpoint(workspace, wishes.endpoint)
    prompts = None if wishes.prompts is None else load_prompts(workspace, audit_id, wishes.prompts)
    contract = msgspec.structs.replace(counted.contract, references={})
    settings = _settle(counted, wishes, endpoint.provider if endpoint else "openai")
    recipe = Recipe(workspace, audit_id, run_id, settings, contract, prompts)
    return Plan(count, counted, endpoint, recipe)


def _settle(counted: CountedRun, wishes: Wishes, provider: str) -> Settings:
    is_openai = PROVIDERS[provider] is BATCH
    thinking = wishes.thinking or _least_thinking(counted, is_openai)
    constrained = wishes.constrained and schemas.has_schema(counted.contract)
    # Some harnesses strip the reasoning, so a run that shows none may still need room for it.
    is_short = constrained and counted.contract.kind != "json" and thinking == "off"
    # OpenAI's models take no temperature while they think.
    thinks = thinking == "low" or (thinking == "default" and _has_thought(counted))
    temperature = None if wishes.server_temperature else wishes.temperature
    if temperature is None and not wishes.server_temperature and not (is_openai and thinks):
        temperature = temperature_of(counted.run)
    return Settings(
        model=(wishes.model or "").strip() or counted.run.model.removeprefix(f"{provider}/"),
        scope=wishes.scope,
        constrained=constrained,
        thinking=thinking,
        cap=wishes.cap or _suggested_cap(counted, is_short),
        temperature=temperature,
    )


def _least_thinking(counted: CountedRun, is_openai: bool) -> Thinking:
    """A model that cannot think may refuse to be told not to."""
    if is_openai:
        # Only its later models take "none", and thoughts in a reply's text were merely prompted.
        return "low" if _has_effort(counted) else "default"
    return "off" if _has_thought(counted) else "default"


def _has_effort(counted: CountedRun) -> bool:
    """Whether the provider itself counted or set the model's reasoning."""
    effort = counted.run.settings.get("reasoning_effort", "none")
    return effort != "none" or bool((counted.tally.reasoning_tokens > 0).any())


def _has_thought(counted: CountedRun) -> bool:
    tally, run = counted.tally, counted.run
    hidden = select(counted, run.cell_scorers[0].name, Selection(mark=("hidden-reasoning",)))
    return bool(
        tally.reasoning_chars.any()
        or _has_effort(counted)
        or len(hidden)
        or run.settings.get("enable_thinking", "").lower() == "true"
    )


def _old_cap(counted: CountedRun) -> int | None:
    return int(counted.tally.cap.max(initial=0)) or counted.pile


def _suggested_cap(counted: CountedRun, is_short: bool) -> int:
    """Never below what the old run had: a server may think although it was told not to."""
    longest = int(counted.lengths().max(initial=0))
    if counted.length_unit == "characters":
        longest //= _CHARACTERS_A_TOKEN
    had = _old_cap(counted) or longest
    roomy = 2 ** math.ceil(math.log2(max(_LEAST_ROOM, had * _ROOM_FACTOR)))
    return min(max(_SHORT_CAP if is_short else min(roomy, _MOST_ROOM), had), 1_000_000)
