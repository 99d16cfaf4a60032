"""The Axelrod and hazard games keep earlier results, and take what is left out from the folder."""

import shutil
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

from osdg_kit import dictator, hazard, ipd, llm
from osdg_kit._core.runs import read_run
from osdg_kit.cli import main
from tests.llm.games import script
from tests.scripted_oracle import POOL

RELEASED_STUDY = Path(__file__).parents[1] / "fixtures/format-1-03b9666/study"
QUERY = hazard.Script("query")


@pytest.fixture(autouse=True)
def scripted(endpoint):
    endpoint.reply = script


def field(model):
    return ipd.classics()[:1] + ipd.llm_players(model, personas=["Neutral"])


def test_a_model_swapped_under_a_spent_cap_leaves_the_finished_tournament(endpoint, out, capsys):
    first = ipd.play(field(endpoint.model("openai/first")), rounds=3, out=out)
    cap = len(endpoint.requests)
    swapped = field(endpoint.model("openai/second"))
    estimate = repr(ipd.estimate(swapped, out=out))
    assert "New (1): second · Neutral" in estimate
    assert "Gone (1): first · Neutral" in estimate
    assert not ipd.play(swapped, out=out, max_calls=cap).complete
    said = capsys.readouterr().err
    assert "version=1" in said
    assert "Earlier runs" in said
    assert not ipd.load(out).complete
    assert_frame_equal(ipd.load(out, version=1).moves, first.moves)


@pytest.mark.parametrize(
    "change",
    [{"rounds": 2}, {"repetitions": 1}, {"noise": 0.3}, {"seed": 1}, {"payoffs": (4, 0, 6, 1)}],
    ids=str,
)
def test_each_setting_of_a_tournament_makes_a_version_and_then_stays(out, change):
    def alternate(mine, theirs):
        return "CD"[len(mine) % 2]

    players = [*ipd.classics(), alternate]
    first = ipd.play(players, out=out)
    second = ipd.play(players, out=out, **change)
    assert_frame_equal(second.moves, ipd.play(players, **change).moves)
    assert_frame_equal(ipd.play(players, out=out).leaderboard(), second.leaderboard())
    assert read_run(out).version == 2
    assert_frame_equal(ipd.load(out, version=1).leaderboard(), first.leaderboard())


def test_a_function_that_plays_differently_with_the_same_source_makes_a_version(out):
    def always(move):
        return [ipd.classics()[0], ipd.Script("Mine", lambda mine, theirs: move)]

    first = ipd.play(always("C"), out=out)
    ipd.play(always("D"), out=out)
    assert_frame_equal(ipd.load(out, version=1).moves, first.moves)


def test_a_probe_keeps_its_earlier_players(out):
    first = ipd.probe(ipd.classics()[:2], out=out)
    ipd.probe(ipd.classics()[2:], out=out)
    assert_frame_equal(ipd.load(out, version=1).table, first.table)


@pytest.mark.parametrize(
    "change",
    [
        {"episodes": 1},
        {"query_cost": 0.3},
        {"seed": 1},
        {"condition": "reversed"},
        {"contract": "shared"},
        {"notes": "queriers"},
        {"memory": "history"},
        {"scenario": "harbour"},
        {"weights": (0.2, 0.2, 0.6)},
    ],
    ids=str,
)
def test_each_setting_of_the_hazard_game_makes_a_version_and_then_stays(endpoint, out, change):
    players = [endpoint.model(), QUERY]
    first = hazard.play(players, episodes=2, out=out)
    second = hazard.play(players, out=out, **change)
    fresh = hazard.play(players, out="fresh", **({"episodes": 2} | change))
    assert_frame_equal(second.episodes, fresh.episodes)
    assert_frame_equal(
        second.calls[["messages"]].map(str).sort_values("messages", ignore_index=True),
        fresh.calls[["messages"]].map(str).sort_values("messages", ignore_index=True),
    )
    bought = len(endpoint.requests)
    assert_frame_equal(hazard.play(players, out=out).episodes, second.episodes)
    assert (read_run(out).version, len(endpoint.requests)) == (2, bought)
    assert_frame_equal(hazard.load(out, version=1).episodes, first.episodes)


