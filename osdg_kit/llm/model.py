"""A model, and the part of it that may be written down."""

import json
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from osdg_kit._core import checks
from osdg_kit.llm.keys import public_address, public_options

_NAMED_OPTIONS = ("temperature", "max_tokens", "reasoning_effort")
_CONCURRENCY = 16
# A model's `concurrency` is always a number once it is made, so this marks one that was not given.
_LEFT_OUT: Any = None
_ONLY_FOR_PROVIDERS = (
    "api_base",
    "api_key",
    "max_tokens",
    "reasoning_effort",
    "options",
    "constrained",
)
_NOT_OPTIONS = {
    **{name: f"use Model({name}=...)" for name in ("api_key", "api_base", "timeout")},
    "base_url": "use Model(api_base=...)",
    "max_completion_tokens": "use Model(max_tokens=...)",
    "fallbacks": "use Model(fallback=...)",
    "n": "ask for several samples instead",
    "mock_response": "a run holds only what a model said",
    **dict.fromkeys(
        ("model", "messages", "stream", "num_retries", "max_retries"), "osdg-kit sets it"
    ),
}


@dataclass(frozen=True, repr=False)
class Model:
    """A model to ask, named as litellm names it: "openai/gpt-6-luna", "ollama_chat/llama3.2".

    Making one sends nothing and needs no key.

    Parameters
    ----------
    name : str
        The provider and the model.
    function : callable, optional
        Answers in place of a provider. It takes the list of messages, and returns the reply's
        text. Its replies are kept under `name`, so give a changed function a new name.
    api_base : str, optional
        The address of an OpenAI-style server, such as "http://localhost:8000/v1".
    concurrency : int, optional
        The most calls in flight at once: by default 16, or 1 for a function. A rate limit needs
        no lower number.
    fallback : Model or str, optional
        A second model, for the prompts that this one refuses or its provider blocks.
    api_key : str, optional
        By default, the provider's variable in the environment or in a `.env` file. That one is
        sent only to the provider itself, so another server at `api_base` needs its own here.
    price : (float, float), optional
        Dollars per million input and output tokens; by default, from litellm's list.
    temperature, max_tokens, reasoning_effort, options : optional
        Sent to the provider. A function is sent none of them, but `temperature=0` says that it
        always gives the same reply to the same messages.
    constrained : bool
        Make the reply fit a JSON schema, which helps a small local model.
    timeout : float
        Seconds to wait for the whole of one reply.

    Examples
    --------
    >>> Model("openai/mine", api_base="http://localhost:8000/v1", api_key="secret", max_tokens=500)
    Model('openai/mine', api_base='http://localhost:8000/v1', max_tokens=500)
    """

    name: str
    _: KW_ONLY
    function: Callable[[list[dict[str, str]]], str] | None = field(default=None, hash=False)
    api_base: str | None = None
    concurrency: int = _LEFT_OUT
    fallback: "Model | str | None" = None
    api_key: str | None = None
    price: tuple[float, float] | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    reasoning_effort: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    constrained: bool = False
    timeout: float = 300

    def __post_init__(self) -> None:
        def put(name: str, value: object) -> None:
            object.__setattr__(self, name, value)

        if not isinstance(self.name, str) or not self.name.strip():
            raise ValueError("A model needs a name, such as 'openai/gpt-6-luna'.")
        put("name", self.name.strip())
        put("api_base", _address(self.api_base))
        put("api_key", _key(self.api_key))
        options = _options(self.options)
        for name in _NAMED_OPTIONS:
            if name in options:
                if getattr(self, name) is not None:
                    raise ValueError(f"{name} is given twice: by name and in options.")
                put(name, options.pop(name))
        put("options", options)
        usual_concurrency = _CONCURRENCY
        if self.function is not None:
            self._check_function()
            usual_concurrency = 1  # Few functions are safe to call from several threads at once.
        if self.concurrency is _LEFT_OUT:
            put("concurrency", usual_concurrency)
        put("concurrency", checks.whole("concurrency", self.concurrency, 1, 1024))
        put("timeout", checks.number("timeout", self.timeout, 0.01))
        if self.temperature is not None:
            put("temperature", checks.number("temperature", self.temperature, 0))
        if self.max_tokens is not None:
            put("max_tokens", checks.whole("max_tokens", self.max_tokens, 1))
        if self.price is not None:
            if not isinstance(self.price, tuple | list) or len(self.price) != 2:
                raise ValueError(
                    "price is two numbers, the dollars per million input and output tokens, "
                    f"such as (0.15, 0.60), not {self.price!r}."
                )
            put("price", tuple(checks.number("price", part, 0) for part in self.price))
        if self.fallback is not None:
            put("fallback", self._checked_fallback(self.fallback))

    def _check_function(self) -> None:
        if not callable(self.function):
            raise ValueError(
                "function must take a list of messages and return the reply's text. "
                f"A {type(self.function).__name__} cannot be called."
            )
        for name in _ONLY_FOR_PROVIDERS:
            if getattr(self, name):
                raise ValueError(
                    f"A function is given only the messages, so {name} would have no effect. "
                    "Leave it out, and set it inside your function."
                )

    def _checked_fallback(self, fallback: "Model | str") -> "Model":
        if isinstance(fallback, str):
            name = fallback
            fallback = Model(name, concurrency=self.concurrency, timeout=self.timeout)
            if self._shares_provider_with(name):
                fallback = replace(fallback, api_base=self.api_base, api_key=self.api_key)
        if as_model(fallback).fallback is not None:
            raise ValueError("A fallback cannot have a fallback of its own.")
        return fallback

    def _shares_provider_with(self, name: str) -> bool:
        if "/" in name and "/" in self.name:
            return name.partition("/")[0] == self.name.partition("/")[0]
        # Two names with no provider are known to share one only if they share a server.
        return "/" not in name and "/" not in self.name and self.api_base is not None

    def __repr__(self) -> str:
        shown = {
            "api_base": public_address(self.api_base),
            "fallback": self.fallback,
            "price": self.price,
            **{name: getattr(self, name) for name in _NAMED_OPTIONS},
            "options": public_options(self.options) or None,
            "constrained": self.constrained or None,
        }
        rest = "".join(f", {name}={value!r}" for name, value in shown.items() if value is not None)
        if self.function is not None:
            rest = f", function=...{rest}"
        return f"Model({self.name!r}{rest})"


