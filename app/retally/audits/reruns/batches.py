"""A re-run as an OpenAI batch: the file of requests, and its results when they are uploaded."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection

from retally.audits.access import Access, open_audit
from retally.audits.jobs import Work
from retally.audits.reruns.calling import fault_in, is_the_servers
from retally.audits.reruns.providers import BATCH
from retally.audits.reruns.questions import Recipe, failure, positions_of
from retally.audits.reruns.standing import find_rerun, missing_of, queue, standing_of
from retally.audits.workspace import Workspace
from retally.errors import ConflictError, ForbiddenError, InputError, NotFoundError
from retally.formats import Part, Survey
from retally.formats.records import json_tables
from retally.formats.replies.envelopes import Envelope, open_envelope
from retally.formats.replies.fields import as_count, as_text, dig
from retally.formats.tables import Row
from retally.store import audits, reruns
from retally.store.reruns import Reply, Rerun
from retally.store.users import User

MEDIA_TYPE = "application/jsonl"
_ID = re.compile(r"retally-([0-9a-f]{16})-([0-9]{1,9})")
_HEAD_BYTES = 2**16
_STORED_AT_ONCE = 500
_NEVER_RUN = re.compile(r"batch_\w+|request_timeout|(?:rate|token)_limit_exceeded|server_error")


class _Line(NamedTuple):
    key: str
    """Of its re-run."""
    reply: Reply
    stays_open: bool


@dataclass
class _Receipt:
    lines: int = 0
    left_open: int = 0
    why_open: str | None = None
    unused: bool = False


def file_name_of(rerun: Rerun) -> str:
    return f"rerun-{rerun.id}-requests.jsonl"


def batch_lines(access: Access, rerun_id: int) -> Iterator[bytes]:
    """The requests that have no reply yet. Any refusal comes before the first line."""
    standing = find_rerun(access, rerun_id)
    if standing.state != "waiting":
        raise ConflictError("This re-run does not wait for a batch.")
    rerun, recipe = standing.rerun, Recipe.of(access.workspace, standing.rerun)
    with access.workspace.db.read() as connection:
        missing = missing_of(connection, rerun)

    def lines() -> Iterator[bytes]:
        for question in recipe.questions(missing):
            if not question.obstacle:
                line = {
                    "custom_id": f"retally-{rerun.key}-{question.position}",
                    "method": "POST",
                    "url": "/v1/chat/completions",
                    "body": BATCH.request(recipe.with_pictures(question), rerun.settings),
                }
                yield json.dumps(line).encode() + b"\n"

    return lines()


def awaiting(
    workspace: Workspace, user: User, received: Sequence[tuple[str, Path]]
) -> Access | None:
    """The user's audit that these files belong to, if each holds results of one of its re-runs."""
    owners: list[set[int]] = []
    for _, path in received:
        with path.open("rb") as stream:
            found = _ID.search(stream.read(_HEAD_BYTES).decode("latin-1"))
        if not found:
            return None
        with workspace.db.read() as connection:
            owners.append({rerun.audit_id for rerun in reruns.where(connection, key=found[1])})
    for audit_id in sorted(set.intersection(*owners)):
        with suppress(NotFoundError, ForbiddenError):
            return open_audit(workspace, user, audit_id, "member")
    return None


def attach(work: Work, found: Survey) -> set[int]:
    """Store the results of this audit's re-runs, and return the indexes of their parts."""
    with work.workspace.db.read() as connection:
        own = {rerun.key: rerun for rerun in reruns.where(connection, audit_id=work.job.audit_id)}
    taken = {
        index
        for index, part in enumerate(found.parts)
        if part.format == "openai-batch" and _is_own(work, found, part, own)
    }
    receipts = defaultdict[str, _Receipt](_Receipt)
    for index in sorted(taken):
        replies = _replies(found, found.parts[index], own)
        while some := list(islice(replies, _STORED_AT_ONCE)):
            with work.workspace.db.write() as connection:
                work.advance(connection, 0)
                for key in dict.fromkeys(line.key for line in some):
                    lines = [line for line in some if line.key == key]
                    _store(connection, own[key], lines, receipts[key])
    if taken:
        attached = [_settle(work, own[key], receipt) for key, receipt in receipts.items()]
        with work.workspace.db.write() as connection:
            work.note(connection, attached=attached)
    return taken


