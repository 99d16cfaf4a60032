"""What went wrong with a call, whether to try again, and what to tell the user."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Literal


class ProviderError(ValueError):
    """A provider cannot serve this run. The message says what to do; the journal is intact."""


Kind = Literal[
    "key", "account", "model", "request", "length", "refusal", "dead", "timeout", "limit", "busy"
]

# The waits between tries double from half a second, so eight tries outlast a per-minute limit.
TRIES: dict[Kind, int] = {"limit": 8, "busy": 6, "dead": 4, "timeout": 3}

_ADVICE: dict[Kind, str] = {
    "key": "the provider refused the key. Check {key}",
    "account": "the account has no credit left. Add credit, then run this again",
    "model": "the provider does not know this model. Check its name",
    "request": "the provider refused the request. Change or remove the option that it names",
    "length": "the prompt and the token limit do not fit in the model's context. Lower "
    "max_tokens, or use a model with a longer context",
    "dead": "nothing answers. Check the network, and that the server is running",
    "timeout": "no reply came in time. Raise timeout, or lower concurrency",
    "limit": "the provider's rate limit holds. Lower concurrency, or run this again later",
    "busy": "the provider keeps failing. Run this again later",
}

# Providers disagree on status codes, and litellm maps them differently from release to release.
_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|credits?|balance|funds)|credit balance|billing_hard_limit"
    r"|(out of|any|available) credits",
    re.I,
)
_FILTERED = re.compile(r"moderation|flagged|safety system|content[_ ](filter|policy)", re.I)
_BAD_KEY = re.compile(r"api[_ ]key[_ ](not valid|invalid)|(incorrect|invalid) api[_ ]key", re.I)
_NO_MODEL = re.compile(
    r"not a valid model|invalid model|model[^.]{0,80}(not found|not exist)", re.I
)


@dataclass(frozen=True)
class Failure:
    """A call that brought no reply. `detail` is the provider's own words."""

    kind: Kind
    detail: str
    retry_after: float | None = None

    def explain(self, model: str, key: str, address: str | None) -> str:
        """One message for the user."""
        advice = _ADVICE[self.kind].format(key=key)
        if address and self.kind in ("model", "dead", "busy"):
            advice += f". Is {address} the right address?"
        else:
            advice += "."
        wait = f" It asks for a wait of {self.retry_after:,.0f} s." if self.retry_after else ""
        return f"{model}: {advice}{wait} The provider said: {self.detail}"


def diagnose(error: Exception) -> Failure:
    """Sort one of litellm's exceptions."""
    chain = list(_causes(error))
    names = " ".join(type(cause).__name__ for cause in chain)
    responses = [getattr(cause, "response", None) for cause in chain]
    # The innermost status is the provider's; the outer ones are litellm's reading of it.
    statuses = [getattr(part, "status_code", None) for part in (error, *responses)]
    status = next((code for code in reversed(statuses) if isinstance(code, int)), None)
    said = " ".join(map(str, chain))
    kind: Kind
    if "ContentPolicyViolation" in names:
        kind = "refusal"
    elif "ContextWindowExceeded" in names:
        kind = "length"
    elif re.search("ConnectError|ConnectTimeout|ConnectionTimeout|ClientConnector", names):
        kind = "dead"
    elif "Timeout" in names:
        kind = "timeout"
    elif status == 402 or _NO_CREDIT.search(said):
        kind = "account"
    elif status in (400, 403) and _FILTERED.search(said):
        kind = "refusal"
    elif status in (401, 403) or _BAD_KEY.search(said):
        kind = "key"
    elif status == 404 or _NO_MODEL.search(said):
        kind = "model"
    elif status == 429:
        kind = "limit"
    elif "UnsupportedParams" in names or (status and 400 <= status < 500 and status != 409):
        kind = "request"
    else:
        kind = "busy"
    detail = re.sub(r"^(litellm\.\w+: |\w+Error: |\w+Exception - )+", "", str(error))
    return Failure(kind, detail or type(error).__name__, _retry_after(error))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _retry_after(error: Exception) -> float | None:
    headers = getattr(error, "litellm_response_headers", None) or {}
    value = headers.get("retry-after") or headers.get("Retry-After")
    if value is None:
        return None
    try:
        return max(0.0, float(value))
    except ValueError:
        pass
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except ValueError:
        return None
