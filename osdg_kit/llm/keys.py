"""Find keys, and keep them out of everything that is written or shown."""

import base64
import io
import ipaddress
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from dotenv import dotenv_values, find_dotenv

from osdg_kit._core.tables import read_text

_SECRET_NAME = re.compile(r"key|secret|password|credential|authorization|headers|token$", re.I)
_PLAIN_PATH = re.compile(r"[a-z]{0,12}|v\d(alpha|beta)?")
# Shorter values are stand-ins such as "ollama", which may well be words of a reply.
_SHORTEST_SECRET = 8
# The hosts of the providers whose address litellm does not tell. A subdomain counts too.
_OWN_HOSTS = {
    "openai": ["api.openai.com"],
    "anthropic": ["api.anthropic.com"],
    "openrouter": ["openrouter.ai"],
    "gemini": ["generativelanguage.googleapis.com"],
    "azure": ["openai.azure.com", "cognitiveservices.azure.com", "services.ai.azure.com"],
    "azure_ai": ["ai.azure.com", "openai.azure.com", "cognitiveservices.azure.com"],
    "bedrock": ["amazonaws.com"],
    "vertex_ai": ["googleapis.com"],
}
_from_file: dict[str, str] = {}


def load_env_file() -> None:
    """Read the nearest `.env`. The environment wins, and a corrected file needs no restart."""
    for name, value in _from_file.items():
        if os.environ.get(name) == value:
            del os.environ[name]
    _from_file.clear()
    path = find_dotenv(usecwd=True)
    if not path:
        return
    # PowerShell writes UTF-16, and Notepad a byte-order mark.
    for name, found in dotenv_values(stream=io.StringIO(read_text(path))).items():
        if found and not os.environ.get(name):
            os.environ[name] = found
            _from_file[name] = found


def public_address(address: str | None) -> str | None:
    """An address without its login, its query, or a part of its path that could be a key."""
    if address is None:
        return None
    parts = urlsplit(address)
    path = []
    for part in parts.path.split("/"):
        if _PLAIN_PATH.fullmatch(part):
            path.append(part)
        else:
            path.append("…")
    host = parts.netloc.rpartition("@")[2]
    return f"{parts.scheme}://{host}{'/'.join(path)}"


def split_login(address: str | None) -> tuple[str | None, dict[str, str]]:
    """An address without its user and password, and the header that carries them instead."""
    parts = urlsplit(address or "")
    login, _, host = parts.netloc.rpartition("@")
    if not login:
        return address, {}
    encoded = base64.b64encode(unquote(login).encode()).decode()
    header = {"Authorization": f"Basic {encoded}"}
    return parts._replace(netloc=host).geturl(), header


def public_options(options: Any) -> Any:
    """Options without those that can hold a credential, at any depth."""
    if isinstance(options, list | tuple):
        return [public_options(value) for value in options]
    if not isinstance(options, Mapping):
        return options
    public = [name for name in options if not _SECRET_NAME.search(name)]
    return {name: public_options(options[name]) for name in public}


def is_placeholder(secret: str) -> bool:
    """Whether a key is words, such as "anything", that a reply could hold for its own reasons."""
    return bool(re.fullmatch(r"\D{,19}", secret))


def is_local(address: str) -> bool:
    """Whether an address is on this machine or on a private network."""
    host = urlsplit(address).hostname or ""
    try:
        return ipaddress.ip_address(host).is_private
    except ValueError:
        return "." not in host or host.endswith((".localhost", ".local", ".internal", ".lan"))


def address_in_environment(provider: str) -> str | None:
    """The address that the user has set beside a provider's key, such as OPENAI_API_BASE."""
    prefix = provider.upper()
    return os.getenv(f"{prefix}_BASE_URL") or os.getenv(f"{prefix}_API_BASE")


def may_have_key(address: str, provider: str, usual_address: str | None) -> bool:
    """Whether a provider's key from the environment may be sent to `address`.

    It goes only to the provider's own host, over HTTPS, or to the address that is set beside it.
    """
    named = address_in_environment(provider)
    if named and named.strip().rstrip("/") == address.rstrip("/"):
        return True
    own_hosts = list(_OWN_HOSTS.get(provider, []))
    if usual_address:
        own_hosts.append(urlsplit(usual_address).hostname or "")
    parts = urlsplit(address)
    host = parts.hostname or ""
    is_own = any(host == own or host.endswith(f".{own}") for own in own_hosts)
    return is_own and parts.scheme == "https"


def secrets_of(keys: Iterable[str | None], address: str | None, options: Mapping) -> list[str]:
    """Every credential that a call carries, longest first."""
    parts = urlsplit(address or "")
    found = [*keys, parts.username, parts.password, unquote(parts.password or "")]
    found += [value for name, value in parse_qsl(parts.query) if _SECRET_NAME.search(name)]
    found += [part for part in parts.path.split("/") if not is_placeholder(part)]
    found += [*_secret_values(options, False), *split_login(address)[1].values()]
    long = {text for text in found if text and len(text) >= _SHORTEST_SECRET}
    return sorted(long, key=len, reverse=True)


def scrub(text: str, secrets: Iterable[str]) -> str:
    """Text with each secret struck out."""
    for secret in secrets:
        text = text.replace(secret, "[key]")
    return text


def _secret_values(value: Any, secret: bool) -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield from _secret_values(inner, secret or bool(_SECRET_NAME.search(name)))
    elif isinstance(value, list):
        for inner in value:
            yield from _secret_values(inner, secret)
    elif secret and isinstance(value, str):
        yield value.removeprefix("Bearer ")
