"""Replies saved one to a file, each perhaps beside its request. A model's replies make one run."""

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


def find(files: Files) -> Iterator[Part]:
    pairs = []
    for member in files:
        body = _object_in(member) if _MARKS.search(member.head) else {}
        if api_of(body):
            pairs.append((member, _request_for(member, files)))
        # An error alone could be anyone's.
        elif (
            body.get("error")
            and body.keys() <= _ERROR_KEYS
            and (sent := _request_for(member, files))
        ):
            pairs.append((member, sent))
    if pairs:
        members = dict.fromkeys(member for pair in pairs for member in pair if member)
        yield part_of(FORMAT, list(members), partial(_read, pairs))


def _object_in(member: Member) -> Body:
    if member.size > member.limits.max_output_bytes:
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


def _read(pairs: Sequence[tuple[Member, Member | None]]) -> Iterator[tuple[Draft, Output]]:
    drafts: dict[str, Draft] = {}
    for member, sent in pairs:
        reply, request = _object_in(member), _object_in(sent) if sent else None
        model = model_of(reply) or model_of(request) or UNNAMED
        if model not in drafts:
            drafts[model] = Draft(Run(model=model, name=member.path, format=FORMAT))
        item = member.path.removesuffix(member.suffix)
        for output in parse_reply(reply, request, item=item, origin=member.path):
            yield drafts[model], output
