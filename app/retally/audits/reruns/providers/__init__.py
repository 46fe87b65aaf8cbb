"""The kinds of model server, each reached through its official client."""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from retally.audits.reruns.providers import ollama, openai
from retally.audits.reruns.providers.wire import Body, Send, Wire
from retally.audits.reruns.questions import Question
from retally.store.reruns import Settings


@dataclass(frozen=True)
class Provider:
    label: str
    usual_url: str
    _body_of: Callable[[Question, Settings], Body]
    connect: Callable[[Wire], AbstractContextManager[Send]] = openai.connect
    concurrency: int = 4
    has_strict_mode: bool = False
    """It enforces a schema only if that keeps to OpenAI's subset."""

    def request(self, question: Question, settings: Settings) -> Body:
        text = json.dumps(self._body_of(question, settings), ensure_ascii=False)
        # A lone surrogate has no UTF-8 form, so no server could be sent one.
        body: Body = json.loads(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
        return body


PROVIDERS = {
    "ollama": Provider("Ollama", "http://127.0.0.1:11434", ollama.body_of, ollama.connect, 1),
    "openai": Provider(
        "OpenAI", "https://api.openai.com/v1", openai.OPENAI.body_of, has_strict_mode=True
    ),
    "vllm": Provider("vLLM", "http://127.0.0.1:8000/v1", openai.VLLM.body_of),
    "llama.cpp": Provider("llama.cpp", "http://127.0.0.1:8080/v1", openai.LLAMA_CPP.body_of),
    "openrouter": Provider(
        "OpenRouter",
        "https://openrouter.ai/api/v1",
        openai.OPENROUTER.body_of,
        has_strict_mode=True,
    ),
    "compatible": Provider("Other OpenAI-compatible", "", openai.COMPATIBLE.body_of),
}
BATCH = PROVIDERS["openai"]
