"""A symmetric game of two players, as a table of payoffs, and the populations that play it."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit._core import checks, display
from osdg_kit._core.text import listing, name_key, plural

MAX_STRATEGIES = 1000
MAX_PAYOFF = 1e100


class Game(display.Displayed):
    """A symmetric game of two players. It never changes: the tables that it hands out are copies.

    Parameters
    ----------
    payoffs : DataFrame or array_like
        A square table, in which row i and column j hold what i earns against j. The strategies of
        an array are numbered from 0.

    Examples
    --------
    >>> Game([[3, 0], [5, 1]]).leaderboard()["score"].to_dict()
    {1: 6.0, 0: 3.0}
    """

    def __init__(self, payoffs: Any, *second_table: Any) -> None:
        if second_table:
            raise ValueError(
                "A Game is symmetric, so it takes one table: the row player's payoffs. "
                "For two players who differ, use nashpy.Game(A, B), as lecture 21 does."
            )
        frame = _labelled(payoffs)
        self._rows, self._columns = frame.index, frame.columns
        self._matrix = _numbers(frame)

    @property
    def strategies(self) -> list[Any]:
        """The strategies' names, in the table's order."""
        return self._rows.tolist()

    @property
    def payoffs(self) -> pd.DataFrame:
        """The table A, of what the row earns against the column."""
        return self._table(self._matrix)

    @property
    def joint_payoffs(self) -> pd.DataFrame:
        """The table W = A + Aᵀ, of what the two earn together."""
        return self._table(self._matrix + self._matrix.T)

    def leaderboard(self) -> pd.DataFrame:
        """Rank the strategies by what they earn in one meeting with each, best first.

        The columns are `score`, which is the row sum, and `rank`. Scores within 1e-9 share a rank,
        and keep the table's order.
        """
        score = self._matrix.sum(axis=1)
        rounding = 4 * np.finfo(float).eps * np.abs(self._matrix).sum(axis=1).max()
        rank = ranks(score, tie=max(1e-9, rounding))
        board = pd.DataFrame({"score": score, "rank": rank}, index=strategy_index(self))
        return board.iloc[np.argsort(rank, kind="stable")]

    def _table(self, values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values.copy(), index=self._rows.copy(), columns=self._columns.copy())

    def _display(self) -> tuple[list[str], pd.DataFrame]:
        size = plural(len(self._rows), "strategy", "strategies")
        return [f"A symmetric game of {size}."], self.payoffs


def matrix_of(game: Game) -> np.ndarray:
    """The payoffs as an array, which the caller must not change."""
    if not isinstance(game, Game):
        raise ValueError(
            f"game must be a population.Game, not a {type(game).__name__}. "
            "Wrap a table of payoffs in population.Game(...), or call a tournament's .game()."
        )
    return game._matrix


def utilities(game: Game, lam: float) -> np.ndarray:
    """(1 − λ)·A + λ·W, which is A + λ·Aᵀ: what an author of type λ maximises."""
    payoffs = matrix_of(game)
    return payoffs + checks.number("lam", lam, 0, 1) * payoffs.T


def without_rounding(gains: np.ndarray, payoffs: np.ndarray) -> np.ndarray:
    """`gains`, with 0 for those that are too small against the payoffs' range to be real."""
    return np.where(np.abs(gains) > 1e-9 * np.ptp(payoffs), gains, 0.0)


def regrets(game: Game) -> np.ndarray:
    """How far each row falls short of the best reply to each column, with 0 for rounding error."""
    payoffs = matrix_of(game)
    short = payoffs.max(axis=0) - payoffs
    return np.where(short > 16 * np.finfo(float).eps * np.abs(payoffs).max(axis=0), short, 0.0)


def strategy_index(game: Game, name: str | None = "strategy") -> pd.Index:
    """The strategies, to label a table."""
    return game._rows.rename(name)


def position(game: Game, strategy: Hashable) -> int:
    """The row of `strategy`."""
    return game.strategies.index(checks.one_of("strategy", strategy, game.strategies))


def ranks(values: np.ndarray, *, tie: float) -> np.ndarray:
    """Competition ranks (1, 2, 2, 4). Values within `tie` of the best of a rank share it."""
    rank = np.empty(len(values), dtype=int)
    leader = None  # the best of the current rank
    for place, k in enumerate(np.argsort(-values, kind="stable"), start=1):
        if leader is None or values[k] < values[leader] - tie:
            leader = k
            rank[k] = place
        else:
            rank[k] = rank[leader]
    return rank


def check_limit(what: str, value: float, limit: float, remedy: str) -> None:
    """Refuse work that would take too long, or whose result rounding would spoil."""
    if value > limit:
        raise ValueError(f"{what} is {value:,.10g}, and the limit is {limit:,.0f}. {remedy}")


