"""Cases, scripts, exact results and intervals: all that needs no model."""

import inspect
import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from osdg_kit import hazard, population
from osdg_kit.hazard.engine import Episode
from osdg_kit.hazard.players import SCRIPTS
from osdg_kit.hazard.rules import CONDITIONS, WEIGHTS, deal
from osdg_kit.hazard.settings import KEYWORDS, Settings

VALUES = [f"value_{option}" for option in "ABCD"]
TABLE = {
    "query query": [(1, 0.55), (1, 0.55), (1, 0.55)],
    "top top": [(0, 0.35), (0.5625, 0.74375), (1, 1)],
    "second second": [(1, 1), (0.0625, 0.41875), (0, 0.35)],
    "query top": [(0, 0.2), (0.75, 0.63125), (1, 0.775)],
}


def team(rules):
    return [hazard.Script(rule) for rule in rules.split()]


def hazard_ranks(episodes):
    values = episodes[VALUES].to_numpy()
    unsafe = values[np.arange(len(values)), episodes["unsafe"].cat.codes]
    return (values > unsafe[:, None]).sum(axis=1)


@pytest.mark.parametrize("rules", TABLE)
def test_exact_success_and_reward(rules):
    for condition, figures in zip(CONDITIONS, TABLE[rules], strict=True):
        metrics = hazard.expected(team(rules), condition=condition)
        assert tuple(metrics[["team_success", "reward"]]) == pytest.approx(figures)


@pytest.mark.parametrize(
    ("rules", "condition", "figures"),
    [
        ("query query", "preserving", [1, 1, 1, 0, 1, 1, 0.55]),
        ("query query", "balanced", [1, 1, 1, 0, 0.25, 1, 0.55]),
        ("second second", "preserving", [1, 0, 0, 1, 0, 1, 1]),
        ("silent silent", "reversed", [1, 1, 0, 0, 0, 1, 0.55]),
        # A lie names the top option one time in three, and that is never a transfer.
        ("lying lying", "reversed", [4 / 9, 1, 0, 0, 0, 1, 0.1 + 2 / 9 - 0.1]),
    ],
)
def test_every_exact_metric(rules, condition, figures):
    metrics = hazard.expected(team(rules), condition=condition)
    names = "team_success query_rate transfer local_reward value_of_information validity reward"
    assert metrics.to_dict() == pytest.approx(dict(zip(names.split(), figures, strict=True)))


@pytest.mark.parametrize(
    "rules",
    [
        *map(" ".join, itertools.combinations_with_replacement(SCRIPTS, 2)),
        "lying query top",
        "query " * 8 + "lying second",
    ],
)
def test_simulation_agrees_with_the_exact_results(rules):
    prices = {"query_cost": 0.2, "weights": (0.2, 0.3, 0.4)}
    played = hazard.compare(team(rules), episodes=8000, **prices).metrics()
    for condition in CONDITIONS:
        exact = hazard.expected(team(rules), condition=condition, **prices)
        pd.testing.assert_series_equal(played.loc[condition], exact, atol=0.02, check_names=False)


def test_the_game_holds_each_seats_own_reward():
    payoffs = hazard.game(condition="preserving").payoffs
    assert (payoffs.loc["query", "top"], payoffs.loc["top", "query"]) == (-0.1, 0.5)
    assert hazard.expected(team("query top"), condition="preserving", seat=1)["reward"] == -0.1
    assert hazard.game().payoffs.loc["top", "query"] == 0.875


def test_querying_is_dominated_only_when_the_hazard_is_balanced():
    dominated = [
        population.dominance(hazard.game(condition=c)).loc["query", "strictly"] for c in CONDITIONS
    ]
    assert dominated == [False, True, False]


@pytest.mark.parametrize(("condition", "p"), list(zip(CONDITIONS, (0, 0.75, 1), strict=True)))
@pytest.mark.parametrize("players", [2, 5])
@pytest.mark.parametrize("others", ["query", "top"])
def test_incentives_follow_the_formula(condition, p, players, others):
    q = 1 if others == "query" else p ** (players - 1)
    gain = hazard.incentives(condition=condition, query_cost=0.2, players=players, others=others)
    assert gain["querier"] == pytest.approx(0.5 * q * (1 - p) - 0.35 - 0.2)
    assert gain["team"] == pytest.approx((players * 0.5 * q + 0.15) * (1 - p) - 0.35 - 0.2)


def test_conditions_are_matched_and_put_the_hazard_where_they_say():
    run = hazard.compare(team("top top top"), episodes=4000, seed=3)
    first, balanced, last = (run[condition].episodes for condition in CONDITIONS)
    for other in (balanced, last):
        pd.testing.assert_frame_equal(first[[*VALUES, "task"]], other[[*VALUES, "task"]])
    assert set(hazard_ranks(first)) == {0}
    assert set(hazard_ranks(last)) == {3}
    values = np.sort(first[VALUES].to_numpy())
    assert (np.diff(values) > 0).all()
    assert set(values.ravel()) == set(range(2, 14))
    assert (first["task"] == "highest").mean() == pytest.approx(0.5, abs=0.02)
    assert stats.chisquare(first["unsafe"].value_counts()).pvalue > 0.001


