"""Symmetric Nash equilibria, and whether an invader can upset them."""

from collections.abc import Hashable, Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import scipy  # loads each of its parts at first use

from osdg_kit._core import checks
from osdg_kit.population.game import (
    Game,
    matrix_of,
    one_population,
    regrets,
    strategy_index,
    without_rounding,
)

MAX_STRATEGIES = 16
MAX_ALLIES = 14
_TIE = 1e-9  # as a fraction of the largest regret


def nash(game: Game) -> pd.DataFrame:
    """Find the extreme symmetric Nash equilibria of a game of at most 16 strategies.

    Where there are ties, whole segments and faces can be equilibria. These are their corners.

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
    # These payoffs lie from 1 to 2, and have the same equilibria.
    payoffs = 2 - regret / (regret.max() or 1)
    found = []
    for support in _supports(payoffs):
        found += [x / x.sum() for x in _vertices(payoffs, support)]
    index = pd.RangeIndex(len(found), name="equilibrium")
    return pd.DataFrame(found, index=index, columns=strategy_index(game))


def _supports(payoffs: np.ndarray) -> list[list[int]]:
    """The sets of strategies against which none of their own is weakly dominated."""
    # A set of strategies is an integer, with a bit for each.
    bits = 1 << np.arange(len(payoffs))
    sets = np.arange(1, 2 ** len(payoffs))
    for bit, row in zip(bits, payoffs, strict=True):
        for gains in payoffs - row:
            # The opponents against which a rival does better than this row, and worse.
            better = bits[gains > 4 * _TIE].sum()
            worse = bits[gains < 0].sum()
            dominated = (sets & bit != 0) & (sets & better != 0) & (sets & worse == 0)
            sets = sets[~dominated]
    members = [np.flatnonzero(each & bits).tolist() for each in sets]
    return sorted(members, key=lambda support: (len(support), support))


def _vertices(payoffs: np.ndarray, support: list[int]) -> Iterator[np.ndarray]:
    """The extreme equilibria that use exactly these strategies.

    With positive payoffs B, an equilibrium scaled to earn 1 is an x ≥ 0 with Bx ≤ 1, and with
    equality in the rows of its support. The extreme ones are the vertices of that polytope.
    """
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
    # The shortest x at which they all earn 1. It is the pseudo-inverse times a vector of ones.
    x = u[:, :rank].sum(axis=0) / values[:rank] @ vt[:rank]
    if rank == len(support):
        return x[None]
    free = vt[rank:]  # the directions in which the support's own payoffs do not change
    slopes = columns @ free.T
    slack = 1 - columns @ x
    # A vertex is where as many outsiders earn exactly 1 as there are free directions.
    movable = np.flatnonzero(np.abs(slopes).max(axis=1) > _TIE)
    tight = np.array(list(combinations(movable, len(free))), dtype=int).reshape(-1, len(free))
    independent = np.linalg.svd(slopes[tight], compute_uv=False)[:, -1] > _TIE
    tight = tight[independent]
    return x + np.linalg.solve(slopes[tight], slack[tight, None])[..., 0] @ free


def invasion(game: Game, residents: Any, *, epsilon: float = 0) -> pd.DataFrame:
    """Find what a rare newcomer of each strategy gains over the residents.

    The residents are a Nash equilibrium if no gain is positive at `epsilon=0`. A small `epsilon`
    tests that equilibrium against a trembling hand.

    Parameters
    ----------
    game : Game
    residents : str, mapping or array_like
        One strategy, or a weight for each: by name (one left out gets 0) or in the game's order.
    epsilon : float
        The fraction of opponents who are drawn evenly from all the strategies instead.

    Returns
    -------
    DataFrame
        By strategy: its expected `payoff`, and its `gain` over the residents' mean payoff. A gain
        that is only rounding error is 0.

    Examples
    --------
    >>> game = Game([[1, 0], [0, 0]])
    >>> invasion(game, 1)["gain"].tolist()
    [0.0, 0.0]
    >>> invasion(game, 1, epsilon=0.1)["gain"].tolist()
    [0.05, 0.0]
    """
    payoffs = matrix_of(game)
    epsilon = checks.number("epsilon", epsilon, 0, 1)
    if isinstance(residents, Hashable) and not isinstance(residents, tuple):
        residents = {residents: 1}
    f = one_population(game, residents, "residents")[:, 0]
    earned = payoffs @ ((1 - epsilon) * f + epsilon / len(f))
    gain = without_rounding(earned - f @ earned, payoffs)
    return pd.DataFrame({"payoff": earned, "gain": gain}, index=strategy_index(game))


def invaders(gains: pd.Series) -> tuple[pd.Index, int]:
    """From `invasion`'s gains over one resident: who does better, and how many others tie."""
    return gains.index[gains > 0], int((gains == 0).sum()) - 1


