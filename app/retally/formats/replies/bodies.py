"""One provider's reply, with the request that it answers, as outputs. Pure: no files are read."""

import json
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from retally.formats.replies.fields import (
    as_count,
    as_dict,
    as_list,
    as_text,
    as_texts,
    dicts_in,
    dig,
    first_cap,
    first_text,
    misshapen,
    raw_text,
)
from retally.formats.replies.messages import arguments_of, prompt_of
from retally.outputs import Output

Body = dict[str, Any]

_SETTINGS_KEYS = (
    "generationConfig",
    "generation_config",
    "config",
    "inferenceConfig",
    "textGenerationConfig",
    "options",
)
_CAP_KEYS = (
    "max_completion_tokens",
    "max_output_tokens",
    "max_tokens",
    "maxOutputTokens",
    "maxTokens",
    "maxTokenCount",
    "max_new_tokens",
    "max_gen_len",
    "num_predict",
)
_STOP_KEYS = ("stop", "stop_sequences", "stopSequences")
_SYSTEM_KEYS = ("system", "instructions", "systemInstruction", "system_instruction")
_PROMPT_KEYS = ("messages", "contents", "input", "inputText", "prompt")
_META_KEYS = {"generation", "prompt_token_count", "generation_token_count", "stop_reason"}
_NATIVE_SHAPES = ({"text", "stop_reason"}, {"outputText", "tokenCount", "completionReason"})


def parse_reply(
    body: Body, request: Body | None = None, *, item: str = "", origin: str = "The reply"
) -> list[Output]:
    """An output for each choice or candidate, or one `error` output if the body is a failure.

    `request` is the body that was sent. It supplies prompt, images, cap and stop sequences.
    """
    api = api_of(body)
    outputs = list(_PARSERS[api](body, origin)) if api else []
    error = error_text(body.get("error"))
    if not api and not error:
        raise misshapen(origin, "this is not a reply of any provider that Retally knows")
    outputs = outputs or [Output(item="", error=error or "The reply holds no generation.")]
    request = request or {}
    prompt = prompt_of(_turns(request), _first(request, _SYSTEM_KEYS))
    settings = request | as_dict(_first(request, _SETTINGS_KEYS))
    for repeat, output in enumerate(outputs):
        output.item, output.repeat, output.origin = item, repeat, origin
        output.prompt, output.images = prompt
        output.max_tokens = output.max_tokens or first_cap(settings, _CAP_KEYS)
        output.stop = as_texts(_first(settings, _STOP_KEYS))
        output.error = output.error or error
        if len(outputs) > 1:
            # Usage is the sum over all choices.
            output.output_tokens = output.reasoning_tokens = None
        if output.error and "content filtering" in output.error:
            output.finish_reason = "content_filter"
    return outputs


def api_of(body: Body) -> str | None:
    """Whose reply this is, or None if it is none."""
    choices = body.get("choices")
    if isinstance(choices, list) and (
        str(body.get("object")).endswith("completion") or "message" in as_dict(dig(choices, 0))
    ):
        return "openai-chat"
    if body.get("object") == "response":
        return "openai-responses"
    if body.get("type") == "message" and "content" in body and "stop_reason" in body:
        return "anthropic"
    if {"content", "finishReason", "finish_reason"} & as_dict(
        dig(body, "candidates", 0)
    ).keys() or (_either(body, "promptFeedback") or _either(body, "usageMetadata")):
        return "gemini"
    if "stopReason" in body and "output" in body:
        return "bedrock"
    if {"done", "created_at", "model"} <= body.keys() and ("message" in body or "response" in body):
        return "ollama"
    return "bedrock-native" if _native_generations(body) else None


def is_request(body: Body) -> bool:
    return any(key in body for key in _PROMPT_KEYS) and api_of(body) is None


def model_of(body: Body | None) -> str | None:
    """The model that a reply or a request names."""
    return first_text(body, ("model", "modelVersion", "model_version", "modelId"))


