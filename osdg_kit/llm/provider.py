"""One request to one model: through litellm, or to a user's own function."""

import asyncio
import contextlib
import math
import os
import re
import traceback
from collections.abc import Iterator, Mapping, Set
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from osdg_kit._core.errors import UserError
from osdg_kit._core.journal import Entry
from osdg_kit.llm.costs import Listing, import_litellm, size
from osdg_kit.llm.keys import (
    address_in_environment,
    is_local,
    is_placeholder,
    load_env_file,
    may_have_key,
    public_address,
    public_options,
    scrub,
    secrets_of,
    split_login,
)
from osdg_kit.llm.model import Model
from osdg_kit.llm.questions import Messages
from osdg_kit.llm.responses import (
    CAUSES,
    Failure,
    ProviderError,
    amount,
    read_body,
    read_error,
    reply_fields,
)

CONNECT_TIMEOUT = 5
# `osdg present` sets this in the environment.
PRESENTING = "OSDG_PRESENTING"
# Given no key at all, litellm would look for one itself, and might send OpenAI's.
_NO_KEY = "none"
# Ollama loads the model again whenever its context changes, so that grows in large steps.
_CONTEXT_STEP = 8192

# Where litellm's own check names no variable, or names two of which one will do.
_KEY_NAMES = {
    "openai": ["OPENAI_API_KEY"],
    "anthropic": ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
    "openrouter": ["OPENROUTER_API_KEY", "OR_API_KEY"],
    "gemini": ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    "xai": ["XAI_API_KEY"],
    "meta": ["META_API_KEY"],
    "meta_llama": ["LLAMA_API_KEY"],
}


