"""OpenAI's chat completions, and the servers that speak them, each with its own dialect."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from retally.audits.reruns.providers import wire
from retally.audits.reruns.providers.wire import Body, Send, Wire
from retally.audits.reruns.questions import Question
from retally.audits.reruns.schemas import why_not_strict
from retally.outputs import Image
from retally.store.reruns import Settings


@dataclass(frozen=True)
class Dialect:
    cap: str
    thinking: dict[str, Body]
    always: Body = field(default_factory=dict)

    def body_of(self, question: Question, settings: Settings) -> Body:
        body: Body = {
            "model": settings.model,
            "messages": [
                {"role": role, "content": _content(text, images)}
                for role, text, images in wire.turns_of(question)
            ],
            self.cap: settings.cap,
        }
        if (schema := question.schema) is not None:
            named = {"name": "reply", "strict": why_not_strict(schema) is None, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        if settings.temperature is not None:
            body["temperature"] = settings.temperature
        return body | self.thinking.get(settings.thinking, {}) | self.always


_BY_EFFORT = {"off": {"reasoning_effort": "none"}, "low": {"reasoning_effort": "low"}}
_BY_TEMPLATE: dict[str, Body] = {
    "off": {"chat_template_kwargs": {"enable_thinking": False}},
    "low": {"chat_template_kwargs": {"reasoning_effort": "low"}},
}

# OpenAI's reasoning models reject max_tokens, and Ollama's /v1 ignores max_completion_tokens.
OPENAI = Dialect("max_completion_tokens", _BY_EFFORT)
COMPATIBLE = Dialect("max_tokens", _BY_EFFORT)
LLAMA_CPP = Dialect("max_tokens", _BY_TEMPLATE)
VLLM = Dialect("max_tokens", {**_BY_TEMPLATE, "low": _BY_EFFORT["low"]})
OPENROUTER = Dialect(
    "max_tokens",
    {"off": {"reasoning": {"effort": "none"}}, "low": {"reasoning": {"effort": "low"}}},
    # Otherwise it may pick a host that ignores the schema.
    {"provider": {"require_parameters": True}},
)


def _content(text: str, images: tuple[Image, ...]) -> str | list[Body]:
    urls = [f"data:{image.media_type};base64,{wire.base64_of(image)}" for image in images]
    parts: list[Body] = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return [*parts, {"type": "text", "text": text}] if parts else text


@contextmanager
def connect(line: Wire) -> Iterator[Send]:
    import httpx2
    import openai

    def send(body: Body) -> None:
        rest = {key: value for key, value in body.items() if key not in ("model", "messages")}
        try:
            client.chat.completions.with_raw_response.create(
                model=body["model"], messages=body["messages"], extra_body=rest
            )
        except openai.APIConnectionError as error:
            unreachable = httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError
            if isinstance(error.__cause__, unreachable):
                raise wire.UnreachableError from None
            timed_out = isinstance(error, openai.APITimeoutError)
            raise (wire.TimedOutError if timed_out else wire.DroppedError) from None

    with openai.OpenAI(
        api_key="set by the wire",
        base_url=line.endpoint.url,
        max_retries=0,
        timeout=line.endpoint.timeout,
        http_client=httpx2.Client(**line.options),
    ) as client:
        yield send
