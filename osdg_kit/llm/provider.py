"""The only module that touches litellm: one call, one price, one key."""

import contextlib
import functools
import logging
import os
import re
import time
import warnings
from collections.abc import Mapping
from dataclasses import replace
from types import ModuleType
from typing import Any

from osdg_kit.llm.failures import Failure, ProviderError, diagnose
from osdg_kit.llm.keys import (
    is_local,
    load_env_file,
    public_address,
    scrub,
    secrets_of,
    split_login,
)
from osdg_kit.llm.model import Model

# Every call has a token limit, since a budget has to know the most that a call can cost.
TOKEN_LIMIT = 4096
REASONING_TOKEN_LIMIT = 16384
CONNECT_TIMEOUT = 5

# Where litellm's own check names no variable, or names two of which one will do.
_KEY_NAMES = {
    "openai": ["OPENAI_API_KEY"],
    "anthropic": ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
    "openrouter": ["OPENROUTER_API_KEY", "OR_API_KEY"],
    "gemini": ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    "xai": ["XAI_API_KEY"],
    "meta_llama": ["LLAMA_API_KEY"],
}


@functools.cache
def _litellm() -> ModuleType:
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


class Provider:
    """A model with its provider, price and token limit looked up. It sends nothing until asked."""

    def __init__(self, model: Model) -> None:
        load_env_file()
        self.model = model
        self.route, bare, self.provider = _route(model)
        listed = _listing(bare, self.provider)
        self.price = model.price or _listed_price(listed)
        asked_to_reason = model.reasoning_effort not in (None, "none") or (
            "thinking" in model.options
        )
        self.reasons = asked_to_reason or bool(listed.get("supports_reasoning"))
        default = REASONING_TOKEN_LIMIT if self.reasons else TOKEN_LIMIT
        self.limit = model.max_tokens or min(default, listed.get("max_output_tokens") or default)
        prefix = self.provider.upper()
        self.address = (
            model.api_base or os.getenv(f"{prefix}_BASE_URL") or os.getenv(f"{prefix}_API_BASE")
        )
        self._key_names = _KEY_NAMES.get(self.provider, [f"{prefix}_API_KEY"])
        keys = [model.api_key, *(os.getenv(name, "").strip() for name in self._key_names)]
        self._key = model.api_key or keys[1] or None
        self._has_key = any(keys)
        self._secrets = secrets_of(keys, self.address, model.options)

    def require_key(self) -> None:
        """Name the key if it is missing. A local endpoint needs none."""
        if self._has_key:
            return
        if self.address and is_local(self.address):
            self._key = "none"  # the clients insist on one
            return
        missing = self._key_names[:1]
        if self.provider not in _KEY_NAMES:
            needs = _litellm().validate_environment(self.route)["missing_keys"]
            missing = [name for name in needs if name.endswith("_API_KEY")]
        if missing:
            raise ProviderError(
                f"{self.model.name} needs a key. Set {missing[0]} in the environment or in a "
                "file named .env, or pass api_key to llm.Model."
            )

    def cost(self, input_tokens: float, output_tokens: float) -> float | None:
        """Dollars, or None if the price is unknown."""
        if self.price is None:
            return None
        return (self.price[0] * input_tokens + self.price[1] * output_tokens) / 1e6

    def explain(self, failure: Failure) -> str:
        """What to tell the user about a failure."""
        key = "api_key" if self.model.api_key else self._key_names[0]
        return failure.explain(self.model.name, key, public_address(self.address))

    async def send(
        self, messages: list[dict[str, str]], parameters: Mapping[str, Any]
    ) -> dict[str, Any] | Failure:
        """Make one request. A reply comes back as fields for the journal."""
        import httpx  # litellm's dependency

        started = time.monotonic()
        address, login = split_login(self.model.api_base)
        if login:
            headers = {**login, **parameters.get("extra_headers", {})}
            parameters = {**parameters, "extra_headers": headers}
        if "reasoning_effort" in parameters and self.provider in ("openai", "openrouter"):
            # Else litellm refuses it for every model that is not on its list.
            parameters = {"allowed_openai_params": ["reasoning_effort"], **parameters}
        try:
            response = await _litellm().acompletion(
                model=self.route,
                messages=[dict(message) for message in messages],  # litellm edits them in place
                api_base=address,
                api_key=self._key,
                max_tokens=self.limit,
                timeout=httpx.Timeout(self.model.timeout, connect=CONNECT_TIMEOUT),
                # litellm's own retries ignore Retry-After, and repeat a refused key.
                num_retries=0,
                max_retries=0,
                **parameters,
            )
        except Exception as error:
            failure = diagnose(error)
            detail = self._clean(failure.detail)
            if failure.kind != "refusal":
                return replace(failure, detail=detail)
            fields = {**_NO_REPLY, "reply": detail, "finish": "refusal", "cost": 0.0}
        else:
            fields = self._read(response)
        return {**fields, "seconds": round(time.monotonic() - started, 3)}

    def _clean(self, detail: str) -> str:
        detail = scrub(detail, self._secrets)
        # Providers quote a refused key with its middle starred, and clients quote the address.
        detail = re.sub(r"[\w-]*\*{4,}[\w-]*", "[key]", detail)
        detail = re.sub(r"(?<=://)[^/\s]*@", "", detail)
        return " ".join(detail.split())[:400]

    def _read(self, response: Any) -> dict[str, Any]:
        fields = {**_NO_REPLY, "answered_by": response.model}
        if response.choices:
            choice = response.choices[0]
            message = choice.message
            extras = getattr(message, "provider_specific_fields", None) or {}
            refusal = getattr(message, "refusal", None) or extras.get("refusal")
            refused = refusal or choice.finish_reason in ("content_filter", "refusal")
            thinking = getattr(message, "reasoning_content", None)
            fields["reply"] = scrub(str(message.content or refusal or ""), self._secrets)
            fields["thinking"] = scrub(str(thinking), self._secrets) if thinking else None
            fields["finish"] = "refusal" if refused else choice.finish_reason
        # Nothing that goes wrong in pricing may lose a paid reply.
        with contextlib.suppress(Exception):
            if response.usage.prompt_tokens or response.usage.completion_tokens:
                tokens = response.usage.prompt_tokens, response.usage.completion_tokens
                fields["input_tokens"], fields["output_tokens"] = tokens
                fields["cost"] = self.cost(*tokens)
                # litellm's figure knows about cached input, and about what OpenRouter charged.
                if self.model.price is None and response._hidden_params["response_cost"]:
                    fields["cost"] = float(response._hidden_params["response_cost"])
        return fields


