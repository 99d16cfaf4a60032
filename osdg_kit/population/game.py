"""A symmetric game of two players, as a table of payoffs."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit._core import checks, display
from osdg_kit._core.text import listing, plural

MAX_STRATEGIES = 1000
LARGEST_PAYOFF = 1e100


class Game:
    """A symmetric game: `payoffs.loc[i, j]` is what strategy i earns against strategy j.

    `payoffs` is a square DataFrame, or an array, whose strategies are then numbered from 0.
    A game never changes: the tables that it hands out are copies.
    """

    def __init__(self, payoffs: Any) -> None:
        frame = _labelled(payoffs)
        self._rows, self._columns = frame.index, frame.columns
        self._matrix = _numbers(frame)

    @property
    def strategies(self) -> list[Any]:
        """The strategies' names, in the table's order."""
        return self._rows.tolist()

    @property
    def payoffs(self) -> pd.DataFrame:
        """A: what the row earns against the column."""
        return self._table(self._matrix)

    @property
    def joint_payoffs(self) -> pd.DataFrame:
        """W = A + Aᵀ: what the two earn together."""
        return self._table(self._matrix + self._matrix.T)

    def leaderboard(self) -> pd.DataFrame:
        """Each strategy's `score` (its row sum) and `rank`, best first.

        Scores within 1e-9 share a rank, and keep the table's order.
        """
        score = self._matrix.sum(axis=1)
        rounding = 4 * np.finfo(float).eps * np.abs(self._matrix).sum(axis=1).max()
        rank = ranks(score, tie=max(1e-9, rounding))
        board = pd.DataFrame({"score": score, "rank": rank}, index=strategy_index(self))
        return board.iloc[np.argsort(rank, kind="stable")]

    def _table(self, values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values.copy(), index=self._rows.copy(), columns=self._columns.copy())

    def _heading(self) -> list[str]:
        return [f"A symmetric game of {plural(len(self._rows), 'strategy', 'strategies')}."]

    def __repr__(self) -> str:
        return display.text(self._heading(), self.payoffs)

    def _repr_html_(self) -> str:
        return display.html(self._heading(), self.payoffs)


def matrix_of(game: Game) -> np.ndarray:
    """The payoffs as an array, which the caller must not change."""
    if not isinstance(game, Game):
        raise ValueError(
            f"game must be a population.Game, not a {type(game).__name__}. "
            "Wrap a table of payoffs in population.Game(...), or call a tournament's .game()."
        )
    return game._matrix


def strategy_index(game: Game, name: str | None = "strategy") -> pd.Index:
    """The strategies, to label a table."""
    return game._rows.rename(name)


def position(game: Game, strategy: Hashable) -> int:
    """The row of `strategy`."""
    return game.strategies.index(checks.one_of("strategy", strategy, game.strategies))


def ranks(values: np.ndarray, *, tie: float) -> np.ndarray:
    """Competition ranks (1, 2, 2, 4). Values within `tie` of the best of a rank share it."""
    rank, leader = np.empty(len(values), dtype=int), None
    for place, k in enumerate(np.argsort(-values, kind="stable"), start=1):
        if leader is None or values[k] < values[leader] - tie:
            rank[k], leader = place, k
        rank[k] = rank[leader]
    return rank


def _labelled(payoffs: Any) -> pd.DataFrame:
    """A square table with the same names, in the same order, on both sides."""
    if not isinstance(payoffs, pd.DataFrame):
        cells = payoffs if isinstance(payoffs, np.ndarray) else np.array(payoffs, dtype=object)
        if cells.ndim != 2 and cells.size:
            raise ValueError(
                "The payoffs must be a square table: a DataFrame, or rows of equal length."
            )
        payoffs = pd.DataFrame(cells if cells.size else None)
    rows, columns = payoffs.index, payoffs.columns
    if len(rows) != len(columns):
        raise ValueError(
            f"The payoffs must be square, but have {plural(len(rows), 'row')} "
            f"and {plural(len(columns), 'column')}."
        )
    if not len(rows):
        raise ValueError("The payoffs are empty: a game needs at least one strategy.")
    if len(rows) > MAX_STRATEGIES:
        raise ValueError(f"A game has at most {MAX_STRATEGIES:,} strategies, not {len(rows):,}.")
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
    unnamed = pd.RangeIndex(len(rows))
    if columns.equals(unnamed):
        return payoffs.set_axis(rows, axis="columns")
    if rows.equals(unnamed):
        return payoffs.set_axis(columns, axis="index")
    odd = [name for name in [*rows, *columns] if name not in rows or name not in columns]
    raise ValueError(
        "The rows and the columns must name the same strategies. "
        f"On one side only: {listing(map(repr, odd))}."
    )


def _numbers(frame: pd.DataFrame) -> np.ndarray:
    cells = frame.to_numpy()
    if cells.dtype.kind not in "biuf":
        cells = np.vectorize(_number, otypes=[float])(cells.astype(object))
    matrix = np.array(cells, dtype=float, order="C")
    bad = np.argwhere(~(np.abs(matrix) <= LARGEST_PAYOFF))
    if len(bad):
        names = frame.index.tolist()
        places = (f"{names[i]!r} against {names[j]!r} is {frame.iat[i, j]}" for i, j in bad[:3])
        rest = f", and {len(bad) - 3:,} more" if len(bad) > 3 else ""
        raise ValueError(
            f"Every payoff must be a finite number (not NaN, and within ±{LARGEST_PAYOFF:g}), "
            f"but {', '.join(places)}{rest}."
        )
    return matrix


def _number(cell: Any) -> float:
    try:
        return np.nan if isinstance(cell, complex) else float(cell)
    except (TypeError, ValueError, OverflowError):
        return np.nan
