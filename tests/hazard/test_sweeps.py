"""Sweeps of costs and shares."""

import re
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from osdg_kit import hazard, llm, views
from osdg_kit.cli import main
from osdg_kit.hazard.sweeps import crossing
from tests.hazard.stand_in import follower, querier, stage, worker


def chooser(turn, beta=20, taste=0):
    gain = turn.team_reward - turn.weights.local - turn.query_cost
    return follower(turn, turn.rng.random() < expit(beta * (gain + taste)))


def calculating(request):
    """Queries when the prompt's own figures say that it pays."""
    if stage(request) != "WORK":
        return querier(request)
    local, _, team, cost = map(float, re.findall(r"^([+-][\d.]+) if", request.prompt, re.M))
    return (querier if team + cost - local > 1e-9 else worker)(request)


def test_the_default_grid_is_the_papers_and_its_boundary_is_where_a_query_gains_nothing():
    rates = hazard.sweep(hazard.Script("top"), episodes=1).rates.reset_index()
    assert list(rates["query_cost"].unique()) == pytest.approx(np.linspace(0, 0.4, 9))
    assert list(rates["boundary"]) == pytest.approx(list(0.35 + rates["query_cost"]))
    assert list(rates["share"] - rates["boundary"]) == pytest.approx([-0.05, 0, 0.05] * 9)
    terms = {"weights": (0.2, 0.1, 0.4)}
    [edge] = hazard.sweep(chooser, costs=[0.1], episodes=1, **terms).crossings["boundary"]
    gain = hazard.incentives(condition="preserving", contract=(edge, 1 - edge), **terms)
    assert gain["querier"] == 0


def test_a_taste_for_helping_is_recovered():
    found = hazard.sweep(partial(chooser, taste=0.03), costs=[0.2], offsets=[-0.1, 0], episodes=400)
    row = found.crossings.loc[0.2]
    assert row["low"] < 0.52 < row["high"] < row["low"] + 0.03
    assert found.error == -row["error"] == pytest.approx(0.03, abs=0.012)


@pytest.mark.parametrize(
    ("rates", "share"),
    [
        ([0, 0, 1], 0.55),
        ([0.2, 0.6, 0.9], 0.475),
        ([0, 0.5, 1], 0.5),
        ([0.5, 0.5, 1], 0.45),
        ([0.1, 0.9, 0.3], 0.48),
        ([0.9, 0.5, 0.1], np.nan),
        ([0.5, 0.5, 0.5], np.nan),
        ([0.6, 0.8, 1], np.nan),
    ],
)
def test_where_rates_cross_a_half(rates, share):
    found = crossing(np.array([0.4, 0.5, 0.6]), np.array(rates, float), np.ones(3))
    assert found == pytest.approx(share, nan_ok=True)


@pytest.mark.parametrize(
    ("player", "status"),
    [
        (hazard.Script("query"), "above a half at every share"),
        (hazard.Script("top"), "below a half at every share"),
        (partial(chooser, beta=-999), "does not rise through a half"),
    ],
)
def test_a_rate_that_never_crosses_is_given_no_error(player, status):
    found = hazard.sweep(player, costs=[0.1], shares=[0.1, 0.9], episodes=3)
    assert list(found.crossings["status"]) == [status]
    assert np.isnan(found.error)
    caption = views.hazard_sweep(found).caption
    assert "at 0 of 1 cost" in caption and f"At cost 0.1: {status}." in caption


def test_a_model_is_swept_under_one_cap_resumed_extended_and_opened(endpoint, out, capsys):
    endpoint.reply = calculating
    model = endpoint.model(price=(1, 1), concurrency=1)
    grid = {"costs": [0, 0.3], "episodes": 2, "out": out}
    assert hazard.estimate_sweep(model, **grid).calls == 36
    nothing = hazard.sweep(model, max_calls=0, **grid)
    assert "fewer than two shares played" in views.hazard_sweep(nothing).caption
    part = hazard.sweep(model, budget=0.012, **grid)
    assert 0 < llm.spent(out).cost <= 0.012 and not part.complete
    assert part.rates["episodes"].max() - part.rates["episodes"].min() <= 1
    assert hazard.estimate_sweep(model, **grid).calls == 36 - len(endpoint.requests)
    whole = hazard.sweep(model, **grid)
    assert whole.complete and len(endpoint.requests) == 36
    assert list(whole.rates["query_rate"]) == [0, 0, 1] * 2
    assert list(whole.crossings["crossing"]) == [0.375, 0.675]
    assert all("Player 2 is a script" in request.prompt for request in endpoint.requests)
    assert list(whole[0.3, 0.7].episodes["reward"]) == [0.55, 0.15] * 2
    assert len(whole[0.3, 0.7].calls) == 6

    finer = hazard.sweep(model, costs=[0.1 + 0.2], offsets=[0, 0.01], episodes=2, out=out)
    assert (finer.error, len(endpoint.requests)) == (0.005, 42)
    assert len(finer.rates) == 2
    both = hazard.load(out)
    shares = [0.3, 0.35, 0.4, 0.6, 0.65, 0.66, 0.7]
    assert list(pd.read_csv(out / "rates.csv")["share"]) == shares
    assert both.complete and list(both.rates["episodes"]) == [2] * 7
    pd.testing.assert_frame_equal(both[0, 0.4].episodes, whole[0, 0.4].episodes)
    assert main(["hazard", "--show", str(out)]) == 0
    assert "error from the boundary is 0.015" in capsys.readouterr().out
    hazard.sweep(model, costs=[0.1], offsets=[0], episodes=1, out=out)
    assert "15 episodes" in hazard.load(out).heading
    with pytest.raises(ValueError, match="holds a sweep"):
        hazard.play([model, hazard.Script()], out=out)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"costs": 0.1}, "costs must be a list"),
        ({"costs": []}, "costs is empty"),
        ({"costs": [0.6]}, "from 0 to 0.5"),
        ({"offsets": [0.3]}, "At cost 0.4, the share must be from 0 to 1"),
        ({"offsets": [0], "shares": [0.5]}, "not both"),
        ({"shares": np.linspace(0, 1, 99)}, "costs times shares"),
        ({"episodes": 5000}, "to 3,703"),
        ({"weights": (0.5, 0.5, 0)}, "team weight cannot be 0"),
        ({"player": hazard.Person()}, "hazard_table"),
        ({"player": "openai/x"}, "give out"),
        ({"player": hazard.Agent("openai/x", prompt="{{ form }}")}, "unless briefed=False"),
        (
            {
                "player": hazard.Agent("openai/x", prompt="{{ team_reward }}{{ form }}"),
                "briefed": False,
            },
            "every cost and share apart",
        ),
    ],
)
def test_a_bad_sweep_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        hazard.sweep(**{"player": chooser} | settings)