def error_text(error: Any) -> str | None:
    """The message in an error of any provider, however deep it is wrapped."""
    while isinstance(error, dict) and isinstance(error.get("error"), dict):
        error = error["error"]
    if not error:
        return None
    message = as_text(error) or first_text(error, ("message", "errorMessage", "error", "code"))
    return message or json.dumps(error, default=str)


def _first(body: Body, keys: tuple[str, ...]) -> Any:
    return next((body[key] for key in keys if body.get(key)), None)


def _turns(request: Body) -> Any:
    turns = _first(request, _PROMPT_KEYS)
    # Ollama's generate endpoint keeps the images beside the prompt.
    return [{"content": turns, "images": request["images"]}] if request.get("images") else turns


def _either(body: Any, camel: str) -> Any:
    """Google's REST replies use camel case, and dumps of its Python client snake case."""
    fields = as_dict(body)
    if camel in fields:
        return fields[camel]
    return fields.get(_snake(camel))


@cache
def _snake(camel: str) -> str:
    return "".join(f"_{c.lower()}" if c.isupper() else c for c in camel)


def _joined(blocks: list[Body], origin: str, key: str = "text") -> str:
    return "".join(raw_text(block.get(key), origin) for block in blocks)


def _of_type(blocks: Any, *types: str) -> list[Body]:
    return [block for block in dicts_in(blocks) if block.get("type") in types]


def _thoughts(blocks: list[Body], *keys: str) -> str | None:
    """Empty where there are reasoning blocks and none can be read."""
    texts = filter(None, (first_text(block, keys) for block in blocks))
    return "\n\n".join(texts) if blocks else None


def _chat(body: Body, origin: str) -> Iterator[Output]:
    for choice in dicts_in(body["choices"]):
        message = as_dict(choice.get("message"))
        content = message.get("content") if message else choice.get("text")
        reasoning = first_text(message, ("reasoning_content", "reasoning")) or _thoughts(
            dicts_in(message.get("reasoning_details")), "text", "summary"
        )
        if isinstance(content, list):
            thinking = [
                part for block in dicts_in(content) for part in dicts_in(block.get("thinking"))
            ]
            reasoning = reasoning or _thoughts(thinking, "text")
            content = _joined(_of_type(content, "text"), origin)
        refusal = as_text(message.get("refusal"))
        yield Output(
            item="",
            text=raw_text(content, origin)
            or refusal
            or arguments_of(message.get("tool_calls"), "function", "arguments"),
            reasoning=reasoning,
            finish_reason="refusal" if refusal else as_text(choice.get("finish_reason")),
            output_tokens=as_count(dig(body, "usage", "completion_tokens")),
            reasoning_tokens=as_count(
                dig(body, "usage", "completion_tokens_details", "reasoning_tokens")
            ),
            error=error_text(choice.get("error")),
        )


def _responses(body: Body, origin: str) -> Iterator[Output]:
    entries = body.get("output")
    parts = [
        part for entry in _of_type(entries, "message") for part in as_list(entry.get("content"))
    ]
    thinking = _of_type(entries, "reasoning")
    thoughts = [
        part for entry in thinking for part in dicts_in(_first(entry, ("content", "summary")))
    ]
    refusal = _joined(_of_type(parts, "refusal"), origin, "refusal")
    ending = as_text(dig(body, "incomplete_details", "reason")) or as_text(body.get("status"))
    yield Output(
        item="",
        text=_joined(_of_type(parts, "output_text"), origin)
        or refusal
        or arguments_of(_of_type(entries, "function_call"), "arguments"),
        reasoning=_thoughts(thoughts or thinking, "text"),
        finish_reason="refusal" if refusal else ending,
        output_tokens=as_count(dig(body, "usage", "output_tokens")),
        reasoning_tokens=as_count(dig(body, "usage", "output_tokens_details", "reasoning_tokens")),
        max_tokens=as_count(body.get("max_output_tokens")),
    )


