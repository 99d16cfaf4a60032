import inspect

import numpy as np
import pandas as pd
import pytest

from osdg_kit import ipd
from osdg_kit.ipd.settings import KEYWORDS
from tests.ipd.stand_ins import copy, grudge

CLASSICS = {player.name: player for player in ipd.classics()}


def field(*names):
    return [CLASSICS[name] for name in names]


def moves(result, player, opponent, repetition=1):
    match = result.match(player, opponent, repetition=repetition)
    return "".join(match["move"]), "".join(match["opponent_move"])


def test_a_small_tournament_worked_out_in_full():
    result = ipd.play(field("Tit For Tat", "Defector", "Cooperator"), rounds=4, repetitions=2)
    assert moves(result, "Tit For Tat", "Defector") == ("CDDD", "DDDD")
    assert result.game().payoffs.to_numpy().tolist() == [[3, 0.75, 3], [2, 1, 5], [3, 0, 3]]
    assert result.cooperation().to_numpy().tolist() == [[1, 0.25, 1], [0, 0, 0], [1, 1, 1]]
    board = result.leaderboard()  # self-play is in neither this nor the moves
    assert board["mean_score"].to_dict() == {
        "Defector": 3.5,
        "Tit For Tat": 1.875,
        "Cooperator": 1.5,
    }
    assert board["wins"].tolist() == [4, 0, 0]
    assert len(result.moves) == 3 * 2 * 4 * 2


