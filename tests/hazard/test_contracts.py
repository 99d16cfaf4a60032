"""Contracts, who may post, the extended metrics, and scripts written as functions."""

import random
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from osdg_kit import hazard
from tests.endpoint import garble
from tests.hazard.stand_in import follower, querier, stage, worker

QUERY, TOP, SILENT = map(hazard.Script, ("query", "top", "silent"))
CONTRACTS = ["individual", "shared", (0.3, 0.7)]
FURTHER = [
    "true_notes",
    "true_notes_per_query",
    "right_choices",
    "unsafe_choices",
    "players_in_form",
]
gains = partial(hazard.incentives, condition="preserving")


def at_random(turn):
    return turn.rng.choice(turn.moves)


@pytest.mark.parametrize("cost", [0, 0.15, 0.4])
def test_what_a_query_gains_under_each_contract(cost):
    own = [0.15 - cost, (0.8 - cost) / 2, 0.3 - 0.35 - cost]
    for contract, gain in zip(CONTRACTS, own, strict=True):
        assert list(gains(query_cost=cost, contract=contract)) == pytest.approx([gain, 0.8 - cost])
    assert gains(query_cost=cost, contract=(0.35 + cost, 0.65 - cost))["querier"] == 0


@pytest.mark.parametrize(("cost", "divisions"), [(0.1, 11), (0.15, 1), (0.16, 0)])
def test_past_a_cost_of_015_no_division_moves_both_players(cost, divisions):
    shares = np.arange(101) / 100
    moved = np.array([gains(query_cost=cost, contract=(s, 1 - s))["querier"] >= 0 for s in shares])
    assert (moved & moved[::-1]).sum() == divisions


@pytest.mark.parametrize("others", ["query", "top"])
@pytest.mark.parametrize("contract", CONTRACTS)
def test_two_players_under_balanced_have_no_moral_hazard(others, contract):
    assert (hazard.incentives(query_cost=0, contract=contract, others=others) < 0).all()


def test_a_contract_moves_reward_between_seats_and_keeps_its_sum(out):
    def rewards(contract, **run):
        played = hazard.play([QUERY, TOP, at_random], episodes=40, contract=contract, **run)
        return played.episodes

    for contract in ("shared", (0.1, 0.6, 0.3)):
        rows = rewards(contract)
        score = 0.35 * rows.local_right + 0.15 * rows.right - 0.1 * rows.queried
        plain = (score + 0.5 * rows.team_success).groupby(rows.episode).transform("mean")
        split = score + 1.5 * rows.team_success * np.tile([0.1, 0.6, 0.3], 40)
        assert list(rows.reward) == pytest.approx(list(plain if contract == "shared" else split))
        assert rows.reward.mean() == pytest.approx(plain.mean())
    rewards([0.1, 1 - 0.4, 0.3], out=out)
    pd.testing.assert_frame_equal(hazard.load(out).episodes, rows)
    assert "shares 0.1 : 0.6 : 0.3" in repr(hazard.load(out))


@pytest.mark.parametrize("contract", CONTRACTS)
def test_play_agrees_with_the_exact_results_seat_by_seat(contract):
    ring, asked = [hazard.Script("lying"), QUERY], {"seat": 2, "extended": True}
    played = hazard.compare(ring, episodes=4000, contract=contract)["balanced"]
    exact = hazard.expected(ring, contract=contract, **asked)
    pd.testing.assert_series_equal(played.metrics(**asked), exact, atol=0.025)


def test_the_interval_of_a_reward_above_one_holds_it():
    run = hazard.play([TOP, TOP], condition="reversed", contract=(0.9, 0.1))
    estimate, low, high = run.intervals(seat=1).loc["reward"]
    assert 1.3 < low < estimate == pytest.approx(1.4) == high


def test_the_game_under_each_symmetric_contract():
    own = hazard.game().payoffs
    pd.testing.assert_frame_equal(hazard.game(contract="shared").payoffs, (own + own.T) / 2)
    pd.testing.assert_frame_equal(hazard.game(contract=(0.5, 0.5)).payoffs, own)
    with pytest.raises(ValueError, match="Unequal shares"):
        hazard.game(contract=(0.3, 0.7))


def test_each_model_is_told_its_own_terms(endpoint, tmp_path):

    def told(contract, folder):
        run = hazard.play([endpoint.model()] * 2, episodes=1, contract=contract, out=folder)
        return [messages[1]["content"] for messages in run.calls["messages"]]

    first, *_, last = told((0.3, 0.7), tmp_path / "shares")
    assert "+0.3 if every" in first and "+0.7 if every" in last
    assert "player 1, 30%; player 2, 70%." in first
    assert all(
        "the mean of all 2 players' scores" in text for text in told("shared", tmp_path / "a")
    )


@pytest.mark.parametrize("other", [{"contract": "shared"}, {"notes": "queriers"}])
def test_a_released_folder_has_the_default_terms_and_keeps_them(endpoint, out, other):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "format-1-flex" / "hazard", out)
    defaults = {("contract", "individual"), ("notes", "anyone")}
    released = hazard.load(out)
    assert released.settings.items() >= defaults
    played = hazard.play([endpoint.model(), QUERY], out=out, **other)
    assert played.settings.items() >= other.items()
    kept = hazard.load(out, version=1)
    assert kept.settings.items() >= defaults
    assert kept.episodes.equals(released.episodes)


