"""Prompts and their images, from the message lists of every provider and harness."""

import base64
import re
from collections.abc import Callable
from hashlib import sha256
from typing import Any, NamedTuple

from retally.formats.replies.fields import as_dict, as_list, as_text, dig, first_text
from retally.outputs import Image, Message

_DATA_ADDRESS = re.compile(r"data:([\w.+/-]*)[^,]{0,100};base64,")
_ROLES = {"human": "user", "model": "assistant", "bot": "assistant", "developer": "system"}
_UNNAMED_IMAGE = "image"
_LONGEST_NAME = 2000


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
            elif image := _image_block(as_dict(block), resolve):
                images.append(image)
        images.extend(
            encoded_image(data) for data in as_list(fields.get("images")) if as_text(data)
        )
        if texts:
            role = (as_text(fields.get("role")) or "user").lower()
            messages.append(Message(_ROLES.get(role, role), "\n".join(texts)))
    return Prompt(tuple(messages), tuple(images))


def image_at(address: str) -> Image:
    """The picture that a data address holds, or just the name of one that lies elsewhere."""
    if found := _DATA_ADDRESS.match(address):
        return encoded_image(address[found.end() :], found[1])
    # The query of a signed address is a credential.
    return Image(address[:_LONGEST_NAME].partition("?")[0])


def encoded_image(encoded: str, media_type: str | None = None) -> Image:
    try:
        data = base64.b64decode("".join(encoded.split()), altchars=b"-_", validate=True)
    except ValueError:
        # Logs put a note or a file name in the place of a picture that they leave out.
        return Image(encoded if len(encoded) < _LONGEST_NAME else _UNNAMED_IMAGE)
    return Image(_UNNAMED_IMAGE, media_type or None, data, sha256(data).hexdigest())


def _image_block(block: dict[str, Any], resolve: Callable[[str], str]) -> Image | None:
    address = (
        first_text(block, ("image", "image_url"))
        or as_text(dig(block, "image_url", "url"))
        or (block.get("type") == "image" and as_text(dig(block, "source", "url")))
    )
    if address:
        return image_at(resolve(address))
    if data := as_text(dig(block, "image", "source", "bytes")):
        return encoded_image(data, f"image/{block['image'].get('format')}")
    for key in ("source", "inlineData", "inline_data", "fileData", "file_data"):
        media_type = first_text(block.get(key), ("media_type", "mimeType", "mime_type")) or ""
        if media_type.startswith("image/"):
            if data := as_text(block[key].get("data")):
                return encoded_image(data, media_type)
            return image_at(first_text(block[key], ("fileUri", "file_uri")) or _UNNAMED_IMAGE)
    return None
