from itertools import permutations

import numpy as np
import pytest

from osdg_kit.population import Game, dominance, pairwise_dominance
from tests.population.reference import dominated


def test_the_paper(paper):
    found = dominance(paper)
    assert found["dominated_by"].to_dict() == {
        "Mirror": (),
        "Cooperation coalition": (),
        "Chivalry": (),
        "Conditional cooperator": ("Cooperation coalition",),
        "Anti-exploiter": ("Mirror", "Chivalry"),
        "Universalizability": ("Mirror", "Chivalry"),
        "Intelligence": ("Cooperation coalition", "Conditional cooperator"),
        "Generous": ("Mirror", "Chivalry", "Anti-exploiter", "Universalizability"),
        "Selfish": ("Cooperation coalition",),
    }
    assert not found["strictly"].any()
    assert found.index[~found["weakly"]].tolist() == paper.leaderboard().index[:3].tolist()


def test_all_selfish_is_a_nash_equilibrium_although_selfish_is_dominated(paper):
    assert paper.payoffs.at["Selfish", "Selfish"] == paper.payoffs["Selfish"].max()
    assert dominance(paper).at["Selfish", "weakly"]


def test_equal_rows_do_not_dominate_each_other_and_hide_nothing():
    found = dominance(Game([[1, 1, 1], [0, 1, 1], [0, 1, 1]]))
    assert found["weakly"].tolist() == [False, True, True]
    assert found["dominated_by"].tolist() == [(), (0,), (0,)]
    assert not dominance(Game(np.ones((3, 3))))["weakly"].any()
    assert not dominance(Game([[5]]))["weakly"].any()


@pytest.mark.parametrize(("row", "strictly"), [([1, 1, 0, 0], True), ([2, 2, 0, 0], False)])
def test_a_mixture_can_dominate_where_no_pure_strategy_does(row, strictly):
    found = dominance(Game([[4, 0, 1, 1], [0, 4, 1, 1], row, row]))
    assert found["weakly"].tolist() == [False, False, True, True]
    assert found["strictly"].tolist() == [False, False, strictly, strictly]
    assert found["dominated_by"].tolist() == [()] * 4


def test_caring_for_the_other_reverses_the_prisoners_dilemma():
    game = Game([[3, 0], [5, 1]])
    assert dominance(game)["strictly"].tolist() == [True, False]
    assert dominance(game, lam=1)["strictly"].tolist() == [False, True]


@pytest.mark.parametrize("seed", range(30))
def test_random_games_agree_with_best_replies_at_any_scale(seed):
    rng = np.random.default_rng(seed)
    n, lam = rng.integers(3, 9), rng.choice([0, 0, 0.5])
    # Few distinct columns make mixtures matter.
    payoffs = rng.integers(7, size=(n, 3))[:, rng.integers(3, size=n)]
    expected = [dominated(payoffs + lam * payoffs.T, i) for i in range(n)]
    for changed in (payoffs, payoffs * 0.1 + 1e6, payoffs * 1e-12, payoffs * np.pi * 1e9):
        found = dominance(Game(changed), lam=lam)
        assert list(zip(found["weakly"], found["strictly"], strict=True)) == expected


def test_bad_arguments_are_refused(paper):
    with pytest.raises(ValueError, match="lam must be from 0 to 1"):
        dominance(paper, lam=2)
    with pytest.raises(ValueError, match=r"population\.Game, not a DataFrame"):
        dominance(paper.payoffs)


def test_a_pair_of_rows_agrees_with_the_whole_table(paper):
    for lam in (0, 0.5):
        dominators = dominance(paper, lam=lam)["dominated_by"]
        for first, second in permutations(paper.strategies, 2):
            gain = pairwise_dominance(paper, first, second, lam=lam)["gain"]
            assert (gain.min() >= 0 and gain.max() > 0) == (first in dominators[second])
    with pytest.raises(ValueError, match="Did you mean 'Mirror'"):
        pairwise_dominance(paper, "Miror", "Selfish")