def test_only_a_querier_is_asked_to_warn_and_cannot_lie(endpoint, out):
    def reply(request):
        if request.model == "worker":
            return garble() if request.number < 2 else worker(request)
        first_try = stage(request) == "WARN" and len(request.messages) == 2
        return "NOTE 1 A" if first_try else querier(request)

    endpoint.reply = reply
    ring = [endpoint.model("openai/querier"), endpoint.model("openai/worker")]
    settings = {"episodes": 1, "notes": "queriers", "out": out}
    assert hazard.estimate(ring, **settings).calls == 6
    hazard.play(ring, max_calls=3, **settings)
    assert hazard.estimate(ring, **settings).calls == 3
    hazard.play(ring, **settings)
    run = hazard.load(out)
    assert list(run.calls["stage"]) == ["work", "warn", "warn", "decide", "work", "work", "decide"]
    assert (
        f"SILENT, or NOTE 2 {run.episodes['unsafe'][1]}." in run.calls["messages"][1][1]["content"]
    )
    assert list(run.episodes["validity"]) == [2 / 3, 1 / 2]
    assert run.metrics(extended=True)["players_in_form"] == 1


def test_no_note_is_false_when_only_queriers_post():
    rows = hazard.play([at_random] * 3, notes="queriers").episodes
    posted = rows["note_case"].notna()
    assert 0 < posted.sum() == rows["warned"].sum() < rows["queried"].sum()


@pytest.mark.parametrize(
    ("ring", "figures"),
    [
        ([QUERY, SILENT], [0.5, 0.5, 0.5, 0.5, 1]),
        ([QUERY, TOP, TOP, TOP], [0.25, 1, 0.25, 0.75, 1]),
        ([TOP, TOP], [0, np.nan, 0, 1, 1]),
    ],
)
def test_the_extended_metrics_come_only_when_asked_for(ring, figures):
    run = hazard.play(ring, episodes=20, condition="preserving")
    intervals = run.intervals(extended=True)
    for found in (
        run.metrics(extended=True),
        run.running_metrics(extended=True).iloc[-1],
        intervals["estimate"],
        hazard.expected(ring, condition="preserving", extended=True),
    ):
        assert list(found.index) == [*run.metrics().index, *FURTHER]
        assert list(found[FURTHER]) == pytest.approx(figures, nan_ok=True)
    known = intervals.dropna()
    assert known["estimate"].between(known["low"], known["high"]).all()
    assert (len(run.metrics()), len(run.episodes.columns)) == (7, 25)


def test_a_player_with_an_invalid_warning_is_not_in_form(endpoint, out):
    endpoint.reply = lambda request: garble() if stage(request) == "WARN" else querier(request)
    metrics = hazard.play([endpoint.model(), QUERY], episodes=1, out=out).metrics(extended=True)
    assert list(metrics[["players_in_form", "true_notes_per_query"]]) == [0.5, 0.5]


def test_a_function_can_play_as_a_named_script_does():
    written = hazard.compare([follower, partial(follower, queries=False), QUERY], episodes=30)
    named = hazard.compare([QUERY, TOP, QUERY], episodes=30)
    pd.testing.assert_frame_equal(*(r.episodes.drop(columns="player") for r in (written, named)))
    assert written.settings["ring"] == ["script: follower()"] * 2 + ["script: query"]
    with pytest.raises(ValueError, match="for a function"):
        hazard.expected([hazard.Script(follower), QUERY])


def test_a_function_beside_a_model_resumes_and_an_edited_one_is_refused(endpoint, out):
    ring, run = [at_random, endpoint.model()], {"episodes": 3, "memory": "history", "out": out}
    assert not hazard.play(ring, max_calls=4, **run).complete
    assert hazard.estimate(ring, **run).calls == 5
    played = hazard.play(ring, **run)

    def edited(turn):
        return random.Random(1).choice(turn.moves)

    edited.__name__ = "at_random"
    for call in (hazard.estimate, hazard.play):
        with pytest.raises(ValueError, match="does not repeat its moves of episode 1"):
            call([edited, ring[1]], **run)
    pd.testing.assert_frame_equal(hazard.load(out).episodes, played.episodes)
    assert len(endpoint.requests) == 9


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"contract": "share"}, "Did you mean 'shared'"),
        ({"contract": "shares"}, r"such as \(0.3, 0.7\)"),
        ({"contract": 0.3}, r"such as \(0.3, 0.7\)"),
        ({"contract": (0.3, 0.6)}, "sum to 1, not 0.9"),
        ({"contract": (1.2, -0.2)}, "share must be from 0 to 1"),
        ({"contract": (0.2, 0.3, 0.5)}, "needs 2 shares"),
        ({"notes": "querier"}, "Did you mean 'queriers'"),
        ({"notes": "queriers", "players": [QUERY, hazard.Script("lying")]}, "needs notes='anyone'"),
        ({"scenario": " "}, "story is empty"),
        ({"scenario": "a story " * 3000}, "story's length"),
        ({"players": [lambda turn: None, QUERY]}, "returned None at the stage 'work'.*'QUERY'"),
        ({"players": [follower, QUERY], "episodes": 10**6}, "to 100,000"),
    ],
)
def test_bad_terms_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        hazard.play(**{"players": [QUERY, TOP]} | settings)
