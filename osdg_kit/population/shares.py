"""Populations as a user gives them: by name, or in the game's order."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit.population.game import Game, position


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


def one_population(game: Game, given: Any, name: str) -> np.ndarray:
    """The same, as a single column."""
    f = populations(game, given, name)
    if f.shape[1] != 1:
        raise ValueError(f"{name} must be one population, not {f.shape[1]:,}.")
    return f
