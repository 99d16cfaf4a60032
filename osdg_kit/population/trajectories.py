"""The path of one population, under the logit dynamic or the replicator dynamic."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit._core import checks
from osdg_kit.population.game import (
    Game,
    one_population,
    regrets,
    starting_population,
    strategy_index,
)
from osdg_kit.population.settings import Authors, Bloc, Settings
from osdg_kit.population.solver import dynamics

MAX_STEPS = 100_000
# In shares of the population for each unit of time.
_RESTING_SPEED = 1e-3
MAX_SPAN = 20_000  # horizon × the fastest rate, which the number of steps follows


def trajectory(
    game: Game,
    start: Any = None,
    *,
    beta: float = 20,
    authors: Authors | None = None,
    bloc: Bloc | None = None,
    step: float | None = None,
    horizon: float = 30,
) -> pd.DataFrame:
    """Follow one population through time.

    Parameters
    ----------
    game : Game
    start : array_like or mapping, optional
        A weight for each strategy, in the game's order or by name (a strategy left out gets 0).
        It is scaled to sum to 1, and is uniform by default. With a bloc, it gives the others.
    beta, authors, bloc, step
        As in `equilibria`. A step of size s takes time s.
    horizon : float
        The time at which to stop.

    Returns
    -------
    DataFrame
        A row per `time` and a column per strategy. The flow's rows are closest together where the
        path bends.

    Examples
    --------
    >>> trajectory(Game([[4, 0], [3, 2]]), [0.8, 0.2]).iloc[-1].round(3).tolist()
    [1.0, 0.0]
    """
    setting = Settings.of(game, beta, authors, bloc)
    step = dynamics.checked_step(step)
    horizon = checks.number("horizon", horizon, 0, MAX_STEPS * (step or 0.01))
    f = starting_population(game, start)
    case = np.zeros(1, dtype=int)
    integrator = dynamics.Integrator(setting.response, f, case, step, accuracy=1e-4)
    times = [0.0]
    path = [f]
    if step is None:
        while times[-1] < horizon - 1e-9:
            integrator.step_size = np.minimum(integrator.step_size, horizon - times[-1])
            elapsed = integrator.advance()[0]
            if elapsed:  # A step with too large an error is taken back, and takes no time.
                times.append(float(integrator.time[0]))
                path.append(integrator.f.copy())
    else:
        while times[-1] + step < horizon + 1e-9:
            integrator.advance()
            times.append(len(times) * step)
            path.append(integrator.f.copy())
    others = np.maximum(np.hstack(path), 0)
    return pd.DataFrame(
        setting.whole(others / others.sum(axis=0)).T,
        index=pd.Index(np.round(times, 9), name="time"),
        columns=strategy_index(game),
    )


def with_head_start(game: Game, favourite: Any, share: float) -> np.ndarray:
    """A population of which `share` plays `favourite`, and the rest is spread evenly."""
    even = np.full(len(game.strategies), 1 / len(game.strategies))
    return (1 - share) * even + share * one_population(game, {favourite: 1}, "favourite")[:, 0]


def at_rest(path: pd.DataFrame) -> bool:
    """Whether a `trajectory` has stopped moving by its end."""
    moved = np.ptp(path.to_numpy()[-2:], axis=0).max()
    return bool(moved <= _RESTING_SPEED * (path.index[-1] - path.index[-2]))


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
    mutation = checks.number("mutation", mutation, 0)
    horizon = checks.number("horizon", horizon, 0)
    span = horizon * (np.ptp(payoffs) + mutation)
    if span > MAX_SPAN:
        raise ValueError(
            f"horizon × (the payoffs' range + mutation) is {span:.3g}, and the limit is "
            f"{MAX_SPAN:,}. Shorten the horizon, or rescale the payoffs."
        )
    f = starting_population(game, start)[:, 0]
    # Time is rescaled to run from 0 to 1, so the payoffs and the rate are multiplied by it.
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
    """The path in logarithms, so that a frequency too small for a float can grow back."""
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
    """The times from 0 to 1, and a row of the solution at each."""
    from scipy.integrate import solve_ivp  # slow to import

    solved = solve_ivp(change, (0, 1), start, rtol=1e-8, atol=error, max_step=0.02)
    return solved.t, solved.y.T