def _store(connection: Connection, rerun: Rerun, lines: list[_Line], receipt: _Receipt) -> None:
    kept = (line.reply for line in lines if not line.stays_open)
    receipt.unused |= not reruns.add_replies(connection, rerun.id, kept)
    receipt.lines += len(lines)
    if left_open := [line.reply for line in lines if line.stays_open]:
        receipt.left_open += len(left_open)
        receipt.why_open = receipt.why_open or fault_in(left_open[0].body)


def _stays_open(row: Row) -> bool:
    """Whether the line tells of a failure that says nothing of its item."""
    status = as_count(dig(row, "response", "status_code")) or 200
    code = as_text(dig(row, "error", "code")) or ""
    return is_the_servers(status) or _NEVER_RUN.fullmatch(code) is not None


def _results(found: Survey, part: Part) -> Iterator[tuple[str, Envelope, Row]]:
    for path in part.files:
        for table in json_tables(found.files[path], lambda row: "custom_id" in row):
            for line, row in table.rows():
                if (envelope := open_envelope(row)) and envelope.reply is not None:
                    yield f"{path}, line {line}", envelope, row


def _is_own(work: Work, found: Survey, part: Part, own: dict[str, Rerun]) -> bool:
    where, first, _ = next(_results(found, part), ("", None, None))
    mark = _ID.fullmatch(first.id or "") if first else None
    if mark is None or mark[1] in own:
        return mark is not None
    with work.workspace.db.read() as connection:
        if elsewhere := reruns.where(connection, key=mark[1]):
            raise InputError(
                f"{where}: these are the results of a re-run in audit {elsewhere[-1].audit_id}. "
                "Upload them to that audit."
            )
    return False


def _replies(found: Survey, part: Part, own: dict[str, Rerun]) -> Iterator[_Line]:
    asked: dict[str, set[int]] = {}
    for where, envelope, row in _results(found, part):
        mark = _ID.fullmatch(envelope.id or "")
        key, position = (mark[1], int(mark[2])) if mark else ("", 0)
        if key in own and key not in asked:
            asked[key] = set(positions_of(own[key]))
        if position not in asked.get(key, ()):
            raise InputError(
                f"{where}: no re-run of this audit made the request {envelope.id!r}. Upload a "
                "batch's results as the provider gave them."
            )
        body = json.dumps(envelope.reply).encode()
        limits = found.files[part.files[0]].limits
        if len(body) > limits.max_output_bytes:
            raise limits.refusal("max_output_bytes", f"{where}: the reply")
        fault = fault_in(body)
        reply = failure(position, fault) if fault else Reply(position, False, body)
        yield _Line(key, reply, _stays_open(row))


def _settle(work: Work, rerun: Rerun, receipt: _Receipt) -> dict[str, object]:
    """Count the re-run if nothing more can come."""
    workspace = work.workspace
    with workspace.db.read() as connection:
        missing = missing_of(connection, rerun)
    questions = Recipe.of(workspace, rerun).questions(missing)
    unsent = [failure(each.position, each.obstacle) for each in questions if each.obstacle]
    with workspace.db.write() as connection:
        audits.lock(connection, rerun.audit_id)
        work.advance(connection, 0)
        stored, failed = reruns.tally(connection, rerun.id)
        # A whole batch that fails says nothing of its items, and may be run again.
        lost = stored == failed and len(unsent) == len(missing)
        cause = reruns.take_failures(connection, rerun.id) if lost else None
        if not lost:
            reruns.add_replies(connection, rerun.id, unsent)
        now = standing_of(connection, reruns.where(connection, id=rerun.id)[0])
        assert now is not None
        if now.state == "stopped" and now.replies and not now.missing:
            work.note(connection, next_job=queue(workspace, connection, rerun, "rerun").id)
    return {
        "rerun": rerun.id,
        "replies": receipt.lines,
        "unused": receipt.unused,
        "left_open": receipt.left_open,
        "why_open": receipt.why_open,
        "missing": 0 if now.new else now.missing,
        "failure": cause and fault_in(cause),
    }
