"""What passes between a provider's client and its server."""

import ipaddress
import re
import time
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from retally.audits.reruns.questions import Question
from retally.outputs import Image
from retally.store.endpoints import Endpoint

Body = dict[str, Any]
Send = Callable[[Body], object]
"""Makes one request, whose response the wire keeps."""

_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}
_ROLES = ("system", "user", "assistant")
_PART_OF_A_KEY = 8
_HIDDEN = "[key]"


class UnreachableError(Exception):
    pass


class TimedOutError(Exception):
    pass


class DroppedError(Exception):
    pass


class Response(NamedTuple):
    status: int
    body: bytes
    retry_after: float | None


class Wire:
    """Both clients add keys and headers from the environment, and neither keeps a reply's bytes.

    Hooks on their HTTP client settle the one and do the other.
    """

    def __init__(self, endpoint: Endpoint, key: str | None) -> None:
        self.endpoint = endpoint
        self.response: Response | None = None
        self._key = key

    @property
    def options(self) -> dict[str, Any]:
        """For an HTTPX client."""
        return {
            "event_hooks": {"request": [self._set_headers], "response": [self._keep]},
            "follow_redirects": False,
            "timeout": self.endpoint.timeout,
            "trust_env": not _is_loopback(urlsplit(self.endpoint.url).hostname or ""),
        }

    def without_key(self, message: str) -> str:
        """Servers quote a key in their errors, whole or with its middle starred out."""
        if not (key := self._key):
            return message
        parts = [key[at : at + _PART_OF_A_KEY] for at in range(len(key) - _PART_OF_A_KEY + 1)]

        def hide(word: re.Match[str]) -> str:
            return _HIDDEN if any(part in word[0] for part in (*parts, "***")) else word[0]

        return re.sub(r"\S+", hide, message.replace(key, _HIDDEN))

    def _set_headers(self, request: Any) -> None:
        for name in set(request.headers) - _HEADERS:
            del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"

    def _keep(self, response: Any) -> None:
        body = response.read()
        # A short stand-in for a key, such as EMPTY, may well be a word of the model's own.
        if self._key and len(self._key) > _PART_OF_A_KEY:
            body = body.replace(self._key.encode(), _HIDDEN.encode())
        wait = _seconds(response.headers.get("retry-after", ""))
        self.response = Response(response.status_code, body, wait)


def _seconds(retry_after: str) -> float | None:
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", retry_after):
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        return max(0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return None


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def turns_of(question: Question) -> Iterator[tuple[str, str, tuple[Image, ...]]]:
    """Role, text and images. Logs do not say which turn an image was in, so the last takes all."""
    last = question.last_user_turn
    for at, message in enumerate(question.messages):
        role = message.role if message.role in _ROLES else "user"
        yield role, message.text, question.images if at == last else ()


def base64_of(image: Image) -> str:
    return b64encode(image.data or b"").decode()