_NO_REPLY: dict[str, Any] = {
    "answered_by": None,
    "reply": "",
    "thinking": None,
    "finish": None,
    "input_tokens": None,
    "output_tokens": None,
    "cost": None,
}


def _route(model: Model) -> tuple[str, str, str]:
    """The name for litellm, the name without its provider, and the provider."""
    litellm = _litellm()
    provider, _, bare = model.name.partition("/")
    if bare and provider in litellm.provider_list:
        return model.name, bare, provider
    if model.api_base:
        return f"openai/{model.name}", model.name, "openai"
    with contextlib.suppress(Exception):
        bare, provider, *_ = litellm.get_llm_provider(model.name)
        return model.name, bare, provider
    raise ProviderError(
        f"No provider is known for the model {model.name!r}. Name it as provider/model, such as "
        "'openai/gpt-4o-mini', 'openrouter/qwen/qwen3-32b' or 'ollama_chat/llama3.2'."
    )


def _listing(bare: str, provider: str) -> Mapping[str, Any]:
    listings = _litellm().model_cost
    if f"{provider}/{bare}" in listings:
        return listings[f"{provider}/{bare}"]
    listed = listings.get(bare, {})
    return listed if str(listed.get("litellm_provider")).startswith(provider) else {}


def _listed_price(listed: Mapping[str, Any]) -> tuple[float, float] | None:
    rates = listed.get("input_cost_per_token"), listed.get("output_cost_per_token")
    # The list has zeros where nobody filled in a price.
    return (rates[0] * 1e6, rates[1] * 1e6) if rates[0] and rates[1] else None
