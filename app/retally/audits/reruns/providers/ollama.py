"""Ollama's own chat API."""

from base64 import b64decode
from collections.abc import Iterator
from contextlib import contextmanager

from retally.audits.reruns.providers import wire
from retally.audits.reruns.providers.wire import Body, Send, Wire
from retally.audits.reruns.questions import Question
from retally.store.reruns import Settings

_THINK: dict[str, Body] = {"off": {"think": False}, "low": {"think": "low"}, "default": {}}


def body_of(question: Question, settings: Settings) -> Body:
    messages = [
        {"role": role, "content": text}
        | ({"images": [wire.base64_of(image) for image in images]} if images else {})
        for role, text, images in wire.turns_of(question)
    ]
    options: Body = {"num_predict": settings.cap}
    if settings.temperature is not None:
        options["temperature"] = settings.temperature
    return {
        "model": settings.model,
        "messages": messages,
        "stream": False,
        **({"format": question.schema} if question.schema is not None else {}),
        **_THINK[settings.thinking],
        "options": options,
    }


@contextmanager
def connect(line: Wire) -> Iterator[Send]:
    import httpx
    import ollama

    def send(body: Body) -> None:
        # Given an image as text, the client first tries it as the path of a file.
        messages = [
            message | {"images": [b64decode(image) for image in message.get("images", ())]}
            for message in body["messages"]
        ]
        try:
            client.chat(**body | {"messages": messages})
        except (ConnectionError, httpx.ConnectTimeout, httpx.ProxyError):
            raise wire.UnreachableError from None
        except httpx.TimeoutException:
            raise wire.TimedOutError from None
        except httpx.RequestError:
            raise wire.DroppedError from None

    with ollama.Client(line.endpoint.url, **line.options) as client:
        yield send