def _labelled(payoffs: Any) -> pd.DataFrame:
    """A square table with the same names, in the same order, on both sides."""
    if not isinstance(payoffs, pd.DataFrame):
        if not isinstance(payoffs, np.ndarray):
            payoffs = np.array(payoffs, dtype=object)
        if payoffs.ndim != 2:
            raise ValueError(
                "The payoffs must be a square table, and not empty: a DataFrame, or rows of equal "
                "length."
            )
        payoffs = pd.DataFrame(payoffs)
    rows, columns = payoffs.index, payoffs.columns
    if len(rows) != len(columns):
        raise ValueError(
            f"The payoffs must be square, but have {plural(len(rows), 'row')} "
            f"and {plural(len(columns), 'column')}."
        )
    checks.whole("The number of strategies", len(rows), 1, MAX_STRATEGIES)
    for side in (rows, columns):
        if isinstance(side, pd.MultiIndex):
            raise ValueError("Each strategy needs a single name, not a MultiIndex.")
        if side.has_duplicates:
            twice = listing(map(repr, side[side.duplicated()].unique().tolist()))
            raise ValueError(f"Two strategies have the same name: {twice}.")
    if rows.equals(columns):
        return payoffs
    if set(rows) == set(columns):
        return payoffs.loc[:, list(rows)]
    column_named = {_key(name): place for place, name in enumerate(columns)}
    order = [column_named.get(_key(name)) for name in rows]
    if set(order) == set(range(len(rows))):
        return payoffs.iloc[:, order].set_axis(rows, axis="columns")
    # A side with no names of its own is numbered from 0, and takes the other side's names.
    unnamed = pd.RangeIndex(len(rows))
    if columns.equals(unnamed):
        return payoffs.set_axis(rows, axis="columns")
    if rows.equals(unnamed):
        return payoffs.set_axis(columns, axis="index")
    odd = listing(map(repr, rows.symmetric_difference(columns, sort=False).tolist()))
    raise ValueError(
        f"The rows and the columns must name the same strategies. On one side only: {odd}."
    )


def _key(name: Hashable) -> str | float:
    """pandas reads a file's numbered rows as numbers and its header as text, so "1" must be 1."""
    number = _number(name)
    if np.isfinite(number):
        return number
    return name_key(name)


def _numbers(frame: pd.DataFrame) -> np.ndarray:
    cells = frame.to_numpy()
    if cells.dtype.kind not in "biuf":
        cells = np.vectorize(_number, otypes=[float])(cells.astype(object))
    matrix = np.array(cells, dtype=float, order="C")
    bad = np.argwhere(~(np.abs(matrix) <= MAX_PAYOFF))
    if len(bad):
        names = frame.index.tolist()
        places = (f"{names[i]!r} against {names[j]!r} is {frame.iat[i, j]}" for i, j in bad[:3])
        raise ValueError(
            f"Every payoff must be a finite number (not NaN, and within ±{MAX_PAYOFF:g}), "
            f"but {listing(places)}."
        )
    return matrix


def _number(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return np.nan


def weights(game: Game, given: Any, name: str) -> np.ndarray:
    """A user's weights for the strategies, by name or in the game's order. Each set is a column."""
    n = len(game.strategies)
    places = list(range(n))
    if isinstance(given, pd.DataFrame | pd.Series | Mapping):
        places = [position(game, label) for label in list(given.keys())]
        if len(set(places)) < len(places):
            raise ValueError(f"{name} names a strategy twice.")
    if isinstance(given, Mapping):
        given = list(given.values())
    try:
        rows = np.atleast_2d(np.asarray(given, dtype=float))
    except (TypeError, ValueError):
        raise ValueError(f"{name} must hold a number for each strategy.") from None
    if rows.ndim != 2 or rows.shape[1] != len(places):
        raise ValueError(f"{name} needs {n} numbers in a row, one for each strategy.")
    # 1 − x − y may fall a little below 0.
    if not (np.isfinite(rows) & (rows > -1e-12)).all():
        raise ValueError(f"{name} must be finite, and not negative.")
    if not (rows.sum(axis=1) > 0).all():
        raise ValueError(f"{name} must not be 0 for every strategy.")
    columns = np.zeros((n, len(rows)))
    columns[places] = np.maximum(rows.T, 0)
    return columns


def populations(game: Game, given: Any, name: str) -> np.ndarray:
    """A user's `weights`, with each column scaled to sum to 1."""
    columns = weights(game, given, name)
    return columns / columns.sum(axis=0)


def one_population(game: Game, given: Any, name: str) -> np.ndarray:
    """A user's one set of `weights`, as a column that sums to 1."""
    f = populations(game, given, name)
    if f.shape[1] != 1:
        raise ValueError(f"{name} must be one population, not {f.shape[1]:,}.")
    return f


def starting_population(game: Game, start: Any) -> np.ndarray:
    """`one_population` for the argument `start`, which is uniform by default."""
    if start is None:
        start = np.ones(len(game.strategies))
    return one_population(game, start, "start")


def textbook() -> dict[str, Game]:
    """Get seven games that every course teaches, by name.

    Examples
    --------
    >>> textbook()["Stag hunt"].strategies
    ['Stag', 'Hare']
    """
    hands = ["Rock", "Paper", "Scissors"]
    games = {
        "Prisoner's dilemma": (["Cooperate", "Defect"], [[3, 0], [5, 1]]),
        "Stag hunt": (["Stag", "Hare"], [[4, 0], [3, 2]]),
        "Hawk–Dove": (["Hawk", "Dove"], [[-1, 2], [0, 1]]),
        "Rock–paper–scissors": (hands, [[0, -1, 1], [1, 0, -1], [-1, 1, 0]]),
        "Rock–paper–scissors, costly losses": (hands, [[0, -2, 1], [1, 0, -2], [-2, 1, 0]]),
        "Coordination on three": (["A", "B", "C"], np.eye(3)),
        "Coordination on four": (["A", "B", "C", "D"], np.eye(4)),
    }
    return {
        name: Game(pd.DataFrame(payoffs, index=strategies, columns=strategies))
        for name, (strategies, payoffs) in games.items()
    }
