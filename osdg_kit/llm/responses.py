"""Read what a provider sent back: a reply with its ending and its counts, or else a failure.

litellm reports a reply that broke off as whole, invents counts, and raises on some paid replies.
So these come from the provider's own body, in OpenAI's, Anthropic's, Gemini's or Ollama's shape.
`CAUSES` is all that is known here of how providers report trouble.
"""

import contextlib
import json
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from osdg_kit._core.errors import UserError
from osdg_kit._core.journal import Entry

# Where each of the four shapes has a field, in that order.
_CONTENT = ("choices.0.message.content", "content", "candidates.0.content.parts", "message.content")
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


def read_body(text: str | None) -> "Entry | Failure | None":
    """What a response says, if it is a reply of a known shape, or at least counts tokens."""
    body = _parsed(text)
    # Gemini reports in a 200 that its filter kept the prompt from the model.
    reason = _first(body, "promptFeedback.blockReason")
    if reason:
        return Failure("blocked", str(reason))
    if _first(body, "choices", "candidates", *_CONTENT, *_FINISH, *_INPUT) is None:
        return None
    return reply_fields(body)


def _parsed(text: str | None) -> Any:
    with contextlib.suppress(ValueError):
        return json.loads(text or "")
    return None


def reply_fields(body: Any) -> Entry:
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


class ProviderError(UserError):
    """A provider cannot serve this run. The message says what to do; the journal is intact."""


@dataclass(frozen=True)
class Cause:
    """A kind of failure, and the signs that it is known by.

    blame: a "question" is skipped, a "temporary" failure is waited out, and the rest stop the run.
    codes: a pattern for a code anywhere in the error's body, or for the name of an exception.
    words: a pattern for the message, where a provider gives no code.
    statuses: the HTTP statuses that mean this when nothing else tells.
    """

    blame: Literal["account", "model", "question", "temporary", "ours"]
    advice: str
    codes: str = ""
    words: str = ""
    statuses: tuple[int, ...] = ()


