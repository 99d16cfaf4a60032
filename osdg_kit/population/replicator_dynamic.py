"""The replicator dynamic: a strategy grows as fast as it outearns the mean."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit._core import checks
from osdg_kit.population.game import Game, regrets, strategy_index
from osdg_kit.population.shares import one_population

MAX_SPAN = 20_000  # horizon × the fastest rate, which the number of steps follows


def replicator(
    game: Game, start: Any = None, *, mutation: float = 0, horizon: float = 30
) -> pd.DataFrame:
    """Follow df/dt = f·(Af − fᵀAf) + mutation·(1/n − f) through time.

    Parameters
    ----------
    game : Game
    start : array_like or mapping, optional
        As in `trajectory`. Without mutation, a strategy that starts at 0 stays there.
    mutation : float
        The rate at which authors switch to a strategy drawn evenly from all n.
    horizon : float
        The time at which to stop.

    Returns
    -------
    DataFrame
        A row per `time` and a column per strategy. The rows are closest where the path bends.

    Examples
    --------
    >>> replicator(Game([[-1, 2], [0, 1]]), [0.9, 0.1]).iloc[-1].round(3).tolist()
    [0.5, 0.5]
    """
    payoffs = -regrets(game)
    mutation, horizon = checks.number("mutation", mutation, 0), checks.number("horizon", horizon, 0)
    if (span := horizon * (np.ptp(payoffs) + mutation)) > MAX_SPAN:
        raise ValueError(
            f"horizon × (the payoffs' range + mutation) is {span:.3g}, and the limit is "
            f"{MAX_SPAN:,}. Shorten the horizon, or rescale the payoffs."
        )
    f = one_population(game, np.ones(len(payoffs)) if start is None else start, "start")[:, 0]
    if not horizon:
        times, path = np.zeros(1), f[None]
    elif mutation:
        times, path = _with_mutation(horizon * payoffs, f, horizon * mutation)
    else:
        times, path = _without_mutation(horizon * payoffs, f)
    return pd.DataFrame(
        path / path.sum(axis=1, keepdims=True),
        index=pd.Index(horizon * times, name="time"),
        columns=strategy_index(game),
    )


def _without_mutation(payoffs: np.ndarray, f: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In logarithms, among those present, so that a share too small for a float can return."""
    present = np.flatnonzero(f)
    among = payoffs[np.ix_(present, present)]

    def growth(_: float, logs: np.ndarray) -> np.ndarray:
        shares = np.exp(logs - logs.max())
        shares /= shares.sum()
        earned = among @ shares
        return earned - shares @ earned

    times, logs = _integrate(growth, np.log(f[present]), 1e-9)
    path = np.zeros((len(times), len(f)))
    path[:, present] = np.exp(logs - logs.max(axis=1, keepdims=True))
    return times, path


def _with_mutation(
    payoffs: np.ndarray, f: np.ndarray, rate: float
) -> tuple[np.ndarray, np.ndarray]:
    def change(_: float, shares: np.ndarray) -> np.ndarray:
        shares = shares / shares.sum()
        earned = payoffs @ shares
        return shares * (earned - shares @ earned) + rate * (1 / len(f) - shares)

    # Mutation keeps every share above about this, so errors must be small beside it.
    floor = rate / len(f) / (1 + rate + np.ptp(payoffs))
    times, path = _integrate(change, f, max(1e-9 * floor, 1e-100))
    return times, np.maximum(path, 0)


def _integrate(
    change: Callable[..., np.ndarray], start: np.ndarray, error: float
) -> tuple[np.ndarray, np.ndarray]:
    """From time 0 to 1."""
    from scipy.integrate import solve_ivp  # slow to import

    solved = solve_ivp(change, (0, 1), start, rtol=1e-8, atol=error, max_step=0.02)
    return solved.t, solved.y.T
