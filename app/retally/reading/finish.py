"""Every provider's finish reasons, as one closed set."""

from typing import Literal

Finish = Literal["stop", "length", "filtered", "error"]

_SPELLINGS: dict[Finish, str] = {
    "stop": "stop end_turn stop_sequence completed endoftext eos eos_token tool_calls tool_use "
    "function_call",
    "length": "length max_tokens max_output_tokens max_messages model_length "
    "model_context_window_exceeded reasoning_deadline_exceeded",
    "filtered": "content_filter content_filtered refusal safety recitation blocklist spii "
    "prohibited_content model_armor image_safety image_prohibited_content image_recitation "
    "guardrail_intervened",
    "error": "error errored failed cancelled canceled expired queued in_progress steered "
    "pause_turn schema_enforcement_failed other language malformed_function_call "
    "malformed_response unexpected_tool_call too_many_tool_calls missing_thought_signature "
    "no_image image_other escalation pup_limited_disabled continuation "
    "finish_reason_unspecified load unload abort aborted repetition insufficient_system_resource",
}
_FINISHES = {word: finish for finish, words in _SPELLINGS.items() for word in words.split()}


def finish_of(finish_reason: str | None) -> Finish | None:
    """What a finish reason means, in any letter case. None if it is absent or not known."""
    if not finish_reason:
        return None
    # Dumps of Python SDK objects write an enum as "FinishReason.MAX_TOKENS".
    return _FINISHES.get(finish_reason.strip().lower().removeprefix("finishreason."))
