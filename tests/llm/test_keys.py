"""Keys are found, are named when missing, and go to the provider alone."""

import contextlib
import logging
import traceback
from pathlib import Path

import pytest

from osdg_kit import llm
from osdg_kit.cli import main
from osdg_kit.llm.model import identity
from osdg_kit.llm.provider import Provider
from tests.endpoint import fail
from tests.llm.games import script

KEY = "sk-test-0123456789abcdefghij"


@pytest.mark.parametrize(
    ("model", "variable"),
    [
        ("gpt-6-luna", "OPENAI_API_KEY"),
        ("anthropic/any", "ANTHROPIC_API_KEY"),
        ("openrouter/qwen/any", "OPENROUTER_API_KEY"),
        ("gemini/any", "GEMINI_API_KEY"),
        ("xai/any", "XAI_API_KEY"),
        ("meta/any", "META_API_KEY"),
        ("meta_llama/any", "LLAMA_API_KEY"),
        ("groq/any", "GROQ_API_KEY"),
    ],
)
def test_each_providers_missing_key_is_named(model, variable, monkeypatch):
    with pytest.raises(llm.ProviderError, match=variable):
        Provider(llm.Model(model)).require_key()
    monkeypatch.setenv(variable, KEY)
    Provider(llm.Model(model)).require_key()


def test_only_a_local_endpoint_needs_no_key():
    for model in (llm.Model("ollama_chat/any"), llm.Model("any", api_base="http://localhost:1")):
        Provider(model).require_key()
    with pytest.raises(llm.ProviderError, match="OPENAI_API_KEY"):
        Provider(llm.Model("any", api_base="https://models.example/v1")).require_key()


MAKERS = "openai anthropic gemini openrouter xai meta azure groq together_ai hosted_vllm"
MAKERS += " ollama_chat"


@pytest.mark.parametrize("prefix", ["", *(f"{maker}/" for maker in MAKERS.split())])
def test_no_providers_key_goes_to_another_server(endpoint, ask, monkeypatch, prefix):
    variables = [f"{maker.upper()}_API_KEY" for maker in MAKERS.split()]
    variables += ["ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY", "OR_API_KEY", "TOGETHERAI_API_KEY"]
    for variable in [*variables, "OLLAMA_API_KEY", "AZURE_OPENAI_API_KEY"]:
        monkeypatch.setenv(variable, KEY)
    assert ask(endpoint.model(f"{prefix}my-llama"))[0].ok
    assert KEY not in "".join(endpoint.addressing)


@pytest.mark.parametrize("maker", ["hosted_vllm", "lm_studio", "litellm_proxy"])
def test_openais_key_does_not_stand_in_for_another_providers(endpoint, ask, monkeypatch, maker):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv(f"{maker.upper()}_API_BASE", endpoint.url)
    assert ask(llm.Model(f"{maker}/my-llama"))[0].ok
    assert KEY not in "".join(endpoint.addressing)


@pytest.mark.parametrize(
    ("model", "address", "gets_the_key"),
    [
        ("openai/any", "https://api.openai.com/v1", True),
        ("openai/any", "https://eu.api.openai.com/v1", True),
        ("azure/any", "https://mine.openai.azure.com", True),
        ("xai/any", "https://api.x.ai/v1", True),
        ("openai/any", "http://api.openai.com/v1", False),
        ("openai/any", "https://api.openai.com.models.example/v1", False),
        ("openai/any", "https://api.openai.com@models.example/v1", False),
        ("openai/any", "https://openrouter.ai/api/v1", False),
    ],
)
def test_only_the_providers_own_host_gets_its_key(model, address, gets_the_key, monkeypatch):
    """This looks the key up, and sends nothing."""
    monkeypatch.setenv(f"{model.split('/')[0].upper()}_API_KEY", KEY)
    provider = Provider(llm.Model(model, api_base=address))
    with contextlib.nullcontext() if gets_the_key else pytest.raises(ValueError, match="api_key"):
        provider.require_key()
    assert (provider._key == KEY) == gets_the_key


def test_the_command_line_names_the_variable_that_holds_a_servers_key(endpoint, capsys):
    endpoint.key, endpoint.reply = KEY, script
    Path(".env").write_text(f"MY_KEY={KEY}", encoding="utf-8")
    command = f"hazard --model mine --api-base {endpoint.url} --episodes 1 --out run".split()
    assert main(command) == 2
    assert "--api-key-variable" in capsys.readouterr().err
    assert main([*command, "--api-key-variable", KEY]) == 2
    assert KEY not in capsys.readouterr().err
    assert main([*command, "--api-key-variable", "MY_KEY"]) == 0


def test_a_name_with_no_provider_is_refused():
    with pytest.raises(llm.ProviderError, match="provider/model"):
        Provider(llm.Model("best-model"))


def test_a_missing_key_is_named_before_any_model_is_called(endpoint, ask):
    with pytest.raises(llm.ProviderError, match="XAI_API_KEY"):
        ask(endpoint.model(fallback="xai/any"), range(5))
    assert not endpoint.requests


