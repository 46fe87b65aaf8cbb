"""One request to an endpoint, tried again where that may help."""

import json
import random
import threading
import time
from typing import NamedTuple

from retally.audits.reruns.providers import wire
from retally.audits.reruns.providers.wire import Body, Response, Send, Wire
from retally.errors import InputError, UnavailableError
from retally.formats.replies import parse_reply
from retally.formats.replies.bodies import error_text
from retally.formats.replies.fields import as_count, dig
from retally.limits import Limits

ATTEMPTS = 5
FIRST_WAIT_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 900
_LONGEST_ERROR = 600
_REFUSALS = {
    401: "did not accept the key. Check the endpoint's key variable, and its value",
    402: "wants payment. Add credit",
    404: "knows no such model or address. Check the model's name and the endpoint's address",
    405: "serves no chat at this address. Check the endpoint's address",
    407: "lies behind a proxy that wants a sign-in. Check the proxy's settings",
}


class Failure(NamedTuple):
    message: str
    passing: bool = False
    """Another try may succeed."""
    general: bool = False
    """It says nothing of the item, so it must not become the item's output."""
    retry_after: float | None = None


class Gate:
    """Lets the threads of one job wait together, and stop together."""

    def __init__(self) -> None:
        self.closed = threading.Event()
        self._opens_at = 0.0
        self._lock = threading.Lock()

    def hold(self, seconds: float) -> None:
        with self._lock:
            self._opens_at = max(self._opens_at, time.monotonic() + seconds)

    def wait(self, at_least: float = 0) -> bool:
        """Whether to go on."""
        until = time.monotonic() + at_least
        while (left := max(until, self._opens_at) - time.monotonic()) > 0:
            if self.closed.wait(left):
                break
        return not self.closed.is_set()


class Caller:
    def __init__(self, line: Wire, send: Send, gate: Gate, limits: Limits) -> None:
        self._line, self._send, self._gate, self._limits = line, send, gate, limits

    def call(self, body: Body) -> bytes | Failure | None:
        """The reply's bytes, or the item's failure. None if the job stopped first."""
        pause = 0.0
        for attempt in range(ATTEMPTS):
            if not self._gate.wait(pause):
                return None
            outcome = self._try(body)
            if isinstance(outcome, bytes):
                return outcome
            if not outcome.passing:
                break
            pause = FIRST_WAIT_SECONDS * 2**attempt * random.uniform(0.75, 1.25)
            self._honour(outcome.retry_after)
        assert isinstance(outcome, Failure)
        if outcome.general:
            raise UnavailableError(outcome.message)
        return outcome

    def _honour(self, retry_after: float | None) -> None:
        if retry_after and retry_after > _LONGEST_WAIT_SECONDS:
            raise UnavailableError(
                f"{self._line.endpoint.name} asks to be left alone for {retry_after / 60:,.0f} "
                "minutes. Continue after that."
            )
        self._gate.hold(retry_after or 0)

    def _try(self, body: Body) -> bytes | Failure:
        line, endpoint = self._line, self._line.endpoint
        line.response = None
        try:
            self._send(body)
        except wire.UnreachableError:
            message = f"Cannot reach {endpoint.name} at {endpoint.url}. Check that it is running."
            return Failure(message, passing=True, general=True)
        except wire.TimedOutError:
            return Failure(f"No reply came within {endpoint.timeout:,} s.", passing=True)
        except wire.DroppedError:
            return Failure("The connection broke off before the reply's end.", passing=True)
        except Exception:
            # The client's objections to a response do not matter, since its bytes are judged here.
            if line.response is None:
                raise
        assert line.response is not None
        return self._judge(line.response)

    def _judge(self, response: Response) -> bytes | Failure:
        status, name = response.status, self._line.endpoint.name
        if len(response.body) > self._limits.max_output_bytes:
            return Failure(str(self._limits.refusal("max_output_bytes", "The reply")))
        if status != 200:
            fault = _complaint(response.body)
        elif not (fault := fault_in(response.body) or ""):
            return response.body
        elif not (status := _status_in(response.body)):
            return Failure(self._quote(fault), passing=True)
        said = self._quote(f"HTTP {status}: {fault}".removesuffix(": "))
        if status in _REFUSALS:
            return Failure(f"{name} {_REFUSALS[status]}. ({said})", general=True)
        if status < 400:
            return Failure(
                f"{name} redirects (HTTP {status}), and Retally follows no redirect. An admin can "
                "set the final address.",
                general=True,
            )
        if status == 429:
            message = f"{name} keeps refusing more requests. Continue later. ({said})"
            return Failure(message, True, True, response.retry_after)
        return Failure(said, _is_passing(status), False, response.retry_after)

    def _quote(self, text: str) -> str:
        return self._line.without_key(" ".join(text[: 10 * _LONGEST_ERROR].split()))[
            :_LONGEST_ERROR
        ]


def _is_passing(status: int) -> bool:
    return status >= 500 or status in (408, 409, 429)


def is_the_servers(status: int) -> bool:
    """Whether a failure with this status says nothing of the item."""
    return _is_passing(status) or status in _REFUSALS


def _status_in(body: bytes) -> int:
    """Or 0. A router that has already answered 200 puts its host's status in the body."""
    try:
        reply = json.loads(body)
    except (ValueError, RecursionError):
        return 0
    code = as_count(dig(reply, "error", "code") or dig(reply, "choices", 0, "error", "code")) or 0
    return code if 400 <= code < 600 else 0


def fault_in(body: bytes) -> str | None:
    """Why this is no generation, if it is none."""
    try:
        reply = json.loads(body)
        return parse_reply(reply if isinstance(reply, dict) else {})[0].error
    except InputError:
        return "The server's reply is not a chat completion."
    except (ValueError, RecursionError):
        return "The server's reply is not whole JSON."


def _complaint(body: bytes) -> str:
    try:
        return error_text(json.loads(body)) or ""
    except (ValueError, RecursionError):
        return body.decode(errors="replace")
