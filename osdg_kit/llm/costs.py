"""What calls will cost: a model's price and token limit in litellm's list, and an estimate."""

import contextlib
import functools
import logging
import math
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from types import ModuleType
from typing import Any

from osdg_kit._core.text import plural
from osdg_kit.llm.model import Model, with_fallback
from osdg_kit.llm.questions import ATTEMPTS, FOLLOW_UP_BYTES, Messages
from osdg_kit.llm.responses import ProviderError

# Every call has a token limit, since a budget has to know the most that a call can cost.
TOKEN_LIMIT = 4096
REASONING_TOKEN_LIMIT = 16384
# Set aside on top of the token limit, where that limit leaves reasoning out.
UNBOUNDED_REASONING = 32768
BYTES_PER_TOKEN = 4
REASONING_TOKENS = 1000
_BYTES_PER_MESSAGE = 16  # the role, and the markers around a message
# What stands in for the provider of a model that is a Python function.
_FUNCTION = "function"
_RETIREMENT_NOTICE = timedelta(days=90)
# OpenRouter's names for makers, where litellm has others.
_MAKERS = {
    "google": "gemini",
    "x-ai": "xai",
    "mistralai": "mistral",
    "moonshotai": "moonshot",
    "qwen": "dashscope",
    "z-ai": "zai",
}


@functools.cache
def import_litellm() -> ModuleType:
    """Import litellm, which takes seconds, and keep it from fetching or printing anything."""
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    # In its other mode it loads a .env file once and for all, so a corrected key would be missed.
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    import litellm

    litellm.suppress_debug_info = True
    if "LITELLM_LOG" not in os.environ:
        logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
    # litellm's own types make pydantic warn, about nothing that a user can mend.
    warnings.filterwarnings("ignore", "Pydantic serializer|Items? .* `ReadOnly`", UserWarning)
    return litellm


def cost_at(price: Sequence[float], input_tokens: float, output_tokens: float) -> float:
    """Dollars, at a price that is given for a million tokens of each kind."""
    return (price[0] * input_tokens + price[1] * output_tokens) / 1e6


class Listing:
    """A model looked up. It needs no key, and sends nothing."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.provider, bare = _provider_and_name(model)
        self.route = f"{self.provider}/{bare}"
        listed = _listed(bare, self.provider)
        self.price = model.price or _price(listed, model.options.get("service_tier"))
        if self.provider == "openrouter" and bare.endswith(":free"):
            self.price = model.price or (0.0, 0.0)
        options = model.options | model.options.get("extra_body", {})
        self.thinks = _thinks(model, options, listed, bare)
        may_think = (
            model.reasoning_effort not in (None, "none")
            or bool(options.keys() & {"thinking", "reasoning"})
            or bool(listed.get("supports_reasoning"))
        )
        default = TOKEN_LIMIT
        if may_think:
            default = REASONING_TOKEN_LIMIT
        self.limit = model.max_tokens or min(default, listed.get("max_output_tokens") or default)
        from_xai = self.provider == "xai" or bare.startswith("x-ai/")
        # xAI does not count reasoning against the token limit.
        self.unbounded = from_xai and (may_think or not listed)
        self.most_output = self.limit
        if self.unbounded:
            self.most_output += UNBOUNDED_REASONING
        self._retires = listed.get("deprecation_date")

    def cost(self, input_tokens: float, output_tokens: float) -> float | None:
        """Dollars, or None if the price is unknown."""
        if self.price is None:
            return None
        return cost_at(self.price, input_tokens, output_tokens)

    def is_known_to_refuse_temperature_0(self) -> bool:
        """Whether litellm knows this in advance. Of other models, only a call can tell."""
        if self.model.function is not None:
            return self.model.temperature is None
        litellm = import_litellm()
        try:
            litellm.get_optional_params(
                self.route.partition("/")[2],
                custom_llm_provider=self.provider,
                temperature=0,
                reasoning_effort=self.model.reasoning_effort,
            )
        except litellm.UnsupportedParamsError as refusal:
            return "temperature" in str(refusal)
        return False

    def warn_of_retirement(self) -> None:
        """Warn if the provider has retired the model, or soon will."""
        if self._retires and str(self._retires) < str(date.today() + _RETIREMENT_NOTICE):
            warnings.warn(
                f"{self.model.name} is listed as retired from {self._retires}. A run cannot be "
                "finished or extended after that, so prefer a newer model.",
                stacklevel=4,
            )


def _thinks(model: Model, options: Mapping[str, Any], listed: Mapping[str, Any], bare: str) -> bool:
    """Whether a call with these settings is likely to think."""
    if listed.get("thinking_always_on"):
        return True
    if model.reasoning_effort:
        return model.reasoning_effort != "none"
    asked = options.get("thinking") or options.get("reasoning")
    if asked:
        return asked not in ({"type": "disabled"}, {"enabled": False}, {"effort": "none"})
    if "claude" in bare:  # the list has this flag for no other maker
        return bool(listed.get("thinking_on_by_default"))
    reasons = bool(listed.get("supports_reasoning"))
    return reasons and listed.get("default_reasoning_effort") != "none"


def _provider_and_name(model: Model) -> tuple[str, str]:
    """litellm's name for the model's provider, and the model's name without it."""
    if model.function is not None:
        return _FUNCTION, model.name
    litellm = import_litellm()
    provider, _, bare = model.name.partition("/")
    if bare and provider == "ollama":
        return "ollama_chat", bare  # Through the other, litellm hides that a reply was cut off.
    if bare and provider in litellm.provider_list:
        return provider, bare
    if model.api_base:
        return "openai", model.name
    with contextlib.suppress(Exception):
        bare, provider, *_ = litellm.get_llm_provider(model.name)
        return provider, bare
    raise ProviderError(
        f"No provider is known for the model {model.name!r}. Name it as provider/model, such as "
        "'openai/gpt-6-luna', 'openrouter/anthropic/claude-haiku-4.5' or "
        "'ollama_chat/llama3.2'."
    )


