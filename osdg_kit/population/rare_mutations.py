"""Where a finite population spends its time, if each mutant is gone or has won before the next."""

import numpy as np
import pandas as pd

from osdg_kit.population.fixations import log_fixation
from osdg_kit.population.game import Game, strategy_index


def stationary(game: Game, *, size: int = 100, selection: float = 1) -> pd.Series:
    """Find the share of time for which each strategy holds the population, if mutations are rare.

    Mutants are drawn evenly from the strategies, so a duplicate counts as one more.

    Parameters
    ----------
    game : Game
    size, selection
        As in `fixation`.

    Returns
    -------
    Series
        By strategy, summing to 1.

    Examples
    --------
    >>> stationary(Game([[4, 0], [3, 2]]), size=10, selection=0.1).round(3).tolist()
    [0.332, 0.668]
    """
    logs = _log_weights(log_fixation(game, size, selection))
    shares = np.exp(logs - logs.max())
    return pd.Series(shares / shares.sum(), index=strategy_index(game), name="share")


def _log_weights(rates: np.ndarray) -> np.ndarray:
    """The Grassmann–Taksar–Heyman elimination, on the logarithms of a chain's rates.

    It never subtracts, so it stays exact where rates underflow and an eigenvector would be noise.
    """
    for k in range(len(rates) - 1, 0, -1):
        # Take state k out, and send what entered it on to where it would have gone.
        rates[:k, k] -= np.logaddexp.reduce(rates[k, :k])
        np.logaddexp(rates[:k, :k], rates[:k, k, None] + rates[k, :k], out=rates[:k, :k])
    logs = np.zeros(len(rates))
    for k in range(1, len(rates)):
        logs[k] = np.logaddexp.reduce(logs[:k] + rates[:k, k])
    return logs