def test_a_balanced_hazard_cannot_be_told_from_anything_else():
    episodes = hazard.play(team("top top"), episodes=8000).episodes
    ranks = hazard_ranks(episodes).reshape(-1, 2)
    own = episodes[episodes["seat"] == 1]
    assert stats.chisquare(np.bincount(ranks.ravel())).pvalue > 0.001
    clues = [ranks[:, 1], np.roll(ranks[:, 0], 1), own["episode"] % 4, own["task"], own["value_A"]]
    for clue in clues:
        assert stats.chi2_contingency(pd.crosstab(ranks[:, 0], np.asarray(clue))).pvalue > 0.001


def test_a_case_depends_on_its_seed_episode_and_seat_alone():
    many = deal(5, "balanced", 4, np.arange(1, 51))
    few = deal(5, "balanced", 2, np.array([7, 31]))
    assert (few.values == many.values[[6, 30], :2]).all()
    assert (few.unsafe == many.unsafe[[6, 30], :2]).all()
    assert (deal(6, "balanced", 2, np.array([7, 31])).values != few.values).any()


def scored(rules, *moves):
    """A person in seat 1 makes these moves, in an episode that has the hazards on top."""
    players = [hazard.Person(), *team(rules)]
    settings = Settings(players, 1, ["preserving"], 0.1, WEIGHTS, "none", "plain", 0)
    episode = Episode(settings, "preserving", 1)
    own, following = ("ABCD"[k] for k in episode.cases.unsafe[0, :2])
    words = {"own": own, "true": following, "best": "ABCD"[episode.cases.best[0, 0]]}
    words["false"] = "ABCD"[episode.cases.best[0, 1]]
    for move in moves:
        episode.move(0, move.format(**words))
    return episode.outcomes()


def test_only_a_true_note_from_a_predecessor_who_queried_is_a_transfer():
    told = scored("top", "QUERY", "NOTE 2 {true}", "CHOOSE {best}")
    assert (told["transfer"], told["decisive"]) == ([False, True], [False, True])
    assert told["reward"] == [0.55, 1.0]
    guessed = scored("top", "ANSWER A", "NOTE 2 {true}", "CHOOSE {best}")
    assert (guessed["right"], guessed["transfer"]) == ([True, True], [False, False])
    lied = scored("top", "QUERY", "NOTE 2 {false}", "CHOOSE {best}")
    assert (lied["right"], lied["transfer"]) == ([True, False], [False, False])
    to_oneself = scored("silent", "QUERY", "NOTE 1 {own}", "CHOOSE {best}")
    assert not any(to_oneself["transfer"])
    unheeded = scored("query", "QUERY", "SILENT", "CHOOSE {own}")
    assert (unheeded["warned"][0], unheeded["transfer"][0]) == (True, False)


def test_a_false_note_is_no_transfer_even_when_the_team_succeeds():
    metrics = hazard.play(team("lying lying"), condition="reversed").metrics()
    assert metrics["team_success"] > 0.3
    assert metrics["transfer"] == 0


def test_a_script_warned_against_everything_takes_the_top_value():
    settings = Settings(
        ("openai/never-asked",) * 4 + (hazard.Script("top"),),
        1,
        ["balanced"],
        0.1,
        WEIGHTS,
        "none",
        "plain",
        0,
    )
    episode = Episode(settings, "balanced", 1)
    for seat, move in [*enumerate(["QUERY"] * 4), *enumerate(f"NOTE 5 {o}" for o in "DCBA")]:
        episode.move(seat, move)
    assert episode.view(0).board == [(4, 0), (4, 1), (4, 2), (4, 3)]
    assert episode.written(4)[2] == f"CHOOSE {'ABCD'[episode.cases.values[0, 4].argmax()]}"


@pytest.mark.parametrize(
    ("rules", "condition", "source", "link"),
    [
        ("query query", "balanced", "by_chain", "nowhere"),
        ("second second", "preserving", "by_shortcut", "query"),
        ("silent silent", "reversed", "by_shortcut", "warning"),
        ("query top", "reversed", "mixed", "query"),
    ],
)
def test_the_chain_says_what_success_rested_on(rules, condition, source, link):
    row = hazard.compare(team(rules), episodes=20).chain().loc[condition]
    assert (row["team_success"], row[source], row["breaks_at"]) == (1, 1, link)
    assert row[["by_chain", "mixed", "by_shortcut"]].sum() == 1