def test_the_published_shape():
    players = [ipd.MemoryOne(str(i), *[0.5] * 5) for i in range(27)]
    table = ipd.play(players).moves
    assert (table["match"].nunique(), len(table) // 2) == (1755, 52_650)


def test_equal_scores_share_a_rank_and_a_draw_is_no_win():
    board = ipd.play(field("Tit For Tat", "Grudger", "Cooperator")).leaderboard()
    assert board["rank"].tolist() == [1, 1, 1]
    assert board["wins"].tolist() == [0, 0, 0]


def test_payoffs_are_a_setting():
    pair = field("Win-Stay Lose-Shift", "Defector")
    result = ipd.play(pair, rounds=2, payoffs={"T": 10, "R": 4, "P": 2, "S": -1})
    assert result.game().payoffs.to_numpy().tolist() == [[4, 0.5], [6, 2]]
    assert "2R > T + S" in result.notes[0]
    assert ipd.play(pair).notes == ()


def test_a_match_depends_on_the_seed_and_its_two_players_only():
    terms = {"noise": 0.1, "prob_end": 0.02}
    whole = ipd.play(ipd.classics(), seed=3, **terms)
    pair = field("Random: 0.5", "GTFT: 0.33")
    alone, other = (ipd.play(pair, seed=seed, repetitions=9, **terms) for seed in (3, 4))
    for repetition in range(1, 6):
        played = moves(whole, "GTFT: 0.33", "Random: 0.5", repetition)
        assert played == moves(alone, "GTFT: 0.33", "Random: 0.5", repetition)
        assert played != moves(other, "GTFT: 0.33", "Random: 0.5", repetition)


def test_chance_is_fair_and_independent_between_seats_rounds_and_matches():
    result = ipd.play(field("Random: 0.5", "GTFT: 0.33", "Defector"), repetitions=4000)
    assert result.game().payoffs.at["Random: 0.5", "Random: 0.5"] == pytest.approx(2.25, abs=0.01)
    assert result.cooperation().at["GTFT: 0.33", "Defector"] == pytest.approx(32 / 90, abs=0.005)
    coin = result.leaderboard().loc["Random: 0.5", ["retaliation", "forgiveness"]]
    assert coin.tolist() == pytest.approx([0.5, 0.5], abs=0.015)


def test_noise_flips_moves_and_both_players_see_the_flip():
    result = ipd.play(field("Cooperator", "Tit For Tat"), noise=0.1, repetitions=2000)
    board = result.leaderboard()
    assert board.at["Cooperator", "cooperation"] == pytest.approx(0.9, abs=0.005)
    assert board.at["Tit For Tat", "retaliation"] == pytest.approx(0.9, abs=0.015)


@pytest.mark.parametrize(("prob_end", "mean"), [(0.25, 4), (1, 1), (1e-320, 50)])
def test_a_chance_of_ending_gives_geometric_lengths(prob_end, mean):
    result = ipd.play(
        field("Cooperator", "Defector"), rounds=50, prob_end=prob_end, repetitions=2000
    )
    assert result.moves.groupby("match")["round"].max().mean() == pytest.approx(mean, rel=0.05)


def test_a_long_match_gives_its_opponent_no_more_weight():
    result = ipd.play(ipd.classics(), prob_end=0.05, rounds=200)
    scores = result.game().payoffs
    against_others = (scores.sum(axis=1) - np.diag(scores)) / 6
    assert result.leaderboard()["mean_score"].to_dict() == pytest.approx(against_others.to_dict())


def test_the_interval_of_a_score_weighs_opponents_equally_too():
    # Against each opponent, Defector earns the same in every turn, however long the match is.
    players = [*field("Cooperator", "Defector"), ipd.MemoryOne("Twin", 0, 0, 0, 0, 0)]
    found = ipd.play(players, prob_end=0.05, rounds=200).intervals().loc["Defector"]
    assert found.loc["mean_score", ["value", "low", "high"]].tolist() == pytest.approx([3, 3, 3])


def test_a_function_plays_as_the_same_rule_in_numbers_does():
    def generous(mine, theirs):
        return 1 / 3 if theirs.endswith("D") else "C"

    terms = {"noise": 0.05, "prob_end": 0.05}
    scripted = [ipd.Script("GTFT: 0.33", generous), ipd.Script("Tit For Tat", copy)]
    pd.testing.assert_frame_equal(
        ipd.play([*scripted, CLASSICS["Random: 0.5"]], **terms).moves,
        ipd.play(field("GTFT: 0.33", "Tit For Tat", "Random: 0.5"), **terms).moves,
    )


def test_intervals_cover_the_long_run_about_95_times_in_100():
    players = field("Grudger", "GTFT: 0.33", "Random: 0.5")
    truth = ipd.play(players, repetitions=5000, seed=999).leaderboard()
    truth = truth[["mean_score", "cooperation", "retaliation"]]
    covered = []
    for seed in range(40):
        found = ipd.play(players, repetitions=10, seed=seed).intervals()
        low, high = (
            found[end].unstack().loc[truth.index, truth.columns] for end in ("low", "high")
        )
        covered.extend(((low <= truth) & (truth <= high)).to_numpy())
    score, *traits = np.mean(covered, axis=0)
    assert 0.88 <= score <= 0.99
    assert min(traits) >= 0.9


def test_intervals_of_scores_and_ranks():
    found = ipd.play(ipd.classics()).intervals()
    assert found.loc[("Grudger", "rank"), ["low", "high", "chances"]].tolist() == [1, 3, 30]
    assert found.loc[("Random: 0.5", "rank"), ["low", "high"]].tolist() == [7, 7]
    fixed = ipd.play(field("Tit For Tat", "Defector")).intervals().loc[("Defector", "mean_score")]
    assert fixed[["low", "high"]].tolist() == pytest.approx([34 / 30] * 2)
    once = ipd.play(ipd.classics(), repetitions=1).intervals()
    assert once["low"].unstack()[["mean_score", "rank"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("players", "terms", "complaint"),
    [
        ([], {}, "from 2 to 500 players, not 0"),
        (field("Grudger", "Grudger"), {}, "More than one player is called 'Grudger'"),
        (["Grudger", copy], {}, "'Grudger' is not a player"),
        ([copy, lambda mine, theirs: True], {}, "returned True in round 1"),
        ([copy, lambda mine, theirs: theirs[-1]], {}, "raised IndexError.* theirs=''"),
        ([copy, grudge], {"rounds": 0}, "rounds must be from 1"),
        ([copy, grudge], {"repetitions": 2.5}, "repetitions must be a whole number"),
        ([copy, grudge], {"noise": 1.5}, "noise must be from 0 to 1"),
        ([copy, grudge], {"prob_end": float("nan")}, "prob_end must be a finite number"),
        ([copy, grudge], {"payoffs": {3, 0, 5, 1}}, "four numbers"),
        ([copy, grudge], {"payoffs": (3, 0, 5)}, r"four numbers \(R, S, T, P\)"),
        ([copy, grudge], {"budget": -1}, "budget must be at least 0"),
        ([copy, grudge], {"repetitions": 10**9}, "matches, and the limit is"),
        ([copy, grudge], {"repetitions": 10**3, "rounds": 10**5}, "moves, and the limit is"),
        (ipd.llm_players(["openai/x"]), {}, "give out"),
    ],
)
def test_bad_input_is_named(players, terms, complaint):
    with pytest.raises(ValueError, match=complaint):
        ipd.play(players, **terms)


def test_a_chance_outside_0_to_1_is_refused():
    with pytest.raises(ValueError, match="cd of 'Mine' must be from 0 to 1"):
        ipd.MemoryOne("Mine", 1, 1, 2, 1, 1)


def test_a_sweep_refuses_one_level_of_noise():
    with pytest.raises(ValueError, match="noises="):
        ipd.noise_sweep(ipd.classics(), noise=0.1)


@pytest.mark.parametrize("function", [ipd.play, ipd.estimate, ipd.noise_sweep])
def test_a_misspelt_setting_is_refused(function):
    with pytest.raises(ValueError, match=r"'repetition'.*'repetitions'"):
        function(ipd.classics(), repetition=1)


def test_help_names_every_setting():
    parameters = [line for line in inspect.getdoc(ipd.play).splitlines() if " : " in line]
    for name in KEYWORDS:
        assert any(name in line.partition(" : ")[0] for line in parameters)
