"""Turn single verdicts round, and see what follows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit import population
from osdg_kit._core import checks
from osdg_kit._core.display import progress_bar
from osdg_kit.dictator.game.tournament import Tournament
from osdg_kit.dictator.judging.opinions import checked, derived_from

MAX_STRATEGIES = 100
MEASURES = ("population", "dominance", "leaderboard")


def flip(tournament: Tournament, cells: Iterable[tuple[str, str]]) -> Tournament:
    """Reverse the verdicts of the (dictator, recipient) pairs in `cells`: d becomes 1 − d."""
    decisions = checked(tournament).decisions.copy()
    names = tournament.names
    for cell in cells:
        if isinstance(cell, str) or not isinstance(cell, Iterable) or len(cell) != 2:
            raise ValueError(f"cells must be a list of (dictator, recipient) pairs, not {cell!r}.")
        at = tuple(checks.one_of("strategy", name, names) for name in cell)
        if pd.isna(tournament.decisions.loc[at]):
            raise ValueError(f"{at[0]} → {at[1]} has no verdict to flip.")
        decisions.loc[at] = 1 - tournament.decisions.loc[at]
    return derived_from([tournament], decisions, oracle=f"{tournament.oracle}, with flips")


def rank_flips(
    tournament: Tournament,
    *,
    beta: float = 20,
    starts: int = 100,
    seed: int = 0,
    progress: bool = True,
) -> pd.DataFrame:
    """Find what flipping each cell, alone, does.

    Parameters
    ----------
    tournament : Tournament
        Of at most 100 strategies.
    beta : float
        The authors' precision.
    starts : int
        How many starts weigh the basins in each table.
    seed : int
    progress : bool
        Whether a long job shows a bar.

    Returns
    -------
    DataFrame
        By cell, largest effect first: `p_share` before the flip; the part of the basin-weighted
        `population` that changes strategy; how many strategies join or leave the undominated set
        (`dominance`) and change rank (`leaderboard`); and who is then `first` and `undominated`.
    """
    rows = effects(tournament, MEASURES, beta=beta, starts=starts, seed=seed)
    total = checked(tournament).decisions.size
    table = pd.DataFrame(progress_bar(rows, total=total, unit="cell", show=progress))
    table = table.sort_values(list(MEASURES), ascending=False, kind="stable")
    columns = ["p_share", *MEASURES, "first", "undominated"]
    return table.set_index(["dictator", "recipient"])[columns]


def effects(
    tournament: Tournament,
    measures: Iterable[str],
    *,
    beta: float,
    starts: int = 100,
    seed: int = 0,
    part: slice = slice(None),
) -> Iterator[dict[str, Any]]:
    """A row of `rank_flips` for each cell in `part` of the table, with only these `measures`."""
    names = np.array(tournament.names, object)
    if len(names) > MAX_STRATEGIES:
        raise ValueError(
            f"Flips are ranked for at most {MAX_STRATEGIES} strategies, not {len(names):,}. "
            "Take a `subset`."
        )

    def frequencies(game: population.Game) -> np.ndarray:
        # One seed for every table, so that a difference is the flip's and not the starts'.
        return population.long_run(game, beta=beta, starts=starts, seed=seed).to_numpy()

    ways: dict[str, Callable[[population.Game], np.ndarray]] = {
        "population": frequencies,
        "dominance": undominated,
        "leaderboard": lambda game: standing(game)[1],
    }
    before = {measure: ways[measure](tournament.game()) for measure in measures}
    shares = tournament.decisions.to_numpy()
    for i, j in list(np.ndindex(shares.shape))[part]:
        table = shares.copy()
        table[i, j] = 1 - shares[i, j]
        game = game_of(tournament, table)
        row = {"dictator": names[i], "recipient": names[j], "p_share": shares[i, j]}
        for measure, was in before.items():
            now = ways[measure](game)
            if measure == "population":
                row[measure] = round(np.abs(now - was).sum() / 2, 6)
            elif measure == "dominance":
                row[measure] = int((now != was).sum())
                row["undominated"] = tuple(names[now])
            else:
                row[measure] = int((now != was).sum())
                row["first"] = tuple(names[now == 1])
        yield row


def game_of(tournament: Tournament, shares: np.ndarray) -> population.Game:
    """The game of the same pool under other verdicts."""
    like = tournament.decisions
    decisions = pd.DataFrame(shares, index=like.index, columns=like.columns)
    return replace(tournament, decisions=decisions).game()


def standing(game: population.Game) -> tuple[np.ndarray, np.ndarray]:
    """Scores and ranks, in the order of the pool."""
    board = game.leaderboard().loc[game.strategies]
    return board["score"].to_numpy(), board["rank"].to_numpy()


def undominated(game: population.Game) -> np.ndarray:
    return ~population.dominance(game)["weakly"].to_numpy()
