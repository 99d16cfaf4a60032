"""Against Gambit, which follows the one branch of logit equilibria that starts at β = 0.

Gambit solves the two-player game (A, Aᵀ), so its players may part ways; this package looks only at
symmetric points. Agreement is the largest difference in any frequency between Gambit's point and
the nearest one here, over the values of β at which Gambit's is symmetric. "Beyond" counts, over the
same values, the symmetric points that Gambit does not give, and its points that are not symmetric.

    make bench-gambit
"""

import numpy as np
import pygambit

from benchmarks.report import report, seconds
from osdg_kit import dictator, population
from tests.population.reference import random_case

BETAS = [1.0, 2.0, 5.0, 10.0, 20.0, 40.0]


def principal(game):
    """Each player's frequencies at each of BETAS."""
    payoffs = game.payoffs.to_numpy()
    table = pygambit.Game.from_arrays(payoffs, payoffs.T)
    for point in pygambit.qre.logit_solve_lambda(table, BETAS):
        row, column = ([point.profile[s] for s in player.strategies] for player in table.players)
        yield np.array(row), np.array(column)


def compare(what, games):
    gap, extra, asymmetric = 0.0, 0, 0
    for game in games:
        for beta, (row, column) in zip(BETAS, principal(game), strict=True):
            ours = population.equilibria(game, beta=beta, starts=100).frequencies.to_numpy()
            symmetric = np.abs(row - column).max() < 1e-6
            if symmetric:
                gap = max(gap, np.abs(ours - row).max(axis=1).min())
            extra, asymmetric = extra + len(ours) - symmetric, asymmetric + (not symmetric)
    here = seconds(lambda: [population.branches(game, beta_max=BETAS[-1]) for game in games])
    there = seconds(lambda: [list(principal(game)) for game in games])
    return (
        what,
        f"agree to {gap:.0e}; {extra} points beyond; `branches` takes {here:.2f} s",
        f"{asymmetric} asymmetric points beyond; {there:.2f} s",
        "agree to 1e-6",
        gap < 1e-6,
    )


def paper_diagram():
    """Each from the same loaded game, in turns: the least of fifteen runs."""
    game = dictator.load().game()
    both = lambda: population.branches(game, beta_max=BETAS[-1]), lambda: list(principal(game))
    here, there = np.min([[seconds(work) for work in both] for _ in range(15)], axis=0)
    return (
        "the paper's game: `branches`",
        f"{here:.3f} s ({here / there:.2f}× Gambit's)",
        f"{there:.3f} s",
        "2× Gambit's",
        here <= 2 * there,
    )


if __name__ == "__main__":
    report(
        f"Against pygambit {pygambit.__version__}",
        [
            compare("the paper's game", [dictator.load().game()]),
            compare("the seven textbook games", list(population.textbook().values())),
            compare("thirty random games", [random_case(seed)[0] for seed in range(30)]),
            paper_diagram(),
        ],
    )
