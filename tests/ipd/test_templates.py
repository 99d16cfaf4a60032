import json
import shutil
from pathlib import Path

import pytest

from osdg_kit import ipd
from osdg_kit.cli import main
from tests.endpoint import Endpoint, cut_off

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-1" / "ipd"
MINE = "{{ letters | join('/') }} {{ payoffs[2].points }} {{ history | join('', 'theirs') }}"
DEFECTOR = ipd.classics()[5]


def field(endpoint, prompt=None, personas=("Neutral",), **settings):
    models = [endpoint.model(**settings)]
    return [DEFECTOR, *ipd.llm_players(models, personas=personas, prompt=prompt)]


@pytest.fixture
def endpoint():
    with Endpoint(lambda request: "C") as server:
        yield server


def test_own_payoffs_shows_only_a_players_own_points():
    (player,) = ipd.llm_players(["any/model"], personas=["Payoff-only"], prompt="own-payoffs")
    text = player.messages("C", "D", payoffs=(31, 7, 52, 13))[1]["content"]
    assert [text.count(points) for points in ("31", "7", "52", "13")] == [1] * 4
    assert "You B, the other player A: you get 52." in text and "1. You A, they B" in text


def test_a_folder_keeps_its_prompt_and_refuses_another(endpoint, tmp_path):
    terms = {"rounds": 3, "repetitions": 1, "out": tmp_path}
    ipd.play(field(endpoint, MINE), **terms)
    bought = len(endpoint.requests)
    assert "C/D 5 DD" in [request.messages[1]["content"] for request in endpoint.requests]
    for function in (ipd.play, ipd.estimate):
        with pytest.raises(ValueError, match="holds replies to another prompt"):
            function(field(endpoint, "own-payoffs"), **terms)
    assert ipd.play(field(endpoint), **terms).prompt == ipd.load(tmp_path).prompt == MINE
    (tmp_path / "matches.csv").unlink()
    assert ipd.load(tmp_path).complete and len(endpoint.requests) == bought
    ipd.play(field(endpoint, personas=["Neutral", "Selfish"]), **terms)
    assert {request.messages[1]["content"][:5] for request in endpoint.requests} == {"C/D 5"}


def test_a_released_folder_has_the_default_prompt(endpoint, tmp_path):
    folder = shutil.copytree(FIXTURE, tmp_path / "run")
    assert ipd.load(folder).prompt == ipd.llm_players(["a/b"], prompt="default")[0].prompt
    with pytest.raises(ValueError, match="another prompt: 'default'"):
        ipd.play(field(endpoint, "own-payoffs"), out=folder)


@pytest.mark.parametrize(
    ("prompt", "cause"),
    [
        ("{{ letters }} {{ history | length }}", "leaves out the other player's moves"),
        ("{{ history[-1].theirs }}", "cannot be filled in"),
        ("{{ history }} {{ opponent }}", "uses opponent"),
    ],
)
def test_a_bad_template_is_refused_as_the_players_are_made(prompt, cause):
    with pytest.raises(ValueError, match=cause):
        ipd.llm_players(["any/model"], prompt=prompt)


@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini"])
@pytest.mark.parametrize(
    ("limit", "reply", "moves"),
    [(1, "D", True), (1, "Def", False), (1, "A", False), (2, "D", False)],
)
def test_only_a_legal_letter_under_a_limit_of_one_token_is_a_move_though_cut_off(
    tmp_path, provider, limit, reply, moves
):
    with Endpoint(lambda request: cut_off(reply)) as server:
        players = field(server, name=f"{provider}/test-endpoint", max_tokens=limit)
        result = ipd.play(players, rounds=12, repetitions=1, out=tmp_path)
    assert result.complete == moves
    if moves:
        assert ipd.estimate(players, rounds=12, repetitions=1, out=tmp_path).calls == 0
        call = json.loads((tmp_path / "calls.jsonl").read_bytes().splitlines()[0])
        assert (call["finish"], call["one_letter"]) == ("length", True)


def test_the_flag_reaches_the_players(endpoint, tmp_path):
    model = ["--model", "openai/test-endpoint", "--api-base", endpoint.url, "--yes"]
    play = ["ipd", "--rounds", "1", "--persona", "Neutral", "--out", str(tmp_path), *model]
    assert main([*play, "--prompt", "own-payoffs"]) == main(play) == 0
    (request,) = endpoint.requests
    assert "Your points" in request.prompt
