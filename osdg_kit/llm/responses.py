"""Read the body of a 200: what was said, how it ended, and what it counted.

litellm reports a reply that broke off as whole, invents counts, and raises on some paid replies.
So these come from the provider's own body, in OpenAI's, Anthropic's, Gemini's or Ollama's shape.
"""

from typing import Any

_CONTENT = (
    "choices.0.message.content",
    "content",
    "candidates.0.content.parts",
    "message.content",
    "response",
)
_FINISH = (
    "choices.0.finish_reason",
    "stop_reason",
    "candidates.0.finishReason",
    "done_reason",
)
_INPUT = (
    "usage.prompt_tokens",
    "usage.input_tokens",
    "usageMetadata.promptTokenCount",
    "prompt_eval_count",
)
_OUTPUT = (
    "usage.completion_tokens",
    "usage.output_tokens",
    "usageMetadata.candidatesTokenCount",
    "eval_count",
)
_TOTAL = ("usage.total_tokens", "usageMetadata.totalTokenCount")
# Anthropic leaves these out of its count of the input.
_CACHED = ("usage.cache_read_input_tokens", "usage.cache_creation_input_tokens")
# Any other ending is not known to be whole, and counts as the provider's failure.
_ENDINGS = {
    "stop": "stop end_turn stop_sequence eos eos_token end complete completed normal "
    "tool_use tool_calls function_call",
    "length": "length max_tokens model_length model_context_window_exceeded",
    "refusal": "refusal content_filter safety recitation blocklist prohibited_content spii",
}


def is_reply(body: Any) -> bool:
    """Whether a body is a reply of a known shape, or at least counts tokens."""
    return _first(body, "choices", "candidates", *_CONTENT, *_FINISH, *_INPUT) is not None


def block_reason(body: Any) -> str | None:
    """Why Gemini's filter kept the prompt from the model, which it reports in a 200."""
    return _first(body, "promptFeedback.blockReason")


def read_response(body: Any) -> dict[str, Any]:
    """The journal's fields for a body. `cost` is None unless the provider states it."""
    content = _first(body, *_CONTENT)
    refusal = _first(body, "choices.0.message.refusal")
    ending = str(_first(body, *_FINISH) or "")
    read = _count(body, *_INPUT)
    if _count(body, "usage.input_tokens"):
        read += sum(_count(body, path) for path in _CACHED)
    finish = _finish(body, content, ending.lower())
    if refusal:
        finish = "refusal"
    return {
        "answered_by": str(_first(body, "model", "modelVersion") or "") or None,
        "reply": _text(content) or str(refusal or ""),
        "thinking": None,
        "finish": finish,
        "ending": ending or None,
        "input_tokens": read or None,
        "output_tokens": _output_tokens(body, read) or None,
        "cost": _stated_cost(body),
    }


def amount(value: Any) -> float | None:
    """A count or a cost; or None, as if it were not stated, for what can be neither."""
    if type(value) in (int, float) and 0 <= value < 2**53:
        return float(value)
    return None


def _finish(body: Any, content: Any, word: str) -> str:
    failed = _first(body, "error", "choices.0.error") or _first(body, "done") is False
    if failed or (content is None and not word):
        return "error"
    if not word:
        return "stop"
    for ending, words in _ENDINGS.items():
        if word in words.split():
            return ending
    return "error"


def _text(content: Any) -> str:
    if not isinstance(content, list):
        return str(content or "")
    said = (part for part in content if not _first(part, "thought"))
    return "".join(str(_first(part, "text") or "") for part in said)


def _output_tokens(body: Any, read: int) -> int:
    """All that is billed as output. Some providers leave reasoning out of their own count."""
    counted = _count(body, *_OUTPUT)
    reasoning = _count(body, "usage.completion_tokens_details.reasoning_tokens")
    if reasoning > counted:
        counted += reasoning
    return max(counted, _count(body, *_TOTAL) - read)


def _stated_cost(body: Any) -> float | None:
    """OpenRouter's charge, and the maker's on top of it if the account brings its own key."""
    cost = amount(_first(body, "usage.cost"))
    if cost is None or not _first(body, "usage.is_byok"):
        return cost
    upstream = amount(_first(body, "usage.cost_details.upstream_inference_cost") or 0)
    if upstream is None:
        return None
    return cost + upstream


def _count(body: Any, *paths: str) -> int:
    return int(amount(_first(body, *paths)) or 0)


def _first(body: Any, *paths: str) -> Any:
    """The value at the first of these dotted paths that the body has."""
    for path in paths:
        value = body
        try:
            for step in path.split("."):
                if step.isdigit():
                    value = value[int(step)]
                else:
                    value = value[step]
        except (LookupError, TypeError):
            continue
        if value is not None:
            return value
    return None
