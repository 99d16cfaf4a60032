"""Each strategy's result on one line."""

import pandas as pd

from osdg_kit import population
from osdg_kit.dictator.tournament import Tournament


def standings(tournament: Tournament, game: population.Game) -> pd.DataFrame:
    """By strategy, best first: rank, score, shares given and received, and dominance."""
    board = game.leaderboard()[["rank", "score"]]
    board["given"] = tournament.decisions.sum(axis=1)
    board["received"] = tournament.decisions.sum(axis=0)
    return board.join(population.dominance(game))


def dominance_in_words(row: pd.Series, most: int = 6) -> str:
    """How the strategy of one row of `standings` is dominated, naming at most `most` betters."""
    if not row["weakly"]:
        return "undominated"
    betters = row["dominated_by"]
    # Semicolons, because a team's name may hold a comma.
    named = "; ".join(betters[:most]) or "a mixture"
    rest = f"; and {len(betters) - most} more" if len(betters) > most else ""
    return f"{'strictly' if row['strictly'] else 'weakly'} dominated by {named}{rest}"
