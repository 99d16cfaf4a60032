"""Weak and strict dominance, by pure strategies and by mixtures."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
import scipy  # loads each of its parts at first use

from osdg_kit.population.game import Game, position, strategy_index, utilities, without_rounding

# Both are fractions of a column's range. Payoffs closer than _TIE are equal, and a mixture must
# gain more than _GAIN, which is clear of the linear programs' own tolerance.
_TIE = 1e-9
_GAIN = 1e-6


def dominance(game: Game, *, lam: float = 0) -> pd.DataFrame:
    """Find the strategies that are dominated, by another or by a mixture of others.

    Parameters
    ----------
    game : Game
    lam : float
        The type λ, from 0 to 1, of an author who maximises (1 − λ)·A + λ·W.

    Returns
    -------
    DataFrame
        By strategy: `weakly`, which includes the `strictly` dominated, and `dominated_by`, a tuple
        of the pure strategies that dominate it. That is empty when only a mixture does.

    Examples
    --------
    >>> dominance(Game([[3, 0], [5, 1]]))["dominated_by"].tolist()
    [(1,), ()]
    """
    utility = _rescaled(utilities(game, lam))
    # [i, j]: the least that j gains over i, against any opponent.
    least_gain = np.array([(utility - row).min(axis=1) for row in utility])
    no_worse = least_gain >= -_TIE
    dominators = no_worse & ~no_worse.T
    weakly = np.asarray(dominators.any(axis=1))
    strictly = np.asarray((least_gain > _TIE).any(axis=1))

    # Now try mixtures. One loses nothing by leaving out dominated rows, and repeats of a row.
    first_equal = (no_worse & no_worse.T).argmax(axis=1)
    distinct = first_equal == np.arange(len(utility))
    rivals = np.flatnonzero(distinct & ~weakly)
    for i in rivals[~_sole_best_replies(utility[rivals])]:
        weakly[i] = _mixture_gain(utility[rivals] - utility[i], everywhere=False) > _GAIN
    rivals = np.flatnonzero(distinct & ~weakly)
    # A row that is a best reply to some column cannot be strictly dominated.
    sometimes_best = (utility >= utility.max(axis=0) - _TIE).any(axis=1)
    for i in np.flatnonzero(distinct & weakly & ~strictly & ~sometimes_best):
        strictly[i] = _mixture_gain(utility[rivals] - utility[i], everywhere=True) > _GAIN

    names = game.strategies
    return pd.DataFrame(
        {
            "weakly": weakly[first_equal],
            "strictly": strictly[first_equal],
            "dominated_by": [tuple(names[j] for j in np.flatnonzero(row)) for row in dominators],
        },
        index=strategy_index(game),
    )


def pairwise_dominance(
    game: Game, first: Hashable, second: Hashable, *, lam: float = 0
) -> pd.DataFrame:
    """Compare two strategies against every opponent, for an author of the type `lam`.

    Returns
    -------
    DataFrame
        By opponent: what `first` and `second` are worth to the author, and `gain`, the first
        less the second. The first dominates weakly if some gain is positive and none negative,
        and strictly if all are positive. A gain that is only rounding error is 0.

    Examples
    --------
    >>> pairwise_dominance(Game([[3, 0], [5, 1]]), 1, 0)["gain"].tolist()
    [2.0, 1.0]
    """
    values = utilities(game, lam)
    of_first = values[position(game, first)]
    of_second = values[position(game, second)]
    gain = without_rounding(of_first - of_second, values)
    columns = {"first": of_first, "second": of_second, "gain": gain}
    return pd.DataFrame(columns, index=strategy_index(game, "opponent"))


def dominator(gains: pd.Series) -> tuple[int | None, bool]:
    """From `pairwise_dominance`'s gains: which dominates, 0, 1 or None, and whether strictly."""
    first_gains = (gains > 0).any()
    second_gains = (gains < 0).any()
    strictly = bool((gains != 0).all())
    if first_gains and not second_gains:
        return 0, strictly
    if second_gains and not first_gains:
        return 1, strictly
    return None, False


def best_rival(game: Game, name: Hashable) -> Hashable:
    """The highest scorer of those that dominate a strategy, or of all if none does."""
    rivals = dominance(game).at[name, "dominated_by"] or game.strategies
    return next(other for other in game.leaderboard().index if other in rivals)


def _rescaled(utility: np.ndarray) -> np.ndarray:
    """Each column from 0 to 1, which leaves dominance as it is, with rounding errors removed."""
    rounding = 16 * np.finfo(float).eps * np.abs(utility).max()
    order = utility.argsort(axis=0)
    gaps = np.diff(np.take_along_axis(utility, order, axis=0), axis=0)
    gaps[gaps <= rounding] = 0
    levels = np.vstack([np.zeros(len(utility)), gaps.cumsum(axis=0)])
    rescaled = np.empty_like(utility)
    np.put_along_axis(rescaled, order, levels / np.where(levels[-1] > 0, levels[-1], 1), axis=0)
    return rescaled


def _sole_best_replies(utility: np.ndarray) -> np.ndarray:
    """Rows shown to be the only best reply to some belief, so that no mixture dominates them.

    This spares most rows their linear program. Each row's belief moves, by multiplicative
    weights, towards the opponents against which it beats its closest rivals.
    """
    shown = np.zeros(len(utility), dtype=bool)
    rows = np.arange(len(utility))  # those that are still in doubt
    log_beliefs = 4 * (utility - utility.mean(axis=0))
    for _ in range(10 + min(len(utility), 200)):
        beliefs = np.exp(log_beliefs - log_beliefs.max(axis=1, keepdims=True))
        earned = beliefs @ utility.T / beliefs.sum(axis=1, keepdims=True)
        # How far each rival leads the row under that row's belief. A row is no rival of itself.
        own = (np.arange(len(rows)), rows)
        lead = earned - earned[own][:, None]
        lead[own] = -2
        closest = lead.max(axis=1, keepdims=True)
        in_doubt = closest[:, 0] >= -_GAIN
        shown[rows[~in_doubt]] = True
        if not in_doubt.any():
            break
        rows = rows[in_doubt]
        log_beliefs = log_beliefs[in_doubt]
        threats = np.exp(100 * (lead - closest)[in_doubt])
        mean_threat = threats @ utility / threats.sum(axis=1, keepdims=True)
        log_beliefs += 2 * (utility[rows] - mean_threat)
    return shown


def _mixture_gain(gains: np.ndarray, *, everywhere: bool) -> float:
    """The most that a mixture of the rows can gain while it loses in no column.

    That is the gain in the worst column if `everywhere`, and else the sum over the columns.
    """
    # The variables are each row's weight, and a margin that the mixture gains in every column.
    rows, columns = gains.shape
    if everywhere:
        value_of_rows = np.zeros(rows)
        margin_bounds: tuple[int | None, int | None] = (None, None)
    else:
        value_of_rows = gains.sum(axis=1)
        margin_bounds = (0, 0)
    result = scipy.optimize.linprog(
        -np.append(value_of_rows, 1),
        A_ub=np.column_stack([-gains.T, np.ones(columns)]),
        b_ub=np.zeros(columns),
        A_eq=[[1] * rows + [0]],
        b_eq=[1],
        bounds=[(0, None)] * rows + [margin_bounds],
        options={"presolve": False, "primal_feasibility_tolerance": 1e-8},
    )
    if not result.success:
        raise ValueError(f"These payoffs are too nearly tied to settle dominance: {result.message}")
    return -result.fun
