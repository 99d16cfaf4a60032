"""What follows from a tournament: the standings, the regimes, and whether an entry can invade."""

from itertools import groupby, pairwise
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit import population
from osdg_kit._core.text import listing
from osdg_kit.dictator.game.tournament import Tournament, utilities

REGIMES = ("taking prevails", "sharing prevails", "several fixed points", "nothing is stable")

# A smaller gain is the trace that logit noise leaves, not an advantage.
MIN_GAIN = 0.01


def standings(tournament: Tournament, game: population.Game) -> pd.DataFrame:
    """By strategy, best first: rank, score, shares given and received, and dominance."""
    board = game.leaderboard()[["rank", "score"]]
    board["given"] = tournament.decisions.sum(axis=1)
    board["received"] = tournament.decisions.sum(axis=0)
    return board.join(population.dominance(game))


def score_parts(board: pd.DataFrame, endowment: float) -> pd.DataFrame:
    """Each score of `standings`, as what taking everything pays, less `lost`, plus `gained`."""
    take, share = utilities(endowment)
    lost = (take - share) * board["given"]
    gained = share * board["received"]
    return pd.DataFrame({"taking": len(board) * take, "lost": lost, "gained": gained})


def equal_score(board: pd.DataFrame, name: str, endowment: float) -> pd.DataFrame:
    """The ends of the line of shares given and received on which a strategy's score is the same."""
    take, share = utilities(endowment)
    given = pd.Series([0, len(board)])
    more = (given - board.at[name, "given"]) * (take - share) / share
    return pd.DataFrame({"given": given, "received": board.at[name, "received"] + more})


def best(values: pd.Series, most: int = 3) -> str:
    """Whoever has the largest of `values`, in words: "A", or "A, B (tied)"."""
    names = values.index[values >= values.max() - 1e-9]
    if len(names) > 1:
        return f"{listing(names, most)} (tied)"
    return str(names[0])


def ordinal(number: int) -> str:
    """1st, 2nd, 3rd, 4th, 11th, 21st."""
    if number % 100 in (11, 12, 13):
        return f"{number}th"
    endings = {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{endings.get(number % 10, 'th')}"


def rank_in_words(board: pd.DataFrame, name: str) -> str:
    """One strategy's place on a leaderboard, with those who have it too."""
    rank = board.at[name, "rank"]
    level = board.index[board["rank"] == rank].drop(name)
    if level.empty:
        return f"ranks {rank} of {len(board)}"
    return f"ties for rank {rank} of {len(board)} with {listing(level, 3)}"


def dominance_in_words(row: pd.Series, most: int = 6) -> str:
    """How the strategy of one row of `standings` is dominated, naming at most `most` betters."""
    if not row["weakly"]:
        return "undominated"
    betters = row["dominated_by"]
    # Semicolons, because a team's name may hold a comma.
    named = "; ".join(betters[:most]) or "a mixture"
    if len(betters) > most:
        named += f"; and {len(betters) - most} more"
    how = "strictly" if row["strictly"] else "weakly"
    return f"{how} dominated by {named}"


def sigma_regimes(
    tournament: Tournament, *, beta: float = 20, branches: population.Branches | None = None
) -> pd.DataFrame:
    """Divide σ, from 0 to 1, into bands by what the logit equilibria do there.

    Parameters
    ----------
    tournament : Tournament
    beta : float
        The authors' precision.
    branches : population.Branches, optional
        The tournament's branches along σ, if they are already known. `beta` is then not used.

    Returns
    -------
    DataFrame
        A row per band: `low`, `high` and `regime`. That is "nothing is stable", "several fixed
        points" or, by the commoner verdict at the only point, "taking prevails" or "sharing
        prevails". An edge is exact at a bifurcation, and otherwise within 0.0025.

    Examples
    --------
    >>> from osdg_kit import dictator
    >>> sigma_regimes(dictator.load())["regime"].tolist()[:3]
    ['taking prevails', 'sharing prevails', 'several fixed points']
    """
    if branches is None:
        branches = population.branches_along(
            lambda sigma: tournament.game(sigma=sigma), span=(0, 1), name="sigma", beta=beta
        )
    taking, sharing, several, nothing = REGIMES
    facts = branches.curves[[branches.parameter, "segment", "stable"]]
    sigma, segment, stable = facts.to_numpy(float).T
    frequencies = branches.frequencies.to_numpy()
    # At each point of the curves, how often a meeting ends in a share.
    shared = np.einsum("pi,ij,pj->p", frequencies, tournament.decisions.to_numpy(), frequencies)
    joined_to_next = segment[:-1] == segment[1:]

    def regime(band: tuple[float, float]) -> str:
        # Each step of a curve that crosses the middle of the band is a fixed point there.
        offset = sigma - sum(band) / 2
        below = offset < 0
        crossings = np.flatnonzero((below[:-1] != below[1:]) & joined_to_next)
        if not stable[crossings].any():
            return nothing
        if len(crossings) > 1:
            return several
        [k] = crossings
        part_of_step = offset[k] / (offset[k] - offset[k + 1])
        rate = shared[k] + (shared[k + 1] - shared[k]) * part_of_step
        return sharing if rate > 0.5 else taking

    bifurcations = branches.bifurcations[branches.parameter].round(4)
    edges = np.union1d(np.linspace(*branches.span, 401).round(4), bifurcations)
    rows = []
    for name, group in groupby(pairwise(edges), regime):
        bands = list(group)
        rows.append((bands[0][0], bands[-1][1], name))
    return pd.DataFrame(rows, columns=["low", "high", "regime"])


def invasions(
    game: population.Game, name: str, **search: Any
) -> tuple[population.Equilibria, pd.Series]:
    """The equilibria without the entry, and by stable point what it gains there as a newcomer.

    `search` is passed to `population.equilibria`.
    """
    others = [other for other in game.strategies if other != name]
    before = population.equilibria(population.Game(game.payoffs.loc[others, others]), **search)
    gains = {
        point: population.invasion(game, residents).at[name, "gain"]
        for point, residents in before.frequencies[before.summary["stable"]].iterrows()
    }
    return before, pd.Series(gains, dtype=float)