# In the order in which they are tried: first every code, then every message, then the statuses.
CAUSES = {
    "dead": Cause(
        "temporary",
        "nothing answers. Check the network, and that the server{at} is running",
        r"Connect(Error|Timeout)|ConnectionTimeoutError|ClientConnector\w+",
    ),
    "timeout": Cause(
        "temporary",
        "no reply came in time. Raise timeout, or lower concurrency",
        r"\w*Timeout(Error)?",
    ),
    "suspended": Cause(
        "account",
        "the account is suspended. Ask the provider, or use another",
        "access_terminated|account_deactivated|organization_on_hold|CONSUMER_SUSPENDED",
        r"(account|organi[sz]ation|access|project)\b[^.]*(suspended|disabled|terminated|banned)",
    ),
    "country": Cause(
        "account",
        "the provider does not serve this country or region. Use another provider",
        "unsupported_country_region_territory",
        "location is not supported|not available in your (region|country)",
    ),
    "daily quota": Cause(
        "account",
        "today's quota is used up. Run this again tomorrow, or move to a paid plan",
        r"\w+PerDay\S*",
        r"per[- ]day",
    ),
    "spend limit": Cause(
        "account",
        "a spending limit on the account or the key is reached. Raise it with the provider, "
        "then run this again",
        r"\w+_(spend|usage|hard)_limit_\w+|openrouter_(key_limit|guardrail_budget|workspace_budget)",
        "API usage limits|key limit exceeded",
    ),
    "credit": Cause(
        "account",
        "the account has no credit left. Add credit, then run this again",
        "insufficient_quota|credit_balance_exhausted|billing_error|openrouter_credits",
        r"insufficient[_ ](quota|credits?|balance|funds)|credit balance|(out of|any) credits"
        "|used all available credits|credits are (depleted|exhausted)",
        (402,),
    ),
    "key": Cause(
        "account",
        "the provider refused the key. Check {key}",
        "invalid_api_key|authentication_error|API_KEY_INVALID",
        r"api[_ ]key[_ ](not valid|invalid)|(incorrect|invalid) api[_ ]key",
        (401,),
    ),
    "model": Cause(
        "model",
        "the provider{at} does not know this model. Check its name",
        words=r"not a valid model|invalid model|model[^.]{0,80}(not found|not exist)",
        statuses=(404,),
    ),
    "not allowed": Cause(
        "model",
        "this key's project may not use the model. Allow it in the provider's settings, or "
        "choose another model",
        "403:model_not_found",
    ),
    "token rate": Cause(
        "question",
        "one request is more than the account's tokens a minute, and the provider counts its "
        "token limit as used. Lower max_tokens (now {limit:,})",
        words=r"request too large.*\b(TPM|tokens per min)",
    ),
    "too long": Cause(
        "question",
        "the prompt and the token limit do not fit in the model's context. Shorten the text, "
        "lower max_tokens (now {limit:,}), or name a fallback with a longer context",
        "context_length_exceeded|string_too_long|exceed_context_size_error|ContextWindowExceeded.*",
        r"prompt is too long|input token count.*exceeds|maximum context length"
        r"|exceeds the (available )?context",
        (413,),
    ),
    "prompt cut": Cause(
        "question",
        "the server{at} read only part of the prompt, so its reply is no answer. Give the server "
        "a longer context, and run this again",
    ),
    "blocked": Cause(
        "question",
        "the provider's filter blocked the prompt. Reword the text, or name a fallback",
        r"invalid_prompt|content_(filter|policy_violation)|ContentPolicyViolationError"
        "|flagged_input|patterns",
        r"moderation|flagged|guardrail|safety system|content[_ ](filter|policy)|request blocked",
    ),
    "system role": Cause(
        "question",
        "the server refuses the roles of the messages, even with the system prompt moved into the "
        "user's. Use another chat template, or another model",
        words=r"system (role|message|prompt|instruction)|role\W+system|not support 'system'"
        "|developer instruction|roles must alternate",
    ),
    "limit": Cause(
        "temporary",
        "the provider's rate limit lets nothing through. Run this again later",
        r"openrouter_in_flight_budget|\w+PerMinute\S*",
        statuses=(429,),
    ),
    "forbidden": Cause(
        "question",
        "the provider refused the key for this request. Check {key}, and what it may be used for",
        statuses=(403,),
    ),
    "request": Cause(
        "question",
        "the provider refused the request. If it names an option of yours, change or remove that; "
        "if not, try another model or server",
        "UnsupportedParamsError",
        statuses=(400, 405, 415, 422),
    ),
    "broken": Cause("temporary", "the provider keeps breaking off its reply. Run this again later"),
    "busy": Cause("temporary", "the provider{at} keeps failing. Run this again later"),
    "ours": Cause(
        "ours",
        "the request was never sent, through a fault in osdg-kit or litellm, and not the "
        "provider's. Check any text that the error names, or install osdg-kit again",
    ),
}

# What an error's body says in sentences, or quotes from the prompt, is no code.
_PROSE = {"message", "raw", "flagged_input", "patterns"}
_SENT_AND_LOST = re.compile(r"ReadError|RemoteProtocolError|ReadTimeout|^TimeoutError|^Timeout$")


@dataclass(frozen=True)
class Failure:
    """A request that brought no reply.

    `kind` is a key of `CAUSES`, and `detail` the provider's own words. A `lost` request was sent
    and not heard of again, so it may be billed.
    """

    kind: str
    detail: str
    retry_after: float | None = None
    lost: bool = False

    @property
    def blame(self) -> str:
        return CAUSES[self.kind].blame


