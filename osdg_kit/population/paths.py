"""The path of one population, from a start that the user gives."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit._core import checks
from osdg_kit.population import dynamics
from osdg_kit.population.game import Game, position, strategy_index
from osdg_kit.population.response import Authors, Bloc, Setting

MAX_STEPS = 100_000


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
    """The frequencies from time 0 to `horizon`: a row per `time`, and a column per strategy.

    `start` holds a weight for each strategy, in the game's order or by name (a strategy left
    out gets 0), and is scaled to sum to 1. The default is uniform. With a bloc, it gives the
    shares of the others. A step of size s takes time s; the flow's rows are closest together
    where the path bends. The other arguments are those of `equilibria`.
    """
    setting = Setting.of(game, beta, authors, bloc)
    step = dynamics.checked_step(step)
    horizon = checks.number("horizon", horizon, 0, MAX_STEPS * (step or 0.01))
    f = populations(game, np.ones(setting.response.size) if start is None else start, "start")
    if f.shape[1] != 1:
        raise ValueError(f"start must be one population, not {f.shape[1]:,}.")
    motion = dynamics.Motion(setting.response, f, np.zeros(1, dtype=int), step, accuracy=1e-4)
    times, path = [0.0], [f]
    while times[-1] + (step or 0) < horizon + (1e-9 if step else -1e-9):
        if step is None:
            motion.stride = np.minimum(motion.stride, horizon - times[-1])
        if motion.advance()[0]:
            times.append(len(times) * step if step else float(motion.time[0]))
            path.append(motion.f.copy())
    others = np.maximum(np.hstack(path), 0)
    return pd.DataFrame(
        setting.whole(others / others.sum(axis=0)).T,
        index=pd.Index(np.round(times, 9), name="time"),
        columns=strategy_index(game),
    )


def weights(game: Game, given: Any, name: str) -> np.ndarray:
    """Rows of non-negative numbers, by name or in the game's order, as columns in that order."""
    n, places = len(game.strategies), None
    if isinstance(given, pd.DataFrame | pd.Series | Mapping):
        places = [position(game, label) for label in list(given.keys())]
        if len(set(places)) < len(places):
            raise ValueError(f"{name} names a strategy twice.")
        given = list(given.values()) if isinstance(given, Mapping) else given
    try:
        rows = np.atleast_2d(np.asarray(given, dtype=float))
    except (TypeError, ValueError):
        raise ValueError(f"{name} must hold a number for each strategy.") from None
    if rows.ndim != 2 or rows.shape[1] != (n if places is None else len(places)):
        raise ValueError(f"{name} needs {n} numbers in a row, one for each strategy.")
    # 1 − x − y may fall a little below 0.
    if not (np.isfinite(rows) & (rows > -1e-12)).all():
        raise ValueError(f"{name} must be finite, and not negative.")
    if not (rows.sum(axis=1) > 0).all():
        raise ValueError(f"{name} must not be 0 for every strategy.")
    columns = np.zeros((n, len(rows)))
    columns[slice(None) if places is None else places] = np.maximum(rows.T, 0)
    return columns


def populations(game: Game, given: Any, name: str) -> np.ndarray:
    """The same, with each column scaled to sum to 1."""
    columns = weights(game, given, name)
    return columns / columns.sum(axis=0)
