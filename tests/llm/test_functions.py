"""A model that is a Python function. The functions here are scripts, and no models."""

import subprocess
import sys
import threading

import pandas as pd
import pytest

from osdg_kit import hazard, ipd, llm
from tests.endpoint import Request
from tests.llm.games import GAMES, script


class Scripted:
    """The test endpoint's script, as a function that counts its calls."""

    def __init__(self):
        self.calls = 0

    def __call__(self, messages):
        self.calls += 1
        return script(Request(0, 0, "openai", None, {"model": "mine", "messages": messages}))


@pytest.mark.parametrize("game", GAMES)
def test_it_plays_each_game_as_a_server_does_under_a_cap_and_is_asked_nothing_twice(
    endpoint, out, game
):
    endpoint.reply = script
    expected = GAMES[game](endpoint.model("mine", temperature=0), out="served")
    function = Scripted()
    model = llm.Model("mine", function=function, temperature=0)
    GAMES[game](model, out=out, max_calls=5)
    assert function.calls == 5
    for _ in range(2):
        pd.testing.assert_frame_equal(GAMES[game](model, out=out), expected)
    assert function.calls == llm.spent(out).calls == len(endpoint.requests)


def test_its_replies_are_not_reused_unless_it_is_said_to_repeat_itself(out):
    function = Scripted()
    model = llm.Model("mine", function=function)
    players = ipd.classics()[:1] + ipd.llm_players(model, personas=["Neutral"])
    assert ipd.estimate(players, rounds=1, repetitions=4).calls == 12
    played = ipd.play(players, rounds=1, repetitions=4, out=out)
    assert function.calls == 1 + 12
    (out / "matches.csv").unlink()
    pd.testing.assert_frame_equal(ipd.load(out).moves, played.moves)


def test_the_journal_has_what_it_was_given_and_claims_no_options(ask, journal):
    def edits_its_messages(messages):
        messages.append({"role": "assistant", "content": "YES"})
        return "<think>NO</think>YES"

    model = llm.Model("mine", function=edits_its_messages)
    assert ask(model, defaults={"temperature": 0})[0].value == "YES"
    (call,) = journal()
    assert call["messages"] == [{"role": "user", "content": "Well?"}]
    assert (call["function"], call["parameters"], call["cost"]) == (True, {}, None)


def test_it_is_called_once_at_a_time_unless_more_are_allowed(out):
    all_three = threading.Barrier(3, timeout=60)

    def waits_for_the_others(messages):
        return str(all_three.wait())

    model = llm.Model("mine", function=waits_for_the_others, concurrency=3)
    assert sorted(llm.ask(list("abc"), model, out=out)["value"]) == ["0", "1", "2"]
    assert llm.Model("mine", function=waits_for_the_others).concurrency == 1


@pytest.mark.parametrize(
    ("faulty", "named"),
    [(lambda: 1 / 0, "ZeroDivisionError"), (lambda: [{"text": "b"}], "text"), (sys.exit, "Exit")],
)
def test_a_fault_in_it_stops_the_run_and_loses_nothing(out, faulty, named):
    def fails_on_b(messages):
        if messages[0]["content"] == "b":
            return faulty()
        return "fine"

    with pytest.raises(ValueError, match=f"function of mine.*{named}"):
        llm.ask(list("abc"), llm.Model("mine", function=fails_on_b), out=out)
    mended = llm.ask(list("abc"), llm.Model("mine", function=lambda _: "mended"), out=out)
    assert mended["value"].tolist() == ["fine", "mended", "mended"]


@pytest.mark.parametrize(
    "settings", [{"function": "text"}, {"max_tokens": 5}, {"constrained": True}, {"api_key": "k"}]
)
def test_a_setting_that_it_cannot_use_is_refused(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        llm.Model("mine", **({"function": Scripted()} | settings))


def test_two_functions_cannot_share_a_name(out):
    with pytest.raises(ValueError, match="name of its own"):
        hazard.play([llm.Model("mine", function=Scripted()) for _ in range(2)], out=out)


@pytest.mark.kernel
def test_it_does_not_wait_for_litellm_to_be_imported():
    program = (
        "import sys; from osdg_kit import llm; model = llm.Model('mine', function=str);"
        "llm.estimate(['a'], model); llm.ask(['a'], model, out='run');"
        "sys.exit('litellm' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