def read_error(error: Exception, text: str | None) -> Entry | Failure:
    """Sort one of litellm's exceptions. `text` is the body of a 200 that it could not read."""
    chain = list(_causes(error))
    body = _parsed(text)
    if isinstance(body, dict) and "error" in body:
        return _diagnose(chain, body)
    for cause in chain:
        if text is None and isinstance(cause, json.JSONDecodeError):
            text = cause.doc
    # A proxy's page of HTML was never a model's work, but JSON that breaks off may be billed.
    if text is not None and text.lstrip().startswith("{"):
        return reply_fields({}) | {"reply": text}
    failure = _diagnose(chain, None)
    if failure.kind == "request" and any(isinstance(each, json.JSONDecodeError) for each in chain):
        return replace(failure, kind="busy")
    # litellm dresses up any exception as a server's error. Trouble on the wire is an OSError
    # or an HTTP client's own.
    root = chain[-1]
    is_a_bug = type(root).__module__ == "builtins" and not isinstance(root, OSError)
    if failure.kind == "busy" and is_a_bug and text is None:
        return Failure("ours", f"{type(root).__name__}: {root}")
    return failure


def _diagnose(chain: list[BaseException], body: Any) -> Failure:
    names = [type(cause).__name__ for cause in chain]
    response = _providers_response(chain)
    if body is None:
        with contextlib.suppress(AttributeError, ValueError, RuntimeError):
            body = json.loads(response.text)
    fields = list(_fields(body))
    first_values = dict(reversed(fields))  # Reversed, so that the first value of a key wins.
    # OpenRouter can put an error's real status in the body of a 200.
    status = first_values.get("code")
    if status not in range(400, 600):
        status = getattr(response, "status_code", None)
    without_litellms_prefix = re.sub(r"^(\S+(Error:|Exception -) )+", "", str(chain[0]))
    said = first_values.get("message") or without_litellms_prefix
    codes = _codes(fields, status) or names
    kind = _kind(codes, f"{said} {first_values.get('raw', '')}", status)
    wait = _retry_after(getattr(response, "headers", None) or {}, first_values)
    lost = kind != "dead" and any(_SENT_AND_LOST.search(name) for name in names)
    return Failure(kind, str(said) or names[0], wait, lost)


def _providers_response(chain: list[BaseException]) -> Any:
    """The innermost response of an error. The outer ones are litellm's reading of it."""
    for cause in reversed(chain):
        response = getattr(cause, "response", None)
        if response is not None:
            return response
    return chain[0]


def _codes(fields: list[tuple[str, Any]], status: int | None) -> list[str]:
    """Whatever in an error's body may be a code, both alone and as in "403:model_not_found"."""
    codes = []
    for key, value in fields:
        code = str(value)
        if key in _PROSE:
            code = key  # That the body has such a field can be a sign in itself.
        codes += [code, f"{status}:{code}"]
    return codes


def _kind(codes: list[str], message: str, status: int | None) -> str:
    for kind, cause in CAUSES.items():
        if cause.codes and any(re.fullmatch(cause.codes, code) for code in codes):
            return kind
    is_client_error = status is not None and status < 500
    for kind, cause in CAUSES.items():
        # Ollama can report a prompt that is too long as an error of its own.
        trust_words = is_client_error or kind == "too long"
        if trust_words and cause.words and re.search(cause.words, message, re.I):
            return kind
    for kind, cause in CAUSES.items():
        if status in cause.statuses:
            return kind
    return "busy"


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """An exception, then what it was raised from, and so on."""
    for _ in range(10):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _fields(value: Any, key: str = "message") -> Iterator[tuple[str, Any]]:
    """Every plain value in a JSON body, with the key that it stands under."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _fields(inner, name)
    elif isinstance(value, list):
        for inner in value:
            yield from _fields(inner, key)
    elif value is not None:
        if key == "error":  # Ollama's error is only a sentence.
            key = "message"
        yield key, value


def _retry_after(headers: Mapping[str, str], fields: Mapping[str, Any]) -> float | None:
    with contextlib.suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    value = str(headers.get("retry-after") or fields.get("retryDelay", ""))
    with contextlib.suppress(ValueError):
        return max(0.0, float(value.removesuffix("s")))
    with contextlib.suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return None
