"""What follows from a table of verdicts, for when there are many tables to get through."""

from dataclasses import replace

import numpy as np
import pandas as pd

from osdg_kit import population
from osdg_kit.dictator.tournament import Tournament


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