class Provider(Listing):
    """A listed model with its address and its key."""

    def __init__(self, model: Model) -> None:
        load_env_file()
        super().__init__(model)
        self.address = model.api_base or address_in_environment(self.provider)
        # What the provider has refused, and calls now do without: options, or the "system" role.
        self.refused: frozenset[str] = frozenset()
        self._list_price = self.price is not None and model.price is None
        self._context = 0
        self._key_names = _KEY_NAMES.get(self.provider, [f"{self.provider.upper()}_API_KEY"])
        in_environment = [os.getenv(name, "").strip() for name in self._key_names]
        keys = [model.api_key, *in_environment]
        found_key, usual_address = self._what_litellm_finds()
        self._secrets = secrets_of([*keys, found_key], self.address, model.options)
        # Whether the address is some other server's, which must not get this provider's key.
        self._is_elsewhere = model.api_base is not None and not may_have_key(
            model.api_base, self.provider, usual_address
        )
        if self._is_elsewhere:
            self._key = model.api_key
            self._has_key = model.api_key is not None
        else:
            self._key = model.api_key or in_environment[0] or found_key
            self._has_key = any([*keys, found_key])

    def _what_litellm_finds(self) -> tuple[str | None, str | None]:
        """The key and the usual address of a provider that speaks OpenAI's protocol."""
        litellm = import_litellm()
        if self.provider not in litellm.openai_compatible_providers:
            return None, None
        with contextlib.suppress(Exception):  # The first call reports what is wrong.
            _, _, key, address = litellm.get_llm_provider(self.route)
            if key == os.getenv("OPENAI_API_KEY"):
                return None, address
            return key, address
        return None, None

    def require_key(self) -> None:
        """Refuse to go on without a key, or under `osdg present`. A local endpoint needs no key."""
        # Every session comes here before it sends anything.
        if os.environ.get(PRESENTING):
            raise UserError(
                "osdg present never calls a model, since every load of the page would pay for it. "
                "Run the model in JupyterLab first, or set the notebook's model back to None."
            )
        if self._has_key:
            return
        litellm = import_litellm()
        is_nearby = self.address is not None and is_local(self.address)
        if is_nearby or self._is_elsewhere or self.provider in litellm.openai_compatible_providers:
            self._key = _NO_KEY
        missing = self._key_names[:1]
        if self.provider not in _KEY_NAMES:
            needs = litellm.validate_environment(self.route)["missing_keys"]
            missing = [name for name in needs if name.endswith("_API_KEY")]
        if is_nearby or not missing:
            return
        if self._is_elsewhere:
            raise ProviderError(
                f"{self.model.name} needs a key for {public_address(self.address)}. Pass "
                f"{self._how_to_name_a_key()}. If that server needs no key, any word will do."
            )
        raise ProviderError(
            f"{self.model.name} needs a key. Set {missing[0]} in the environment or in a "
            "file named .env, or pass api_key to llm.Model."
        )

    def explain(self, failure: Failure) -> str:
        """What to tell the user about a failure."""
        if self.model.api_key:
            key = "api_key"
        elif self._is_elsewhere:
            key = self._how_to_name_a_key()
        else:
            key = self._key_names[0]
        at = ""
        if self.address:
            at = f" at {public_address(self.address)}"
        advice = CAUSES[failure.kind].advice.format(key=key, at=at, limit=self.limit)
        explanation = f"{self.model.name}: {advice}."
        if failure.retry_after:
            explanation += f" It asks for a wait of {failure.retry_after:,.0f} s."
        if failure.blame == "ours":
            return f"{explanation}\nThe error: {failure.detail}"
        return f"{explanation}\nThe provider said: {failure.detail}"

    def _how_to_name_a_key(self) -> str:
        return (
            "api_key in llm.Model, or --api-key-variable on the command line. "
            f"{self._key_names[0]} is sent only to its own provider"
        )

    def learn_from(self, failure: Failure, optional: Set[str]) -> None:
        """Note what a failure refuses, if a call can do without it, as it can `optional`."""
        if failure.kind == "system role":
            self.refused |= {"system"}
        elif failure.kind == "request":
            self.refused |= {name for name in optional if name in failure.detail}
            if "max_completion_tokens" in failure.detail:
                self.refused |= {"max_tokens"}

    def fitted(self, messages: Messages) -> Messages:
        """The messages as this model takes them."""
        if "system" not in self.refused:
            return messages
        merged: Messages = []
        for message in messages:
            role = message["role"].replace("system", "user")
            content = message["content"]
            # Such a model also wants the roles to alternate.
            if merged and merged[-1]["role"] == role:
                content = f"{merged.pop()['content']}\n\n{content}"
            merged.append({"role": role, "content": content})
        return merged

    def as_recorded(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """The options of a call, as the journal keeps them."""
        return {**public_options(parameters), "max_tokens": self.limit}

    def notes(self) -> Iterator[str]:
        """What the calls did without."""
        name = self.model.name
        if "temperature" in self.refused and self.model.function is None:
            yield (
                f"{name} refuses temperature, so its default is used. Some models take one with "
                'reasoning_effort="none", in a new folder.'
            )
        if "system" in self.refused:
            yield f"{name} has no system role, so the system prompt opens the user's message."

    async def send(self, messages: Messages, parameters: Mapping[str, Any]) -> Entry | Failure:
        """Make one request. Any reply, whole or not, comes back as fields for the journal."""
        text: str | None = None  # the body that came back, before litellm read it

        def keep_body(call: Mapping[str, Any]) -> None:
            nonlocal text
            if text is None and isinstance(call.get("original_response"), str):
                text = call["original_response"]

        try:
            # litellm's time-out starts afresh at every byte, and some servers send blank lines.
            async with asyncio.timeout(self.model.timeout):
                request = self._request(messages, parameters)
                response = await import_litellm().acompletion(**request, logger_fn=keep_body)
        except Exception as error:
            fields = read_body(text) or read_error(error, text)
        else:
            fields = read_body(text) or reply_fields(response.model_dump())
            if not isinstance(fields, Failure):
                self._add_litellms_reading(fields, response)
        if isinstance(fields, Failure):
            return replace(fields, detail=self._clean(fields.detail))
        if fields["cost"] is None and fields["input_tokens"] and fields["output_tokens"]:
            fields["cost"] = self.cost(fields["input_tokens"], fields["output_tokens"])
        secrets = [secret for secret in self._secrets if not is_placeholder(secret)]
        for name, value in fields.items():
            if isinstance(value, str):
                fields[name] = scrub(value, secrets)
        return fields

    def _request(self, messages: Messages, parameters: Mapping[str, Any]) -> dict[str, Any]:
        import httpx  # litellm's dependency

        address, login = split_login(self.model.api_base)
        name_of_limit = "max_tokens"
        if self.provider == "azure" or "max_tokens" in self.refused:
            name_of_limit = "max_completion_tokens"
        request: dict[str, Any] = {
            "model": self.route,
            "messages": [dict(message) for message in messages],  # litellm edits them in place
            "api_base": address,
            "api_key": self._key,
            name_of_limit: self.limit,
            "timeout": httpx.Timeout(self.model.timeout, connect=CONNECT_TIMEOUT),
            # litellm's own retries ignore Retry-After, and repeat a refused key.
            "num_retries": 0,
            "max_retries": 0,
        }
        if "reasoning_effort" in parameters and self.provider in ("openai", "openrouter", "azure"):
            # Else litellm refuses it for every model that is not on its list.
            request["allowed_openai_params"] = ["reasoning_effort"]
        request |= parameters
        if self.provider == "ollama_chat":
            # Left to itself, Ollama silently drops the part of a prompt that does not fit.
            request.setdefault("num_ctx", self._context_for(messages))
            request["extra_body"] = {"truncate": False, **request.get("extra_body", {})}
        if login:
            request["extra_headers"] = login | request.get("extra_headers", {})
        return request

    def _context_for(self, messages: Messages) -> int:
        """A context that holds this prompt and its reply, at a generous token to two bytes."""
        steps = math.ceil((size(messages) / 2 + self.limit) / _CONTEXT_STEP)
        self._context = max(self._context, steps * _CONTEXT_STEP)
        return self._context

    def _add_litellms_reading(self, fields: Entry, response: Any) -> None:
        # Nothing that litellm lacks may lose a paid reply.
        with contextlib.suppress(Exception):
            message = response.choices[0].message
            # litellm has the text where a schema made it a tool call, and sets thinking apart.
            fields["thinking"] = getattr(message, "reasoning_content", None) or None
            if isinstance(message.content, str) and (message.content or fields["thinking"]):
                fields["reply"] = message.content
            # Its price knows about cached input, but is right only if its count is.
            counted = response.usage.completion_tokens == fields["output_tokens"]
            if counted and fields["input_tokens"] and fields["cost"] is None and self._list_price:
                tier = self.model.options.get("service_tier")
                cost = import_litellm().completion_cost(response, self.route, service_tier=tier)
                fields["cost"] = amount(cost) or None

    def _clean(self, detail: str) -> str:
        detail = scrub(detail, self._secrets)
        # Providers quote a refused key with its middle starred, and clients quote the address.
        detail = re.sub(r"[\w-]*\*{4,}[\w-]*", "[key]", detail)
        detail = re.sub(r"(?<=://)[^/\s]*@", "", detail)
        return " ".join(detail.split())[:400]


class FunctionProvider(Provider):
    """A model that is a Python function. It has no address and no key, and needs no litellm."""

    def __init__(self, model: Model) -> None:
        Listing.__init__(self, model)
        self.address = None
        self._has_key = True
        self.refused = frozenset()
        if model.temperature is None:
            # A function is given only the messages, so a game cannot ask it at temperature 0.
            self.refused = frozenset({"temperature"})
        # It runs in other threads, so that the calls to other models can go on meanwhile.
        self._threads = ThreadPoolExecutor(model.concurrency)

    def as_recorded(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        return dict(parameters)

    async def send(self, messages: Messages, parameters: Mapping[str, Any]) -> Entry | Failure:
        reply = await asyncio.wrap_future(self._threads.submit(self._call, messages))
        return reply_fields({"content": reply}) | {"function": True}

    def _call(self, messages: Messages) -> str:
        assert self.model.function is not None
        remedy = "Mend it, and run this again. Its replies so far are kept."
        try:
            # It gets a copy, since a function may well add its own reply to the list.
            reply = self.model.function([dict(message) for message in messages])
        except (Exception, SystemExit) as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            raise UserError(
                f"The function of {self.model.name} raised {error!r}, in {place.name} at line "
                f"{place.lineno}. {remedy}"
            ) from error
        if not isinstance(reply, str):
            raise UserError(
                f"The function of {self.model.name} must return the reply's text, but it "
                f"returned {reply!r:.200}. {remedy}"
            )
        return reply
