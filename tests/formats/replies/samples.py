"""A reply and a request of each provider, and small batches. Each call builds fresh ones."""

import json

from tests.formats.harnesses.samples import PIXEL


def chat(text="Four", finish_reason="length", model="small-2026"):
    message = {"content": text, "reasoning_content": "Add."}
    usage = {"completion_tokens": 9, "completion_tokens_details": {"reasoning_tokens": 6}}
    choice = {"message": message, "finish_reason": finish_reason}
    return {"object": "chat.completion", "model": model, "choices": [choice], "usage": usage}


def exchanges():
    """By provider: "2 + 2?" with a picture, a cap of 9 and the stop "END", and a cut-off reply."""
    address, text = f"data:image/png;base64,{PIXEL}", {"type": "text", "text": "2 + 2?"}

    def asking(*content):
        return [{"role": "user", "content": list(content)}]

    summary = [{"type": "summary_text", "text": "Add."}]
    thought = {"reasoningContent": {"reasoningText": {"text": "Add."}}}
    return {
        "chat": (
            {
                "messages": asking(text, {"type": "image_url", "image_url": {"url": address}}),
                "max_completion_tokens": 9,
                "stop": "END",
            },
            chat(),
        ),
        "responses": (
            {"input": asking(text, {"type": "input_image", "image_url": address})},
            {
                "object": "response",
                "status": "incomplete",
                "incomplete_details": {"reason": "max_output_tokens"},
                "max_output_tokens": 9,
                "output": [
                    {"type": "reasoning", "summary": summary},
                    {"type": "message", "content": [{"type": "output_text", "text": "Four"}]},
                ],
                "usage": {"output_tokens": 9},
            },
        ),
        "anthropic": (
            {
                "messages": asking(text, {"type": "image", "source": {"data": PIXEL}}),
                "max_tokens": 9,
                "stop_sequences": ["END"],
            },
            {
                "type": "message",
                "content": [
                    {"type": "thinking", "thinking": "Add."},
                    {"type": "text", "text": "Four"},
                ],
                "stop_reason": "max_tokens",
                "usage": {"output_tokens": 9},
            },
        ),
        "gemini": (
            {
                "contents": [
                    {"parts": [text, {"inlineData": {"mimeType": "image/png", "data": PIXEL}}]}
                ],
                "generationConfig": {"maxOutputTokens": 9, "stopSequences": ["END"]},
            },
            {
                "candidates": [
                    {
                        "content": {"parts": [{"text": "Add.", "thought": True}, {"text": "Four"}]},
                        "finishReason": "MAX_TOKENS",
                    }
                ],
                "usageMetadata": {"candidatesTokenCount": 3, "thoughtsTokenCount": 6},
            },
        ),
        "bedrock": (
            {
                "messages": asking(text, {"image": {"format": "png", "source": {"bytes": PIXEL}}}),
                "inferenceConfig": {"maxTokens": 9, "stopSequences": ["END"]},
            },
            {
                "output": {"message": {"content": [thought, {"text": "Four"}]}},
                "stopReason": "max_tokens",
                "usage": {"outputTokens": 9},
            },
        ),
        "ollama": (
            {
                "messages": [{"role": "user", "content": "2 + 2?", "images": [PIXEL]}],
                "options": {"num_predict": 9, "stop": ["END"]},
            },
            {
                "model": "small",
                "created_at": "2026-03-04T05:06:07Z",
                "message": {"content": "Four", "thinking": "Add."},
                "done": True,
                "done_reason": "length",
                "eval_count": 9,
            },
        ),
    }


def single_replies():
    return {
        f"{provider}/{name}.json": body
        for provider, bodies in exchanges().items()
        for name, body in zip(("request", "response"), bodies, strict=True)
    }


def openai_request(custom_id, question):
    body = {"model": "small", "messages": [{"role": "user", "content": question}], "max_tokens": 9}
    return {"custom_id": custom_id, "method": "POST", "url": "/v1/chat/completions", "body": body}


def openai_result(custom_id, body, status_code=200):
    response = {"status_code": status_code, "body": body}
    return {"id": "batch_req", "custom_id": custom_id, "response": response, "error": None}


def openai_batch():
    return {
        "questions.jsonl": [openai_request(name, f"Question {name}") for name in "abcde"],
        "batch_1_output.jsonl": [openai_result("b", chat("B")), openai_result("a", chat("A"))],
        "batch_1_error.jsonl": [
            openai_result("c", {"error": {"message": "Too long"}}, 400),
            {"custom_id": "d", "response": None, "error": {"code": "batch_expired"}},
        ],
    }


def other_batches():
    """Each has a failure for item "b" and then a reply for item "a"."""
    sent = exchanges()
    (ask_claude, claude), (ask_gemini, gemini) = sent["anthropic"], sent["gemini"]
    errored = {"type": "errored", "error": {"type": "error", "error": {"message": "Overloaded"}}}
    vertex = {"request": ask_gemini, "processed_time": "2026-03-04"}
    return {
        "anthropic/requests.jsonl": [{"custom_id": key, "params": ask_claude} for key in "ab"],
        "anthropic/results.jsonl": [
            {"custom_id": "b", "result": errored},
            {"custom_id": "a", "result": {"type": "succeeded", "message": claude | {"model": "c"}}},
        ],
        "gemini/requests.jsonl": [{"key": key, "request": ask_gemini} for key in "ab"],
        "gemini/results.jsonl": [
            {"key": "b", "error": {"message": "Overloaded"}},
            {"key": "a", "response": gemini | {"modelVersion": "g"}},
        ],
        "vertex/predictions.jsonl": [
            {"key": "b", "status": "Overloaded", "response": {}, **vertex},
            {"key": "a", "status": "", "response": gemini | {"modelVersion": "v"}, **vertex},
        ],
        "bedrock/input.jsonl.out": "".join(
            json.dumps({"modelInput": ask_claude, **line}) + "\n"
            for line in (
                {"recordId": "b", "error": {"errorCode": 529, "errorMessage": "Overloaded"}},
                {"recordId": "a", "modelOutput": claude | {"model": "b"}},
            )
        ),
    }


ALL = (single_replies, openai_batch, other_batches)
