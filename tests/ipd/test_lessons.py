"""What notebook 10 invites the reader to find."""

import pytest

from osdg_kit import ipd, population

CLASSICS = ipd.classics()


def prober(mine, theirs):
    if len(mine) < 3:
        return "DCC"[len(mine)]
    return "D" if theirs[1:3] == "CC" else theirs[-1]


def scores(players=CLASSICS, repetitions=500, **terms):
    return ipd.play(players, repetitions=repetitions, **terms).leaderboard()["mean_score"]


def test_grudger_wins_among_the_classics_on_most_seeds_not_all():
    winners = [scores(repetitions=5, seed=seed).index[0] for seed in range(40)]
    assert 20 < winners.count("Grudger") < 40


def test_a_prober_puts_tit_for_tat_first_and_frees_it_from_dominance():
    result = ipd.play([*CLASSICS, prober], repetitions=100)
    assert result.leaderboard().index[0] == "Tit For Tat"
    assert not population.dominance(result.game()).at["Tit For Tat", "weakly"]


def test_noise_hands_the_round_robin_to_defector():
    assert [scores(noise=noise).index[0] for noise in (0, 0.005, 0.02)] == [
        "Grudger",
        "Grudger",
        "Defector",
    ]
    low, high = scores(noise=0.01), scores(noise=0.05)
    assert low["Tit For Tat"] > low["Win-Stay Lose-Shift"]
    assert high["Tit For Tat"] < high["Win-Stay Lose-Shift"]
    assert high["Random: 0.5"] > high["GTFT: 0.33"]


@pytest.mark.parametrize(
    ("noise", "beta", "commonest", "welfare"),
    [(0.01, 20, "Win-Stay Lose-Shift", 2.8), (0.01, 2, "Grudger", 2.5), (0.05, 20, "Grudger", 2.2)],
)
def test_forgiveness_pays_in_a_sharp_population_with_a_little_noise(
    noise, beta, commonest, welfare
):
    game = ipd.play(CLASSICS, repetitions=1000, noise=noise).game()
    found = population.equilibria(game, beta=beta, starts=50)
    assert found.frequencies.iloc[0].idxmax() == commonest
    assert found.summary["welfare"].iloc[0] == pytest.approx(welfare, abs=0.05)