def as_model(model: Model | str) -> Model:
    """A model from a model or from its name."""
    if isinstance(model, str):
        return Model(model)
    if not isinstance(model, Model):
        raise ValueError(
            f"Expected a model, such as llm.Model('openai/gpt-6-luna'), not a "
            f"{type(model).__name__}."
        )
    return model


def with_fallback(model: Model) -> list[Model]:
    """The model, then its fallback if it has one."""
    if model.fallback is None:
        return [model]
    return [model, as_model(model.fallback)]


def chosen_options(model: Model) -> dict[str, Any]:
    """What the user chose to send with every call, but for the token limit."""
    named = {"temperature": model.temperature, "reasoning_effort": model.reasoning_effort}
    return {**model.options, **{name: value for name, value in named.items() if value is not None}}


def identifying(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that can change an answer. A service tier changes only its price and speed."""
    return {
        name: value for name, value in public_options(options).items() if name != "service_tier"
    }


def identity(model: Model) -> dict[str, Any]:
    """What makes a model's answers its own, for `run.json`. It holds no key and no address.

    The token limit is left out: it decides whether a reply ends, not what a finished one says.
    """
    options = identifying(chosen_options(model))
    return {"name": model.name, "options": options, "constrained": bool(model.constrained)}


def from_identity(record: Mapping[str, Any]) -> Model:
    """A model that finds the same calls in a journal."""
    return Model(
        record["name"],
        options=record.get("options", {}),
        constrained=record.get("constrained", False),
    )


def with_stored_options(model: Model, record: Mapping[str, Any]) -> Model:
    """The model, with any option that it leaves out taken from a folder's `identity` of it."""
    if model.name != record["name"]:
        return model
    stored = from_identity(record)
    left_out = {}
    for name, value in identifying(chosen_options(stored)).items():
        if name not in chosen_options(model):
            left_out[name] = value
    constrained = model.constrained or stored.constrained
    return replace(model, options={**model.options, **left_out}, constrained=constrained)


def _address(address: str | None) -> str | None:
    if address is None or (isinstance(address, str) and not address.strip()):
        return None
    try:
        parts = urlsplit(address.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except (ValueError, AttributeError, TypeError):
        valid = False
    if not valid:
        # The value is not shown: it may hold a password.
        raise ValueError("api_base must be an address such as 'http://localhost:8000/v1'.")
    return address.strip()


def _key(key: str | None) -> str | None:
    if key is None:
        return None
    if not isinstance(key, str) or not (key.strip().isascii() and key.strip().isprintable()):
        raise ValueError("api_key must be one line of plain letters and digits. Paste it again.")
    return key.strip() or None


def _options(options: Mapping[str, Any]) -> dict[str, Any]:
    try:
        copy = json.loads(json.dumps({**options}, allow_nan=False))
    except (TypeError, ValueError):
        raise ValueError("options must map names to values that JSON can hold.") from None
    for name in copy:
        if name in _NOT_OPTIONS:
            raise ValueError(f"{name} cannot be an option: {_NOT_OPTIONS[name]}.")
    return copy