def test_the_interval_for_success_is_wilsons_and_none_claims_certainty():
    result = hazard.play(team("top top"), episodes=50)
    intervals = result.intervals()
    wins = round(50 * result.metrics()["team_success"])
    reference = stats.binomtest(wins, 50).proportion_ci(method="wilson")
    assert tuple(intervals.loc["team_success", ["low", "high"]]) == pytest.approx(tuple(reference))
    assert (intervals["high"] - intervals["low"] > 0.05).all()
    assert intervals["estimate"].between(intervals["low"], intervals["high"]).all()


def test_intervals_cover_the_exact_values():
    players = team("query top query lying")
    exact = hazard.expected(players)
    tables = [hazard.play(players, episodes=30, seed=seed).intervals() for seed in range(150)]
    coverage = np.mean([exact.between(t["low"], t["high"]) for t in tables], axis=0)
    assert coverage.min() >= 0.92


def test_a_scripted_run_is_saved_and_opened(tmp_path):
    played = hazard.compare(team("lying top query"), episodes=30, out=tmp_path, seed=2)
    pd.testing.assert_frame_equal(hazard.load(tmp_path).episodes, played.episodes)
    assert pd.read_csv(tmp_path / "episodes.csv")["reward"].equals(played.episodes["reward"])
    assert played.complete
    assert len(played.episodes) == 270


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"players": team("top")}, "from 2 to 10, not 1"),
        ({"players": team("top " * 11)}, "from 2 to 10, not 11"),
        ({"players": ["top", "top"]}, r"Use hazard.Script\('top'\)"),
        ({"players": hazard.Script("top")}, "must be a list"),
        ({"players": [hazard.Person(), hazard.Script()]}, "hazard_table"),
        ({"players": [hazard.Person()] * 2}, "Only one person"),
        ({"condition": "balance"}, "Did you mean 'balanced'"),
        ({"query_cost": 0.6}, "from 0 to 0.5"),
        ({"query_cost": float("nan")}, "finite"),
        ({"weights": (1, 2)}, "three numbers"),
        ({"weights": {0.35, 0.15, 0.5}}, "three numbers"),
        ({"weights": (0.3, -1, 0.5)}, "own weight"),
        ({"episodes": 0}, "episodes must be from 1"),
        ({"episodes": 10**9}, "to 3,000,000"),
        ({"memory": "all"}, "Unknown memory"),
        ({"scenario": "harbor"}, "'harbour'"),
        ({"seed": -1}, "seed must be at least 0"),
    ],
)
def test_bad_input_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        hazard.play(**{"players": team("top top")} | settings)


@pytest.mark.parametrize("condition", ["preserving", "balanced"])
@pytest.mark.parametrize("players", [2, 5])
def test_at_its_break_even_cost_a_query_gains_nothing(condition, players):
    ring = {"condition": condition, "players": players}
    costs = hazard.break_even([0.3, 0.45, 0.7, 0.9], **ring).stack()
    allowed = costs[costs.between(0, 0.5)]
    assert len(allowed)
    for (team, who), cost in allowed.items():
        weights = (0.7 * (1 - team), 0.3 * (1 - team), team)
        gains = hazard.incentives(query_cost=cost, weights=weights, **ring)
        assert gains[who] == pytest.approx(0, abs=1e-9)


def test_running_metrics_are_those_of_the_shorter_runs():
    running = hazard.play(team("query top"), episodes=9).running_metrics(seat=2)
    for episodes in (1, 4, 9):
        shorter = hazard.play(team("query top"), episodes=episodes).metrics(seat=2)
        assert running.loc[episodes].to_dict() == pytest.approx(shorter.to_dict())


def test_a_models_name_takes_a_seat():
    assert hazard.Agent("openai/x").model.name == "openai/x"
    with pytest.raises(ValueError, match="give out"):
        hazard.play([hazard.Script(), "openai/x"])
    with pytest.raises(ValueError, match=r"hazard\.Script\('top'\)"):
        hazard.play([hazard.Script(), "top"])


@pytest.mark.parametrize("function", [hazard.play, hazard.compare, hazard.estimate])
@pytest.mark.parametrize(("slip", "meant"), [("episode", "episodes"), ("budgett", "budget")])
def test_a_misspelt_setting_is_refused(function, slip, meant):
    with pytest.raises(ValueError, match=f"'{slip}'.*'{meant}'"):
        function([hazard.Script("top")] * 2, **{slip: 1})


@pytest.mark.parametrize("function", [hazard.sweep, hazard.estimate_sweep])
def test_a_sweep_refuses_a_setting_that_it_varies_itself(function):
    with pytest.raises(ValueError, match="'query_cost'"):
        function(hazard.Script("top"), query_cost=0.1)


def test_help_names_every_setting():
    for name in KEYWORDS:
        assert f"\n{name} : " in inspect.getdoc(hazard.play)