def _anthropic(body: Body, origin: str) -> Iterator[Output]:
    content = body["content"]
    yield Output(
        item="",
        text=as_text(content)
        or _joined(_of_type(content, "text"), origin)
        or arguments_of(_of_type(content, "tool_use"), "input"),
        reasoning=_thoughts(_of_type(content, "thinking", "redacted_thinking"), "thinking"),
        finish_reason=as_text(body["stop_reason"]),
        output_tokens=as_count(dig(body, "usage", "output_tokens")),
        reasoning_tokens=as_count(dig(body, "usage", "output_tokens_details", "thinking_tokens")),
    )


def _gemini(body: Body, origin: str) -> Iterator[Output]:
    usage = _either(body, "usageMetadata")
    visible = as_count(_either(usage, "candidatesTokenCount"))
    thought = as_count(_either(usage, "thoughtsTokenCount"))
    candidates = dicts_in(body.get("candidates"))
    for candidate in candidates:
        parts = dicts_in(dig(candidate, "content", "parts"))
        yield Output(
            item="",
            text=_joined([part for part in parts if not part.get("thought")], origin)
            or arguments_of([_either(part, "functionCall") for part in parts], "args"),
            reasoning=_thoughts([part for part in parts if part.get("thought")], "text"),
            finish_reason=as_text(_either(candidate, "finishReason")),
            # Gemini alone leaves reasoning out of its count, though it counts against the cap.
            output_tokens=(visible or 0) + thought if thought else visible,
            reasoning_tokens=thought,
        )
    if not candidates and _either(_either(body, "promptFeedback"), "blockReason"):
        # Every block reason is a filter, even OTHER, which as a finish reason is a failure.
        yield Output(item="", finish_reason="content_filter")


def _bedrock(body: Body, origin: str) -> Iterator[Output]:
    blocks = dicts_in(dig(body, "output", "message", "content"))
    thinking = [block["reasoningContent"] for block in blocks if block.get("reasoningContent")]
    yield Output(
        item="",
        text=_joined(blocks, origin) or arguments_of(blocks, "toolUse", "input"),
        reasoning=_thoughts([as_dict(dig(block, "reasoningText")) for block in thinking], "text"),
        finish_reason=as_text(body["stopReason"]),
        output_tokens=as_count(dig(body, "usage", "outputTokens")),
    )


def _native_generations(body: Body) -> list[Body]:
    """Bedrock's batches hold each maker's own reply: Meta's, Mistral's, DeepSeek's or Titan's."""
    if {"generation", "generation_token_count", "stop_reason"} <= body.keys() <= _META_KEYS:
        return [body]
    entries = dicts_in(_first(body, ("outputs", "choices", "results")))
    alone = body.keys() <= {"outputs", "choices", "results", "inputTextTokenCount"}
    return [entry for entry in entries if alone and entry.keys() in _NATIVE_SHAPES]


def _bedrock_native(body: Body, origin: str) -> Iterator[Output]:
    for entry in _native_generations(body):
        yield Output(
            item="",
            text=raw_text(_first(entry, ("generation", "text", "outputText")), origin),
            finish_reason=first_text(entry, ("stop_reason", "completionReason")),
            output_tokens=as_count(_first(entry, ("generation_token_count", "tokenCount"))),
        )


def _ollama(body: Body, origin: str) -> Iterator[Output]:
    message = as_dict(body.get("message"))
    yield Output(
        item="",
        text=raw_text(message.get("content") if message else body.get("response"), origin),
        reasoning=as_text((message or body).get("thinking")),
        finish_reason=as_text(body.get("done_reason")),
        output_tokens=as_count(body.get("eval_count")),
        error=None if body["done"] else "The connection closed before the reply was done.",
    )


_PARSERS: dict[str, Callable[[Body, str], Iterator[Output]]] = {
    "openai-chat": _chat,
    "openai-responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "bedrock": _bedrock,
    "bedrock-native": _bedrock_native,
    "ollama": _ollama,
}
