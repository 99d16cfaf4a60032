"""What this package needs of litellm, and what it says when the fault is on this side."""

import json
import re
from pathlib import Path

import pytest

from osdg_kit import ipd, llm
from osdg_kit.llm.costs import Listing, import_litellm
from tests.endpoint import Reply, fail
from tests.llm.test_responses import choice, raw

ROOT = Path(__file__).parents[2]


def test_no_private_name_of_litellms_is_imported():
    for path in ROOT.glob("osdg_kit/**/*.py"):
        assert not re.search(r"(from|import) litellm\.", path.read_text(encoding="utf-8"))


@pytest.mark.parametrize(("tier", "share"), [({}, 1), ({"service_tier": "flex"}, 0.5)])
def test_cached_input_is_charged_at_its_own_price(endpoint, out, tier, share):
    usage = {"prompt_tokens": 1000, "completion_tokens": 10, "total_tokens": 1010}
    usage["prompt_tokens_details"] = {"cached_tokens": 900}
    endpoint.queue(raw(choice("YES"), usage=usage, model="gpt-6-luna"))
    llm.ask(["Well?"], endpoint.model("openai/gpt-6-luna", options=tier), out=out)
    listed = import_litellm().model_cost["gpt-6-luna"]
    due = 100 * listed["input_cost_per_token"] + 10 * listed["output_cost_per_token"]
    due += 900 * listed["cache_read_input_token_cost"]
    assert llm.spent(out).cost == pytest.approx(share * due)


def test_a_fault_on_this_side_is_named_at_once(endpoint, ask, monkeypatch):
    with pytest.raises(ValueError, match=r"(?s)not the provider's.*UnicodeEncodeError") as stop:
        ask(endpoint.model(), ["Half a character: \ud83d"])
    assert not isinstance(stop.value, llm.ProviderError)

    def moved(address):
        raise ImportError("cannot import name 'Timeout'")

    monkeypatch.setattr("osdg_kit.llm.provider.split_login", moved)
    with pytest.raises(ValueError, match=r"(?s)not the provider's.*ImportError"):
        ask(endpoint.model())
    assert not endpoint.requests


@pytest.mark.parametrize("body", [b"<html>", b""])
def test_a_strange_page_is_still_the_providers_fault(endpoint, ask, name, body):
    endpoint.queue(Reply(raw=body, headers={"Content-Type": "text/html"}))
    assert ask(endpoint.model(name))[0].ok


@pytest.mark.parametrize(
    "said",
    [
        "This chat template has no system role",
        "Developer instruction is not enabled for models/gemma-3-27b-it",
        "Conversation roles must alternate user/assistant/user/assistant/...",
    ],
)
def test_a_server_with_no_system_role_gets_the_persona_in_the_users_message(
    endpoint, out, capsys, said
):
    refusal = {"object": "error", "message": said, "type": "BadRequestError", "code": 400}
    endpoint.reply = lambda request: (
        Reply(status=400, raw=json.dumps(refusal).encode())
        if request.messages[0]["role"] == "system"
        else "C"
    )
    (player,) = ipd.llm_players([endpoint.model()], personas=["Neutral"])
    field = [player, ipd.classics()[0]]
    assert ipd.play(field, rounds=1, repetitions=1, out=out).complete
    joined = "\n\n".join(message["content"] for message in player.messages("", ""))
    assert endpoint.requests[-1].messages == [{"role": "user", "content": joined}]
    assert "has no system role, so" in capsys.readouterr().err
    assert ipd.estimate(field, rounds=1, repetitions=1, out=out).calls == 0


def test_a_server_that_refuses_the_roles_whatever_is_done_is_not_asked_for_ever(endpoint, ask):
    endpoint.reply = lambda request: fail(400, "System role not supported")
    with pytest.raises(llm.ProviderError, match="another chat template"):
        ask(endpoint.model())
    assert len(endpoint.requests) == 2


def test_a_dropped_temperature_names_the_effort_that_keeps_it_and_that_does(endpoint, capsys):
    endpoint.reply = lambda request: "C"
    for effort, sent in ((None, None), ("none", 0)):
        model = endpoint.model("openai/gpt-6-luna", reasoning_effort=effort)
        field = [ipd.classics()[0], *ipd.llm_players([model], personas=["Neutral"])]
        expected = ipd.estimate(field, rounds=1, repetitions=4).calls
        ipd.play(field, rounds=1, repetitions=4, out=f"effort-{effort}")
        # With no reuse there are three seats in each repetition, and one call to find that out.
        assert (expected, llm.spent(f"effort-{effort}").calls) == {None: (12, 13), "none": (1, 1)}[
            effort
        ]
        assert endpoint.requests[-1].body.get("temperature") == sent
        assert ('reasoning_effort="none"' in capsys.readouterr().err) == (effort is None)


@pytest.mark.parametrize(
    ("name", "settings", "thinks"),
    [
        ("anthropic/claude-haiku-4-5", {}, False),
        ("openrouter/anthropic/claude-haiku-4.5", {}, False),
        ("anthropic/claude-haiku-4-5", {"reasoning_effort": "low"}, True),
        ("anthropic/claude-sonnet-5", {}, True),
        ("anthropic/claude-sonnet-5", {"options": {"thinking": {"type": "disabled"}}}, False),
        ("anthropic/claude-fable-5", {}, True),
        ("openai/gpt-6-luna", {}, True),
        ("openai/gpt-6-luna", {"reasoning_effort": "none"}, False),
        ("openai/gpt-5.1", {}, False),
    ],
)
def test_thinking_is_expected_only_where_it_is_on(name, settings, thinks):
    assert Listing(llm.Model(name, **settings)).thinks == thinks


def test_every_hosted_model_that_the_project_suggests_has_a_price_and_answers(endpoint, tmp_path):
    files = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("notebooks/*.ipynb")]
    files += ROOT.glob("osdg_kit/**/*.py")
    text = "\n".join(path.read_text(encoding="utf-8") for path in files)
    names = set(
        re.findall(r"\b(?:openai|anthropic|gemini|xai|openrouter/\w+)/[a-z][\w.-]*\d[\w-]*", text)
    )
    assert {"openai/gpt-6-luna", "openrouter/anthropic/claude-haiku-4.5"} <= names
    for name in names:
        assert llm.estimate(["Well?"], name).cost, name
        assert llm.ask(["Well?"], endpoint.model(name), out=tmp_path / "run")["value"].item()
    for option, value in set(re.findall(r'such as (\w+)=(\w+)[;"]', text)):
        model = endpoint.model("openai/gpt-6-luna", options={option: value})
        assert llm.ask([option], model, out=tmp_path / "run")["value"].item()
        assert endpoint.requests[-1].body[option] == value
