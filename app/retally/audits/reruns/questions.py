"""What is asked for each output of the old run."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from msgspec import structs

from retally.audits.reruns.prompts import PromptFile, load_prompts
from retally.audits.reruns.schemas import Schema, instruction, response_schema
from retally.audits.workspace import Workspace
from retally.contracts import Contract
from retally.outputs import Image, Message, Output
from retally.store import outputs, runs
from retally.store.reruns import Reply, Rerun, Settings

NO_PROMPT = "Not sent, since there is no prompt for this item."
NO_IMAGE = "Not sent, since the upload does not hold an image of this item."
_AT_ONCE = 200
_OPENING = 20
_AFTER_A_LABEL = " \t\n.:)]*-\"'）．：、"
_VISION_FORMATS = ("vlmevalkit", "lmms-eval")
_IMAGE_MARK = re.compile(
    r"<[|｜]?(?:image|img)[ _-]?([0-9]{1,3})[|｜]?>"
    r"|<[|｜]?(?:image(?:_?(?:pad|placeholder|token|here))?|start_of_image|vision_start)[|｜]?>",
    re.IGNORECASE,
)
_UNSAVED = Image("not saved in the log")


@dataclass(frozen=True)
class Question:
    position: int
    output: Output
    """The old one."""
    messages: tuple[Message, ...]
    images: tuple[Image, ...]
    schema: Schema | None

    @property
    def obstacle(self) -> str | None:
        """Asked without its image, an item would be another question. An address is never sent."""
        if not self.messages:
            return NO_PROMPT
        return None if all(image.data or image.sha256 for image in self.images) else NO_IMAGE

    @property
    def last_user_turn(self) -> int:
        return _last_user_turn(self.messages)


@dataclass(frozen=True)
class Recipe:
    workspace: Workspace
    audit_id: int
    run_id: int
    settings: Settings
    contract: Contract
    prompts: PromptFile | None

    @classmethod
    def of(cls, workspace: Workspace, rerun: Rerun) -> "Recipe":
        audit_id, upload_id = rerun.audit_id, rerun.prompts_id
        prompts = load_prompts(workspace, audit_id, upload_id) if upload_id else None
        return cls(workspace, audit_id, rerun.run_id, rerun.settings, rerun.contract, prompts)

    @property
    def instruction(self) -> str | None:
        return instruction(self.contract) if self.settings.constrained else None

    @cached_property
    def _is_visual(self) -> bool:
        """Vision harnesses often save neither an item's image nor any sign of it."""
        with self.workspace.db.read() as connection:
            old = runs.get(connection, self.run_id)
        return old is not None and old.run.format in _VISION_FORMATS

    def questions(self, positions: Sequence[int]) -> Iterator[Question]:
        for start in range(0, len(positions), _AT_ONCE):
            some = positions[start : start + _AT_ONCE]
            with self.workspace.db.read() as connection:
                found = outputs.at(connection, self.run_id, some)
            yield from (self.question(at, found[at]) for at in some if at in found)

    def question(self, position: int, output: Output) -> Question:
        messages, images, is_visual = output.prompt, output.images, self._is_visual
        if self.prompts and (given := self.prompts.by_item.get(output.item)):
            messages, images = given.messages, given.images or images
            is_visual &= not given.lists_images
        texts = [*(message.text for message in messages), *(output.choices or {}).values()]
        if len(images) < max(_images_pointed_to("\n".join(texts)), is_visual):
            images = (*images, _UNSAVED)
        if not any(message.text.strip() for message in messages):
            messages = ()
        if messages and (added := self.instruction):
            at = _last_user_turn(messages)
            if not messages[at].text.endswith(added):
                parts = messages[at].text.rstrip(), self._legend(messages, output), added
                told = Message(messages[at].role, "\n\n".join(filter(None, parts)))
                messages = (*messages[:at], told, *messages[at + 1 :])
        schema = response_schema(self.contract, output) if self.settings.constrained else None
        return Question(position, output, messages, images, schema)

    def _legend(self, messages: Sequence[Message], output: Output) -> str | None:
        """The options with their labels, unless the prompt already labels them, in any order."""
        options = self.contract.choices_of(output) if self.contract.kind == "choice" else None
        if not options:
            return None
        prompt = "\n".join(message.text for message in messages)
        worded = [text for label, text in options.items() if text.strip() not in ("", label)]
        if sum(_is_labelled(prompt, text, options) for text in worded) >= min(len(worded), 2):
            return None
        return "\n".join(f"{label}. {text}" for label, text in options.items())

    def with_pictures(self, question: Question) -> Question:
        if not question.images:
            return question
        with self.workspace.db.read() as connection:
            images = tuple(
                structs.replace(image, data=outputs.image(connection, self.audit_id, image.sha256))
                if image.sha256
                else image
                for image in question.images
            )
        return replace(question, images=images)


def _images_pointed_to(text: str) -> int:
    """The fewest that its placeholders can stand for."""
    numbers = set(_IMAGE_MARK.findall(text))
    return len(numbers - {""}) or len(numbers)


def _is_labelled(prompt: str, text: str, labels: Collection[str]) -> bool:
    opening, reach = text.strip()[:_OPENING], _OPENING + max(map(len, labels))
    at = prompt.find(opening)
    while at >= 0:
        before = prompt[max(at - reach, 0) : at].rstrip(_AFTER_A_LABEL)
        leads = (before.removesuffix(label) for label in labels if before.endswith(label))
        if any(not (lead[-1:].isascii() and lead[-1:].isalnum()) for lead in leads):
            return True
        at = prompt.find(opening, at + 1)
    return False


def _last_user_turn(messages: Sequence[Message]) -> int:
    users = (at for at, message in enumerate(messages) if message.role == "user")
    return max(users, default=len(messages) - 1)


def pack_positions(positions: Sequence[int], n: int) -> bytes:
    mask = np.zeros(n, np.bool_)
    mask[np.asarray(positions, np.intp)] = True
    return np.packbits(mask).tobytes()


def positions_of(rerun: Rerun) -> list[int]:
    """Of the outputs that are asked again."""
    return np.flatnonzero(np.unpackbits(np.frombuffer(rerun.chosen, np.uint8))).tolist()


def failure(position: int, message: str) -> Reply:
    return Reply(position, True, json.dumps({"error": message}).encode())
