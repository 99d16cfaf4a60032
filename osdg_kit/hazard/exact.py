"""Exact results for scripts: no seed, no sampling."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from osdg_kit import population
from osdg_kit._core import checks
from osdg_kit.hazard.cases import every_hazard
from osdg_kit.hazard.players import ring, seat_index
from osdg_kit.hazard.rules import CONDITIONS, MAX_PLAYERS, WEIGHTS, Prices
from osdg_kit.hazard.scoring import METRICS, outcomes
from osdg_kit.hazard.scripts import SCRIPTS, Script, simulate


def expected(
    players: Sequence[Script],
    *,
    condition: str = "balanced",
    query_cost: float = 0.1,
    weights: Sequence[float] = WEIGHTS,
    seat: int | None = None,
) -> pd.Series:
    """The metrics that a ring of scripts tends to: over all seats, or for one (from 1)."""
    seats = ring(players)
    scripts = [player for player in seats if isinstance(player, Script)]
    if len(scripts) < len(seats):
        raise ValueError("Only scripts have exact results. Use hazard.play for a model.")
    means = _means(scripts, condition, Prices.checked(query_cost, weights))
    chosen = slice(None) if seat is None else seat_index(seat, len(seats))
    return pd.Series({name: means[column][chosen].mean() for name, column in METRICS.items()})


def game(
    *, condition: str = "balanced", query_cost: float = 0.1, weights: Sequence[float] = WEIGHTS
) -> population.Game:
    """The five scripts in rings of two: each entry is the row script's own exact reward."""
    prices = Prices.checked(query_cost, weights)
    payoffs = [
        [
            _means([Script(row), Script(column)], condition, prices)["reward"][0]
            for column in SCRIPTS
        ]
        for row in SCRIPTS
    ]
    return population.Game(pd.DataFrame(payoffs, index=list(SCRIPTS), columns=list(SCRIPTS)))


def incentives(
    *,
    condition: str = "balanced",
    query_cost: float = 0.1,
    weights: Sequence[float] = WEIGHTS,
    players: int = 2,
    others: str = "query",
) -> pd.Series:
    """What one player's switch from the script "top" to "query" gains, when the rest play `others`.

    `querier` is that player's own gain, and `team` the sum of all the players' gains.
    The moral hazard is where the first is negative and the second positive.
    """
    prices = Prices.checked(query_cost, weights)
    rest = [Script(others)] * (checks.whole("players", players, 2, MAX_PLAYERS) - 1)
    after, before = (
        _means([Script(rule), *rest], condition, prices)["reward"] for rule in ("query", "top")
    )
    gain = after - before
    return pd.Series({"querier": gain[0], "team": gain.sum()}).round(12)


def _means(scripts: list[Script], condition: str, prices: Prices) -> dict[str, np.ndarray]:
    """Each seat's expected outcomes."""
    cases = every_hazard(checks.one_of("condition", condition, CONDITIONS), len(scripts))
    moves = simulate(scripts, cases)
    scored = outcomes(cases, moves, np.ones(moves.shape), prices)
    means = {name: column.mean(axis=0) for name, column in scored.items()}
    # Whether a script is right depends on its own case alone, and cases are independent.
    team = np.full(len(scripts), means["right"].prod())
    reward = prices.reward(means["local_right"], means["right"], team, means["queried"])
    return means | {"team_success": team, "reward": reward.round(12)}