def _listed(bare: str, provider: str) -> Mapping[str, Any]:
    if provider == _FUNCTION:
        return {}
    listings = import_litellm().model_cost
    if f"{provider}/{bare}" in listings:
        return listings[f"{provider}/{bare}"]
    if provider == "openrouter":
        # It charges the makers' prices, and writes claude-haiku-4-5 as claude-haiku-4.5.
        maker, _, name = bare.partition(":")[0].partition("/")
        maker = _MAKERS.get(maker, maker)
        if maker != provider:
            return _listed(name, maker) or _listed(name.replace(".", "-"), maker)
    listed = listings.get(bare, {})
    if str(listed.get("litellm_provider")).startswith(provider):
        return listed
    return {}


def _price(listed: Mapping[str, Any], tier: str | None) -> tuple[float, float] | None:
    fields = ("input_cost_per_token", "output_cost_per_token")
    rates = [listed.get(f"{field}_{tier}") or listed.get(field) for field in fields]
    if not rates[0] or not rates[1]:
        return None  # The list has zeros where nobody filled in a price.
    return rates[0] * 1e6, rates[1] * 1e6


@dataclass(frozen=True, repr=False)
class Estimate:
    """What a run still needs. Costs are in dollars, and None where a price is unknown.

    Attributes
    ----------
    calls, cost
        What is expected, with one attempt at each question.
    worst_calls, worst_cost
        If every question takes all its attempts, the fallback's too, and every reply runs to the
        token limit.
    example : str
        A prompt like those that would be sent, to read before paying.
    changes : str
        How the run differs from what its folder holds, and which version keeps the old result.

    Examples
    --------
    >>> Estimate(10, 0.5, 30, 4.0) + Estimate(2, 0.25, 6, 1.0)
    12 calls, about $0.75. At worst 36 calls, $5.00.
    """

    calls: int = 0
    cost: float | None = 0.0
    worst_calls: int = 0
    worst_cost: float | None = 0.0
    example: str = field(default="", compare=False)
    changes: str = field(default="", compare=False)

    def __add__(self, other: "Estimate") -> "Estimate":
        return Estimate(
            self.calls + other.calls,
            add(self.cost, other.cost),
            self.worst_calls + other.worst_calls,
            add(self.worst_cost, other.worst_cost),
            self.example or other.example,
            "\n".join(filter(None, [self.changes, other.changes])),
        )

    def __repr__(self) -> str:
        if not self.worst_calls:
            return f"No calls are needed.\n{self.changes}".rstrip()
        cost = dollars(self.cost)
        if self.cost is not None:
            cost = f"about {cost}"
        worst = f"{plural(self.worst_calls, 'call')}, {dollars(self.worst_cost)}"
        return f"{plural(self.calls, 'call')}, {cost}. At worst {worst}.\n{self.changes}".rstrip()


def estimate_calls(
    model: Model, calls: int, example: Messages, *, prompt_bytes: float, reply_tokens: float
) -> Estimate:
    """Price `calls` questions of a mean size."""
    if not calls:
        return Estimate()
    listings = [Listing(member) for member in with_fallback(model)]
    first = listings[0]
    if first.thinks:
        reply_tokens += REASONING_TOKENS
    reply = min(first.most_output, reply_tokens)
    # No tokeniser makes more than one token of a byte. Each follow-up makes the prompt longer,
    # and this is its mean length over all the attempts.
    longest = prompt_bytes + FOLLOW_UP_BYTES * (ATTEMPTS - 1) / 2
    tries = calls * ATTEMPTS
    worst: float | None = 0.0
    for listed in listings:
        listed.warn_of_retirement()
        worst = add(worst, listed.cost(tries * longest, tries * listed.most_output))
    expected = first.cost(calls * prompt_bytes / BYTES_PER_TOKEN, calls * reply)
    shown = "\n\n".join(f"[{message['role']}]\n{message['content']}" for message in example)
    return Estimate(calls, expected, tries * len(listings), worst, shown)


def size(messages: Iterable[Mapping[str, str]]) -> int:
    """The bytes in a prompt."""
    return sum(
        len(message["content"].encode("utf-8", "replace")) + _BYTES_PER_MESSAGE
        for message in messages
    )


def add(first: float | None, second: float | None) -> float | None:
    """A sum that is unknown if either part is."""
    if first is None or second is None:
        return None
    return first + second


def dollars(amount: float | None) -> str:
    """Money, with enough digits that a small sum does not read as nothing."""
    if amount is None:
        return "cost unknown"
    digits = 2
    if amount > 0:
        zeros_after_the_point = -1 - math.floor(math.log10(amount))
        digits = max(2, zeros_after_the_point + 2)
    return f"${amount:,.{digits}f}"
