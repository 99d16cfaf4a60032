"""The extreme symmetric Nash equilibria, by enumerating supports.

With positive payoffs B, an equilibrium scaled to earn 1 is an x ≥ 0 with Bx ≤ 1, and with equality
in the rows of its support. The extreme ones are the vertices of that polytope.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from osdg_kit.population.game import Game, regrets, strategy_index

MAX_STRATEGIES = 16
_TIE = 1e-9  # as a share of the largest regret


def nash(game: Game) -> pd.DataFrame:
    """Find the extreme symmetric Nash equilibria, in a game with ties or without.

    Where there are ties, whole segments and faces can be equilibria. These are their corners.

    Parameters
    ----------
    game : Game
        Of at most 16 strategies.

    Returns
    -------
    DataFrame
        A row per `equilibrium`, those of fewest strategies first, and a column per strategy.

    Examples
    --------
    >>> nash(Game([[4, 0], [3, 2]])).round(3).values.tolist()
    [[1.0, 0.0], [0.0, 1.0], [0.667, 0.333]]
    """
    regret = regrets(game)
    if len(regret) > MAX_STRATEGIES:
        raise ValueError(
            f"nash takes at most {MAX_STRATEGIES} strategies, not {len(regret):,}: its work "
            "doubles with each one. `stability` finds the pure equilibria of a larger game."
        )
    payoffs = 2 - regret / (regret.max() or 1)
    found = [x / x.sum() for support in _supports(payoffs) for x in _vertices(payoffs, support)]
    index = pd.RangeIndex(len(found), name="equilibrium")
    return pd.DataFrame(found, index=index, columns=strategy_index(game))


def _supports(payoffs: np.ndarray) -> list[list[int]]:
    """The sets of strategies against which none of their own is weakly dominated."""
    bits = 1 << np.arange(len(payoffs))
    sets = np.arange(1, 2 * bits[-1])
    for bit, row in zip(bits, payoffs, strict=True):
        for gains in payoffs - row:
            better, worse = bits[gains > 4 * _TIE].sum(), bits[gains < 0].sum()
            sets = sets[(sets & bit == 0) | (sets & better == 0) | (sets & worse != 0)]
    members = [np.flatnonzero(each & bits).tolist() for each in sets]
    return sorted(members, key=lambda support: (len(support), support))


def _vertices(payoffs: np.ndarray, support: list[int]) -> Iterator[np.ndarray]:
    """The extreme equilibria that use exactly these strategies."""
    columns = payoffs[:, support]
    shares = _candidates(columns, support)
    slack = 1 - shares @ columns.T
    best_replies = (slack.min(axis=1) > -_TIE) & (slack[:, support].max(axis=1) < _TIE)
    shares = shares[best_replies & (shares.min(axis=1) > _TIE)]
    while len(shares):
        x = np.zeros(len(payoffs))
        x[support] = shares[0]
        yield x
        shares = shares[np.abs(shares - shares[0]).max(axis=1) > 10 * _TIE]


def _candidates(columns: np.ndarray, support: list[int]) -> np.ndarray:
    """Shares at which the support earns 1, and enough outsiders do too to pin them down."""
    u, values, vt = np.linalg.svd(columns[support])
    rank = int((values > _TIE).sum())
    x = u[:, :rank].sum(axis=0) / values[:rank] @ vt[:rank]
    if rank == len(support):
        return x[None]
    free = vt[rank:]  # the directions in which the support's own payoffs do not change
    slopes, slack = columns @ free.T, 1 - columns @ x
    movable = np.flatnonzero(np.abs(slopes).max(axis=1) > _TIE)
    tight = np.array(list(combinations(movable, len(free))), dtype=int).reshape(-1, len(free))
    tight = tight[np.linalg.svd(slopes[tight], compute_uv=False)[:, -1] > _TIE]
    return x + np.linalg.solve(slopes[tight], slack[tight, None])[..., 0] @ free