@pytest.mark.parametrize("prefix", ["openrouter/qwen/", "xai/", "meta/", "Qwen/", ""])
def test_other_providers_and_bare_names_reach_an_openai_style_server(endpoint, ask, prefix):
    endpoint.key = KEY
    assert ask(endpoint.model(f"{prefix}small", api_key=f" {KEY}\n"))[0].ok
    assert endpoint.requests[0].model.endswith("small")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_corrected_env_file_is_read_again(endpoint, ask, tmp_path, monkeypatch, encoding):
    endpoint.key = KEY
    monkeypatch.setenv("OPENAI_API_BASE", endpoint.url)
    file = tmp_path / ".env"
    file.write_text("OPENAI_API_KEY=mistyped\r\n", encoding=encoding)
    with pytest.raises(llm.ProviderError, match="Check OPENAI_API_KEY"):
        ask(endpoint.model())
    file.write_text(f'OPENAI_API_KEY="{KEY}"\r\n', encoding=encoding)
    assert ask(endpoint.model())[0].ok


def test_an_argument_beats_the_environment_which_beats_the_file(
    endpoint, ask, tmp_path, monkeypatch
):
    (tmp_path / ".env").write_text("OPENAI_API_KEY=from-file", encoding="utf-8")
    monkeypatch.setenv("OPENAI_API_KEY", "from-environment")
    monkeypatch.setenv("OPENAI_API_BASE", endpoint.url)
    ask(endpoint.model(), "a")
    ask(endpoint.model(api_key="from-argument"), "b")
    assert [request.key for request in endpoint.requests] == ["from-environment", "from-argument"]


@pytest.mark.parametrize("route", ["argument", "environment", "header", "address", "list", "path"])
def test_a_key_reaches_no_file_output_or_error(
    endpoint, ask, out, name, route, monkeypatch, capfd, caplog
):
    caplog.set_level(logging.INFO)
    address = endpoint.model(name).api_base
    settings = {
        "argument": {"api_key": KEY},
        "header": {"options": {"extra_headers": {"X-Auth": f"Bearer {KEY}"}}},
        "address": {"api_base": address.replace("//", f"//user:{KEY}@")},
        "list": {"options": {"extra_body": {"sources": [{"authentication": {"key": KEY}}]}}},
        "path": {"api_base": f"{address}/{KEY}"},
    }.get(route, {})
    if route == "environment":
        monkeypatch.setenv(f"{name.split('/')[0].upper()}_API_KEY", KEY)
        monkeypatch.setenv(f"{name.split('/')[0].upper()}_API_BASE", address)
    model = llm.Model(name, **({"api_base": address, "concurrency": 1} | settings))
    endpoint.queue(f"Your key is {KEY}", "YES", fail(500, KEY), fail(401, f"Bad key {KEY}"))
    with pytest.raises(llm.ProviderError, match="refused the key") as raised:
        ask(model, "ab")
    assert raised.value.__context__ is None
    files = [file.read_text(encoding="utf-8") for file in out.iterdir()]
    shown = [*capfd.readouterr(), *traceback.format_exception(raised.value), repr(model)]
    logged = [record.getMessage() for record in caplog.records if "LiteLLM" in record.name]
    everything = "".join([*files, *shown, *logged, str(identity(model))])
    assert "Your key is [key]" in everything
    assert KEY not in everything


@pytest.mark.parametrize("placeholder", ["anything", "not-needed", "sk-no-key-required"])
def test_a_placeholder_key_stays_in_a_reply(endpoint, ask, journal, placeholder):
    endpoint.queue(f"It would do {placeholder}.")
    ask(endpoint.model(api_key=placeholder))
    assert journal()[0]["reply"] == f"It would do {placeholder}."


def test_a_login_in_the_address_is_sent_as_a_header(endpoint, ask):
    endpoint.key = "dXNlcjpwQHNz"  # user:p@ss
    assert ask(llm.Model("any", api_base=endpoint.url.replace("//", "//user:p%40ss@")))[0].ok


def test_a_half_hidden_key_is_hidden_whole(endpoint, ask):
    endpoint.queue(fail(401, "Incorrect API key provided: sk-test-****************ghij."))
    with pytest.raises(llm.ProviderError) as raised:
        ask(endpoint.model(api_key=KEY))
    assert "ghij" not in str(raised.value)


def test_a_fallback_by_name_never_gets_another_providers_key():
    for first, second in [("openai/a", "anthropic/b"), ("gpt-4o", "claude-haiku-4-5")]:
        assert llm.Model(first, api_key=KEY, fallback=second).fallback.api_key is None
    assert llm.Model("openai/a", api_key=KEY, fallback="openai/b").fallback.api_key == KEY


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name": " "}, "needs a name"),
        ({"concurrency": 0}, "concurrency"),
        ({"api_base": f"user:{KEY}@localhost:8000"}, "api_base"),
        ({"api_key": f"{KEY}\n{KEY}"}, "api_key"),
        ({"price": 3}, "two numbers"),
        ({"price": (1, -1)}, "price"),
        ({"temperature": -1}, "temperature"),
        ({"max_tokens": 0}, "max_tokens"),
        ({"options": {"api_key": KEY}}, "cannot be an option"),
        ({"options": {"n": 5}}, "several samples"),
        ({"options": {"f": object()}}, "JSON"),
        ({"temperature": 1, "options": {"temperature": 0}}, "twice"),
        ({"fallback": llm.Model("b", fallback="c")}, "of its own"),
        ({"fallback": 3}, "Expected a model"),
    ],
)
def test_bad_settings_are_named_without_the_key(settings, message):
    with pytest.raises(ValueError, match=message) as raised:
        llm.Model(**({"name": "openai/a"} | settings))
    assert KEY not in str(raised.value)
