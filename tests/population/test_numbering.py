import numpy as np
import pytest

from osdg_kit.population import Game, equilibria, textbook
from osdg_kit.population.numbering import point_numbers


def stable_numbers(game, strategy, *, corners=(), **settings):
    """The numbers of the stable points, from the one with least of `strategy` to that with most."""
    found = equilibria(game, effort=0, starts=16, **settings)
    shares = found.frequencies.loc[found.summary["stable"], strategy]
    return point_numbers(found, corners=corners)[shares.sort_values().index].tolist()


@pytest.mark.parametrize("beta", [0, 1, 3, 14.5, 14.6, 17, 20, 45, 60, 500])
def test_enforcement_is_always_first_and_protection_second(paper, beta):
    assert stable_numbers(paper, "Generous", beta=beta) == ([0] if beta < 14.6 else [0, 1])


def test_they_keep_their_numbers_among_other_authors(paper):
    assert stable_numbers(paper, "Generous", authors={0: 0.9, 1: 0.1}) == [0, 1]
    for beta in (6, 20, 60):
        assert stable_numbers(paper, "Chivalry", beta=beta, authors={1: 1})[-1] == 1
        assert stable_numbers(paper, "Cooperation coalition", beta=beta, authors={1: 1})[-1] == 0


def test_a_point_keeps_its_number_when_a_better_one_is_born():
    game = textbook()["Stag hunt"]
    found = [stable_numbers(game, "Stag", beta=beta, corners=(0, 1)) for beta in (0, 3, 4, 60)]
    assert found == [[1], [1], [1, 0], [1, 0]]


def test_numbers_are_distinct_and_do_not_depend_on_what_was_asked_before():
    payoffs, betas = np.random.default_rng(3).random((6, 6)) + np.eye(6), [2, 9, 30, 55]
    one, other = Game(payoffs), Game(payoffs)
    rising = [stable_numbers(one, 0, beta=beta) for beta in betas]
    assert [stable_numbers(other, 0, beta=beta) for beta in betas[::-1]] == rising[::-1]
    assert len(set(rising[-1])) == len(rising[-1]) > 2


def test_huge_payoffs_are_numbered_at_a_beta_that_suits_them():
    assert stable_numbers(Game([[4e9, 0], [3e9, 2e9]]), 0, beta=1e-8) == [1, 0]
