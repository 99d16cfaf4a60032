"""Where populations go from chosen starts under the logit dynamic: one path, or many at once."""

from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit._core import checks
from osdg_kit.population.game import Game, one_population, starting_population, strategy_index
from osdg_kit.population.logit import Equilibria, equilibria
from osdg_kit.population.settings import Authors, Bloc, Settings
from osdg_kit.population.solver import dynamics
from osdg_kit.population.solver.search import MAX_ENUMERATED

MAX_STEPS = 100_000
# In fractions of the population for each unit of time.
_RESTING_SPEED = 1e-3
# Points that cover a square evenly: equal steps across, and steps of the golden ratio up.
_LATTICE = np.outer(np.arange(610) + 0.5, [1 / 610, 0.6180339887]) % 1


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


def with_fine_basins(game: Game, *, beta: float, step: float | None) -> Equilibria:
    """`equilibria`, with ten times the starts where the game is small enough to afford them.

    With up to three strategies the starts are evenly spread, and the same for every order of the
    strategies, so that a symmetric game has exactly equal basins. The points then keep the order of
    a rougher count, so two whose basins are nearly equal may be the wrong way round.
    """
    n = len(game.strategies)
    if n > MAX_ENUMERATED:
        return equilibria(game, beta=beta, step=step, starts=2000)
    if n > 3:
        return equilibria(game, beta=beta, step=step, starts=20_000)
    found = equilibria(game, beta=beta, step=step, starts=200)
    # Cutting the line from 0 to 1 at n − 1 evenly spread places gives evenly spread populations.
    starts = np.diff(np.sort(_LATTICE[:, : n - 1]), prepend=0, append=1)
    ends = found.destinations(np.vstack([starts[:, order] for order in permutations(range(n))]))
    # A start that settles nowhere ends at −1, and so is counted first.
    unsettled, *basins = np.bincount(ends + 1, minlength=len(found.summary) + 1) / len(ends)
    summary = found.summary.assign(basin=basins)
    return replace(found, summary=summary, unsettled=unsettled, starts=len(ends))


def random_starts(game: Game, count: int) -> np.ndarray:
    """Populations drawn evenly from all that there are, a row each, and the same each time."""
    return np.random.default_rng(0).dirichlet(np.ones(len(game.strategies)), count)


def decisive(found: Equilibria, starts: np.ndarray) -> list[str]:
    """The strategy whose head start most favours the largest basin, and the one that least does."""
    in_largest = found.destinations(starts) == 0
    covariances = (in_largest - in_largest.mean()) @ starts
    order = np.argsort(-covariances.round(6), kind="stable")
    strategies = found.frequencies.columns
    return [strategies[order[0]], strategies[order[-1]]]
