"""Seeded random games, against solvers that share no code with the package."""

import numpy as np
import pytest

from osdg_kit.population import Game, equilibria, long_run, trajectory
from tests.population.reference import Plain, missing, random_case

BRIEF = {"starts": 10, "horizon": 10}


@pytest.mark.parametrize("seed", range(30))
def test_the_points_are_fixed_and_a_slow_root_finder_finds_no_other(seed):
    game, settings = random_case(seed)
    eq, plain = equilibria(game, **settings, **BRIEF), Plain(game, **settings)
    points = eq.frequencies.to_numpy()
    assert max(np.abs(plain(f) - f).max() for f in points) < 1e-9
    assert missing(plain.roots(40), points) == 0
    values = np.array([np.linalg.eigvals(plain.derivative(f)) for f in points])
    assert np.sign((1 - values).prod(axis=1).real).sum() == eq.index_sum == 1
    assert eq.summary["stable"].tolist() == (values.real.max(axis=1) < 1).tolist()
    assert eq.summary["basin"].sum() + eq.unsettled == pytest.approx(1)


@pytest.mark.parametrize("seed", range(30, 48))
def test_order_and_a_constant_change_nothing(seed):
    game, settings = random_case(seed)
    order = np.random.default_rng(seed).permutation(game.strategies)
    eq = equilibria(game, **settings, **BRIEF)
    shuffled = equilibria(Game(game.payoffs.loc[order, order]), **settings, **BRIEF, seed=1)
    assert len(shuffled.summary) == len(eq.summary)
    assert missing(shuffled.frequencies[game.strategies], eq.frequencies) == 0

    raised = equilibria(Game(game.payoffs + 1e6), **settings, **BRIEF)
    assert raised.frequencies.to_numpy() == pytest.approx(eq.frequencies.to_numpy(), abs=1e-6)
    assert raised.summary["basin"].tolist() == eq.summary["basin"].tolist()
    assert raised.summary["residual"].max() < 1e-9


@pytest.mark.parametrize("seed", range(6))
def test_duplicate_strategies_are_equally_common(seed):
    game, settings = random_case(seed, most=6)
    rows = [*game.strategies, 0]
    twins = Game(game.payoffs.to_numpy()[np.ix_(rows, rows)])
    f = equilibria(twins, beta=settings["beta"], **BRIEF).frequencies.to_numpy()
    assert f[:, 0] == pytest.approx(f[:, -1], abs=1e-9)


@pytest.mark.parametrize("seed", [1, 3, 5, 7, 9, 11])
def test_the_flow_agrees_with_a_careful_integrator(seed):
    game, settings = random_case(seed)
    settings.pop("bloc", None)
    plain, eq = Plain(game, **settings), equilibria(game, **settings, starts=10)
    starts = np.random.default_rng(seed).dirichlet(np.ones(len(game.strategies)), 4)
    for start, end in zip(starts, eq.destinations(starts), strict=True):
        assert plain.flow(start, 100) == pytest.approx(eq.frequencies.loc[end].to_numpy(), abs=1e-4)
    path = trajectory(game, starts[0], **settings, horizon=2)
    assert path.iloc[-1].to_numpy() == pytest.approx(plain.flow(starts[0], 2), abs=2e-3)


def test_long_run_is_the_average_of_equilibria(paper):
    expected = equilibria(paper, starts=200, seed=4).average.to_numpy()
    assert long_run(paper, starts=200, seed=4).to_numpy() == pytest.approx(expected)
