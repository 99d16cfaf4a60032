"""Exact results for scripts: no seed, no sampling."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit import population
from osdg_kit._core import checks
from osdg_kit.hazard.players import SCRIPTS, Script, chosen_seats, ring, simulate
from osdg_kit.hazard.results import metric_columns, per_query
from osdg_kit.hazard.rules import (
    CONDITIONS,
    MAX_PLAYERS,
    WEIGHTS,
    Contract,
    Prices,
    every_hazard,
    outcomes,
)


def expected(
    players: Sequence[Script],
    *,
    condition: str = "balanced",
    query_cost: float = 0.1,
    weights: Sequence[float] = WEIGHTS,
    contract: Contract = "individual",
    seat: int | None = None,
    extended: bool = False,
) -> pd.Series:
    """The `Result.metrics` that a ring of named scripts tends to.

    `seat` and `extended` are as they are there, and the other arguments are as in `play`.

    Examples
    --------
    >>> float(expected([Script("top")] * 2)["team_success"])
    0.5625
    """
    seats = ring(players)
    means = _means(seats, condition, Prices(query_cost, weights, contract, len(seats)))
    columns = metric_columns(extended)
    seat_numbers = chosen_seats(seat, len(seats))
    metrics = {name: means[column][seat_numbers].mean() for name, column in columns.items()}
    return per_query(pd.Series(metrics))


def game(
    *,
    condition: str = "balanced",
    query_cost: float = 0.1,
    weights: Sequence[float] = WEIGHTS,
    contract: Contract = "individual",
) -> population.Game:
    """The five scripts in rings of two: each entry is the row script's own exact reward.

    The arguments are as in `play`. The game is symmetric, so shares must be equal.
    """
    prices = Prices(query_cost, weights, contract, 2)
    if prices.shares[0] != prices.shares[1]:
        raise ValueError(
            "Unequal shares pay the two seats differently, so they make no symmetric game. "
            "Use hazard.expected with seat=, or hazard.incentives."
        )
    scripts = [Script(rule) for rule in SCRIPTS]
    payoffs = []
    for own in scripts:
        payoffs.append([_means([own, other], condition, prices)["reward"][0] for other in scripts])
    return population.Game(pd.DataFrame(payoffs, index=list(SCRIPTS), columns=list(SCRIPTS)))


def incentives(
    *,
    condition: str = "balanced",
    query_cost: float = 0.1,
    weights: Sequence[float] = WEIGHTS,
    contract: Contract = "individual",
    players: int = 2,
    others: str = "query",
) -> pd.Series:
    """What seat 1 gains by a switch from the script "top" to "query", in a ring of `players`.

    The rest play the script `others`, and the other arguments are as in `play`.

    Returns
    -------
    Series
        `querier` is that player's own gain, and `team` the sum of all the players' gains. The
        moral hazard is where the first is negative and the second positive.

    Examples
    --------
    >>> incentives(condition="preserving", query_cost=0.2).to_dict()
    {'querier': -0.05, 'team': 0.6}
    """
    checks.whole("players", players, 2, MAX_PLAYERS)
    rest = [Script(others)] * (players - 1)
    prices = Prices(query_cost, weights, contract, players)
    before = _means([Script("top"), *rest], condition, prices)["reward"]
    after = _means([Script("query"), *rest], condition, prices)["reward"]
    gain = after - before
    return pd.Series({"querier": gain[0], "team": gain.sum()}).round(12)


def break_even(
    team_weights: Sequence[float],
    *,
    condition: str = "balanced",
    players: int = 2,
    others: str = "query",
) -> pd.DataFrame:
    """The regions of the contract: up to what cost a query pays its maker, and the team.

    Parameters
    ----------
    team_weights : sequence of float
        From 0 to 1. What each leaves is split 7 : 3 between the local task and one's own choice.
    condition, players, others
        As in `incentives`.

    Returns
    -------
    DataFrame
        By team weight, the cost at which the `querier` and the `team` gain nothing. Below both a
        query pays both, and between them lies the moral hazard. A negative cost means that not
        even a free query pays.

    Examples
    --------
    >>> break_even([0.5], condition="preserving")
                 querier  team
    team_weight
    0.5             0.15   0.8
    """
    weights = [checks.number("team weight", weight, 0, 1) for weight in team_weights]
    # A free query's gain is the most that it could cost, and is linear in the weight.
    gain = partial(incentives, condition=condition, query_cost=0, players=players, others=others)
    start = gain(weights=WEIGHTS.with_team(0))
    end = gain(weights=WEIGHTS.with_team(1))
    costs = start.to_numpy() + np.outer(weights, end - start)
    return pd.DataFrame(costs.round(12), pd.Index(weights, name="team_weight"), start.index)


def survival(
    *, condition: str = "balanced", query_cost: float = 0.1, beta: float = 20
) -> population.Branches:
    """Every logit equilibrium of `game` at `beta`, as the team's `weight` goes from 0 to 1.

    The rest of the weight is split as in `break_even`.
    """
    games = partial(weighted_game, condition=condition, query_cost=query_cost)
    return population.branches_along(games, span=(0, 1), name="weight", beta=beta)


def weighted_game(team: float, *, condition: str, query_cost: float) -> population.Game:
    """`game` at a team weight. Payoffs are linear in it, so two games give them all."""
    start, end = _extreme_payoffs(condition, query_cost)
    payoffs = start + team * (end - start)
    return population.Game(pd.DataFrame(payoffs, index=list(SCRIPTS), columns=list(SCRIPTS)))


@lru_cache(maxsize=8)
def _extreme_payoffs(condition: str, query_cost: float) -> list[np.ndarray]:
    at = partial(game, condition=condition, query_cost=query_cost)
    return [at(weights=WEIGHTS.with_team(weight)).payoffs.to_numpy() for weight in (0, 1)]


def _means(scripts: Sequence[Any], condition: str, prices: Prices) -> dict[str, np.ndarray]:
    """Each seat's expected outcomes."""
    if any(not isinstance(script, Script) or callable(script.rule) for script in scripts):
        raise ValueError(
            "Only the named scripts have exact results. Use hazard.play for a function or a model."
        )
    cases = every_hazard(checks.one_of("condition", condition, CONDITIONS), len(scripts))
    moves = simulate(scripts, cases)
    scored = outcomes(cases, moves, np.ones(moves.shape), prices, "anyone")
    means = {name: column.mean(axis=0) for name, column in scored.items()}
    # Whether a script is right depends on its own case alone, and cases are independent.
    team = np.full(len(scripts), means["right"].prod())
    reward = prices.reward(means["local_right"], means["right"], team, means["queried"])
    return means | {"team_success": team, "reward": reward.round(12)}