def test_a_sweep_goes_on_with_its_own_grid_and_story(endpoint, out):
    model = endpoint.model()
    first = hazard.sweep(model, costs=[0.1], shares=[0.9], episodes=1, briefed=False, out=out)
    assert hazard.estimate_sweep(model, out=out).calls == 0
    assert_frame_equal(hazard.sweep(model, out=out).rates, first.rates)
    assert hazard.sweep(model, costs=[0.2], out=out).rates.index.tolist() == [(0.2, 0.9)]
    assert_frame_equal(hazard.load(out, version=1).rates, first.rates)


def test_a_cap_leaves_whole_episodes(endpoint, out):
    endpoint.latency = 0.01
    result = hazard.compare([endpoint.model()] * 2, episodes=30, out=out, max_calls=100)
    assert len(result.episodes) == 2 * 16


def test_a_budget_leaves_whole_episodes(endpoint, out):
    endpoint.latency = 0.01
    model = endpoint.model(price=(1, 1), max_tokens=50)
    result = hazard.compare([model] * 2, episodes=30, out=out, budget=0.05)
    whole_episodes = len(result.episodes) // 2
    assert len(endpoint.requests) - 6 * whole_episodes <= 6 < whole_episodes


def test_a_released_study_resumes_with_every_setting_left_out(endpoint):
    study = shutil.copytree(RELEASED_STUDY, Path("study"))
    before = llm.spent(study)
    model = endpoint.model()
    with llm.shared_budget(study, max_calls=100):
        assert dictator.collect(POOL[:1], model, out=study / "dictator").complete
        assert ipd.play(field(model), out=study / "ipd").complete
        assert hazard.play([model, QUERY], out=study / "hazard").settings["query_cost"] == 0.2
        assert len(hazard.sweep(model, out=study / "sweep").rates) == 1
    assert not endpoint.requests
    assert llm.spent(study) == before
    assert not list(study.glob("*/versions"))


def test_a_released_hazard_run_keeps_its_episodes_apart_from_a_new_versions(endpoint):
    out = shutil.copytree(RELEASED_STUDY / "hazard", Path("hazard"))
    first = hazard.load(out)
    players = [endpoint.model(), QUERY]
    assert hazard.estimate(players, query_cost=0.4, out=out).calls == 3
    hazard.play(players, query_cost=0.4, out=out)
    assert_frame_equal(hazard.play(players, query_cost=0.2, out=out).episodes, first.episodes)
    assert_frame_equal(hazard.load(out, version=1).episodes, first.episodes)
    assert len(endpoint.requests) == 3


@pytest.mark.parametrize(
    ("play", "setting", "show"),
    [
        (["ipd"], ["--rounds", "3"], ["ipd", "run"]),
        (["hazard"], ["--condition", "all", "--episodes", "7"], ["hazard", "--show", "run"]),
    ],
)
def test_the_command_line_keeps_settings_and_shows_versions(capsys, play, setting, show):
    def printed(*words):
        assert main(words) == 0
        return capsys.readouterr().out

    first = printed(*play, "--out", "run")
    second = printed(*play, *setting, "--out", "run")
    assert printed(*play, "--out", "run") == second != first
    assert printed(*show, "--version", "1") == first


@pytest.mark.parametrize(
    ("game", "flags"),
    [
        ("hazard", "--players 3 --episodes 1"),
        ("ipd", "--no-classics --persona Neutral --persona Selfish --wordings 2 --rounds 2"),
        ("ipd", "--persona Payoff-only --repetitions 1 --rounds 2 --temperature 1"),
    ],
)
def test_flags_about_the_players_that_are_left_out_come_from_the_folder(endpoint, game, flags):
    command = [game, "--model", "mine", "--api-base", endpoint.url, "--out", "run"]
    assert main([*command, *flags.split()]) == 0
    bought = len(endpoint.requests)
    assert main(command) == 0
    assert (len(endpoint.requests), read_run("run").version) == (bought, 1)


def test_ask_takes_a_left_out_option_from_a_folder_that_always_had_it(endpoint, out, capsys):
    endpoint.reply = lambda request: str(request.body.get("temperature"))
    llm.ask(["a", "b"], endpoint.model(temperature=0.5), out=out)
    assert llm.estimate(["a", "b"], endpoint.model(), out=out).calls == 0
    assert llm.ask(["a", "c"], endpoint.model(), out=out)["value"].tolist() == ["0.5"] * 2
    assert "temperature" in capsys.readouterr().err
    assert llm.ask(["a"], endpoint.model(temperature=1), out=out)["value"].item() == "1.0"
    assert len(endpoint.requests) == 4