def stability(game: Game) -> pd.DataFrame:
    """Test each pure strategy against every rare invader, mixed ones included.

    Returns
    -------
    DataFrame
        By strategy: `nash` if no invader does better against it than it does itself;
        `neutrally_stable` if, besides, none that does as well does better against its own kind;
        and `ess` if all of those do worse there. A strategy with a duplicate is never an ESS.

    Examples
    --------
    >>> stability(Game([[1, 0], [0, 0]])).values.tolist()
    [[True, True, True], [True, False, False]]
    """
    regret = regrets(game)
    regret = regret / (regret.max() or 1)
    nash = regret.diagonal() <= _TIE
    signs = np.full(len(regret), -1)
    # Duplicates have the same rivals and the same lead over them, so each kind is tested once.
    tested: dict[bytes, int] = {}
    for i, name in enumerate(game.strategies):
        if nash[i]:
            kind = regret[i].tobytes() + regret[:, i].tobytes()
            if kind not in tested:
                tested[kind] = _sign_of(regret, i, name)
            signs[i] = tested[kind]
    columns = {"nash": nash, "neutrally_stable": signs >= 0, "ess": signs > 0}
    return pd.DataFrame(columns, index=strategy_index(game))


def _sign_of(regret: np.ndarray, i: int, name: Hashable) -> int:
    """1 if the Nash strategy i is an ESS, 0 if only neutrally stable, and otherwise −1.

    It is threatened only by its rivals, the others that do as well against it. Against a mixture y
    of those, it earns yᵀMy more than y does, where M[j, k] = A[i, k] − A[j, k]. So it is neutrally
    stable if M is copositive, and evolutionarily stable if strictly so.
    """
    rivals = np.flatnonzero(regret[:, i] <= _TIE)
    rivals = rivals[rivals != i]
    own = regret[i, rivals]
    # These two tests settle most strategies, without a table of every pair of rivals.
    alone = regret.diagonal()[rivals] - own
    if (alone < -_TIE).any():
        return -1
    if (own <= _TIE).all():  # a best reply to every rival, so no mixture gains on it
        return _sign(alone.min(initial=1))
    lead = regret[np.ix_(rivals, rivals)] - own
    return _least_lead((lead + lead.T) / 2, name)


def _least_lead(lead: np.ndarray, resident: Hashable) -> int:
    """The sign of the least yᵀMy over all mixtures y."""
    alone = lead.diagonal()
    root = np.sqrt(np.maximum(alone, 0))
    if (lead + np.outer(root, root) < -_TIE).any():  # one rival invades, or two together
        return -1
    sign = _sign(alone.min(initial=1))
    # Rivals gain from mixing only through negative entries, so each linked group stands alone.
    helped = lead < -_TIE
    if not helped.any():
        return sign
    groups = scipy.sparse.csgraph.connected_components(helped, directed=False)[1]
    for group in np.flatnonzero(np.bincount(groups) > 1):
        members = np.flatnonzero(groups == group)
        block = lead[np.ix_(members, members)]
        distinct = np.unique(block.round(12), axis=0, return_index=True)[1]
        sign = min(sign, _least_in_group(block[np.ix_(distinct, distinct)], resident))
        if sign < 0:
            break
    return sign


def _least_in_group(lead: np.ndarray, resident: Hashable) -> int:
    """The worst mixture is the lowest eigenvector of the submatrix on its own support."""
    # No mixture does worse than the lowest eigenvalue, so the search can stop at its sign.
    floor = _sign(np.linalg.eigvalsh(lead)[0])
    least = _sign(_lowest_mixture(lead[None]))
    for count in range(1, len(lead)):
        if least == floor:
            break
        if len(lead) > MAX_ALLIES:
            raise ValueError(
                f"{len(lead):,} strategies tie with {resident!r} and help one another against it. "
                f"stability searches the mixtures of at most {MAX_ALLIES}: leave some out."
            )
        sets = np.array(list(combinations(range(len(lead)), count)))
        least = min(least, _sign(_lowest_mixture(lead[sets[:, :, None], sets[:, None]])))
    return least


def _lowest_mixture(blocks: np.ndarray) -> float:
    """The least yᵀMy over these matrices M, where y is each one's lowest eigenvector, unsigned."""
    y = np.abs(np.linalg.eigh(blocks)[1][..., 0])
    return np.einsum("bj,bjk,bk->b", y, blocks, y).min()


def _sign(value: float) -> int:
    if value > _TIE:
        return 1
    if value < -_TIE:
        return -1
    return 0
