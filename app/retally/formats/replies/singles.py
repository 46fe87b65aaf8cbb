"""Replies saved one to a file, each perhaps beside its request. A model's replies make one run."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import partial

from retally.errors import InputError
from retally.formats import documents
from retally.formats.archives import Files, Member
from retally.formats.parts import Draft, Part
from retally.formats.replies.bodies import Body, api_of, is_request, model_of, parse_reply
from retally.formats.replies.fields import as_dict, part_of
from retally.outputs import UNNAMED, Output, Run

FORMAT = "provider-reply"

_MARKS = re.compile(
    rb'"(choices|object|stop_reason|stopReason|candidates|promptFeedback|prompt_feedback|done'
    rb'|error|role)"'
)
_ROLE = re.compile(r"(?i)response|reply|output|result|error")
_ERROR_KEYS = {"error", "type", "request_id", "status", "status_code"}


_Pair = tuple[Member, Member | None]
"""A reply and its request."""


def find(files: Files) -> Iterator[Part]:
    by_model: dict[str, list[_Pair]] = {}
    for member in files:
        body = _object_in(member) if _MARKS.search(documents.opening(member)) else {}
        known = api_of(body) is not None
        if known or (body.get("error") and body.keys() <= _ERROR_KEYS):
            sent = _request_for(member, files)
            # An error with no request beside it could be anyone's.
            if known or sent:
                model = model_of(body) or model_of(_object_in(sent)) or UNNAMED
                by_model.setdefault(model, []).append((member, sent))
    for model, pairs in by_model.items():
        members = dict.fromkeys(member for pair in pairs for member in pair if member)
        yield part_of(FORMAT, list(members), partial(_read, model, pairs))


def _object_in(member: Member | None) -> Body:
    if member is None or member.size > member.limits.max_output_bytes:
        return {}
    head = documents.opening(member)
    if not head.startswith(b"{") or re.match(rb"[^\n]*\}\s*\n\{", head):
        return {}
    try:
        return as_dict(documents.load(member))
    except InputError:
        return {}


def _request_for(reply: Member, files: Files) -> Member | None:
    for word in ("request", "input"):
        name = _ROLE.sub(word, reply.name)
        member = files.get(reply.path.removesuffix(reply.name) + name)
        if member and member is not reply and is_request(_object_in(member)):
            return member
    return None


def _read(model: str, pairs: Sequence[_Pair]) -> Iterator[tuple[Draft, Output]]:
    """An item is named by its file, or by its folder if the file is just "response"."""
    names = [
        reply.folder
        if reply.folder and _ROLE.fullmatch(reply.stem)
        else posixpath.splitext(reply.path)[0]
        for reply, _ in pairs
    ]
    shared = posixpath.commonpath([posixpath.dirname(name) for name in names])
    draft = Draft(Run(model=model, name=shared or pairs[0][0].path, format=FORMAT))
    for name, (reply, sent) in zip(names, pairs, strict=True):
        item, request = name.removeprefix(f"{shared}/"), _object_in(sent)
        for output in parse_reply(_object_in(reply), request, item=item, origin=reply.path):
            yield draft, output
