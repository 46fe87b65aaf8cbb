"""Prompts and their images, from the message lists of every provider and harness."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from retally.formats.pictures import images_in
from retally.formats.replies.fields import as_dict, as_list, as_text, as_texts, dig, first_text
from retally.outputs import Image, Message

_ROLES = {"human": "user", "model": "assistant", "bot": "assistant", "developer": "system"}


class Prompt(NamedTuple):
    messages: tuple[Message, ...] = ()
    images: tuple[Image, ...] = ()


def prompt_of(turns: Any, system: Any = None, resolve: Callable[[str], str] = str) -> Prompt:
    """A plain string or a list of turns. `resolve` looks up strings that a log keeps elsewhere."""
    if isinstance(turns, str) and not system:
        return Prompt((Message("user", resolve(turns)),) if turns else ())
    opening = [{"role": "system", "content": dig(system, "parts") or system}] if system else []
    messages: list[Message] = []
    images: list[Image] = []
    for turn in (*opening, *as_list(turns)):
        fields = turn if isinstance(turn, dict) else {"content": turn}
        content = fields.get("content") or fields.get("parts") or fields.get("prompt")
        texts = []
        for block in as_list(content):
            if text := as_text(block) or as_text(dig(block, "text")):
                texts.append(resolve(text))
            elif image := _image_in(as_dict(block)):
                images += pictures_in(resolve(image))
        if "images" in fields:
            images += pictures_in(fields["images"])
        if texts:
            role = (as_text(fields.get("role")) or "user").lower()
            messages.append(Message(_ROLES.get(role, role), "\n".join(texts)))
    return Prompt(tuple(messages), tuple(images))


def arguments_of(calls: Any, *path: str) -> str:
    """What a model wrote in its calls of tools: the text of a reply that has no other."""
    written = (dig(call, *path) for call in as_list(calls))
    return "\n".join(
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for value in written
        if value is not None
    )


def pictures_in(value: Any) -> tuple[Image, ...]:
    """From addresses, file names and base64. The query of a signed address is a credential."""
    return images_in([text.partition("?")[0] for text in as_texts(value)])


def _image_in(block: dict[str, Any]) -> str | None:
    """The address or the base64 of an image block."""
    if found := first_text(block, ("image", "image_url")) or dig(block, "image_url", "url"):
        return as_text(found)
    if block.get("type") == "image" or "image" in block:
        source = block.get("source") or dig(block, "image", "source")
        return first_text(source, ("data", "url", "bytes"))
    for key in ("inlineData", "inline_data", "fileData", "file_data"):
        if (first_text(block.get(key), ("mimeType", "mime_type")) or "").startswith("image/"):
            return first_text(block[key], ("data", "fileUri", "file_uri"))
    return None
