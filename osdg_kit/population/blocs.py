"""What a bloc of authors who choose together should submit."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit._core import checks
from osdg_kit.population.game import Game, matrix_of, ranks, strategy_index
from osdg_kit.population.settings import Authors, Settings
from osdg_kit.population.solver import dynamics
from osdg_kit.population.solver.basins import Options
from osdg_kit.population.solver.catalogue import Catalogue
from osdg_kit.population.solver.search import MAX_ENUMERATED, Search


def bloc_scan(
    game: Game,
    *,
    mass: float = 0.2,
    beta: float = 20,
    authors: Authors | None = None,
    step: float | None = None,
    candidates: Iterable[Hashable] | None = None,
    starts: int = 100,
    seed: int = 0,
    effort: int = 1,
    horizon: float | None = None,
    tie: float = 1e-3,
) -> pd.DataFrame:
    """Pin a bloc of authors to each candidate in turn, and let the others settle.

    Parameters
    ----------
    game : Game
    mass : float
        The bloc's share of all authors.
    beta, step, starts, seed, effort, horizon
        As in `equilibria`. At `effort=0` only the starts look for stable points.
    authors : mapping, optional
        The types outside the bloc: by default half λ = 0 and half λ = 0.5.
    candidates : list, optional
        The strategies to try: by default all.
    tie : float
        Candidates whose welfare is within this share a rank.

    Returns
    -------
    DataFrame
        By candidate, best first. `attrs` has the `dynamic`, the `starts` and the `horizon`.

        - `welfare`: V at the equilibrium with the largest basin;
        - `worst`, `best`: its range over the stable equilibria, which number `stable_points`;
        - `others`: V of the population outside the bloc;
        - `unsettled`: the share of starts that reached no equilibrium;
        - `time_average`: whether that was all of them, so that the row holds time averages;
        - `rank`.

    Examples
    --------
    >>> bloc_scan(Game([[4, 0], [3, 2]]), mass=0.8)["welfare"].round(2).to_dict()
    {0: 4.0, 1: 2.0}
    """
    n = len(matrix_of(game))
    if isinstance(candidates, str) or not isinstance(candidates, Iterable | None):
        raise ValueError(f"candidates must be a list of strategies, not {candidates!r}.")
    names = game.strategies
    if candidates is not None:
        names = list(dict.fromkeys(candidates))
    if not names:
        raise ValueError("candidates is empty.")
    setting = Settings.of_scan(game, beta, authors, names, mass)
    options = Options(setting.response, step, starts, seed, effort, horizon)
    tie = checks.number("tie", tie, 0)

    def welfares(others: np.ndarray, cases: np.ndarray) -> np.ndarray:
        """Two rows: the welfare of the whole population, and that of those outside the bloc."""
        others = others / others.sum(axis=0, dtype=float)
        return np.array([setting.welfare(setting.whole(others, cases)), setting.welfare(others)])

    catalogue = Catalogue(setting.response)
    # Only stable points matter here. In a large game, starting from the corners finds those that
    # the random starts would miss, at a far lower cost than a search.
    search_effort = effort - 1 if n > MAX_ENUMERATED else effort
    if search_effort > 0:
        for case in range(len(names)):
            Search(catalogue, options.rng, search_effort, case).run()
    elif effort:
        corners = np.eye(n)[:, options.rng.permutation(n)[: min(64, starts)]]
        cases = np.arange(len(names)).repeat(corners.shape[1])
        corners = np.tile(corners, len(names))
        dynamics.settle(catalogue, corners, cases, options.step, horizon=20, extension=1)
    settled = options.settle(catalogue, welfares)
    cases = np.arange(len(names)).repeat(starts)

    at_points = welfares(catalogue.points, catalogue.cases)
    basins = settled.counts(len(catalogue))
    stable = catalogue.margins(step) > 0
    rows = []
    for case in range(len(names)):
        points = np.flatnonzero((catalogue.cases == case) & stable)
        # The largest basin comes first, and the highest welfare breaks a tie.
        points = points[np.lexsort([-at_points[0, points], -basins[points]])]
        time_average = basins[points].sum() == 0
        if time_average:
            welfare, others = settled.averages[:, cases == case].mean(axis=1)
        else:
            welfare, others = at_points[:, points[0]]
        span = np.append(at_points[0, points], welfare)
        unsettled = np.mean(settled.ends[cases == case] == dynamics.UNSETTLED)
        rows.append((welfare, span.min(), span.max(), others, len(points), unsettled, time_average))
    labels = ["welfare", "worst", "best", "others", "stable_points", "unsettled", "time_average"]
    index = strategy_index(game, "candidate").take(setting.candidates)
    table = pd.DataFrame(rows, index=index, columns=labels)
    table["rank"] = ranks(table["welfare"].to_numpy(), tie=tie)
    table = table.iloc[np.lexsort([setting.candidates, table["rank"]])]
    table.attrs = {"dynamic": dynamics.describe(step), "starts": starts, "horizon": settled.horizon}
    return table


def deterrence(game: Game, *, mass: float = 0.2, beta: float = 20, **options: Any) -> pd.DataFrame:
    """Find how each candidate for a bloc changes the meetings that the bloc has no part in.

    Parameters
    ----------
    game, mass, beta, **options
        As in `bloc_scan`.

    Returns
    -------
    DataFrame
        The table of `bloc_scan`, with two more columns: `no_bloc`, the welfare of the same authors
        when there is no bloc, and `deterrence`, which is `others` less `no_bloc`.

    Examples
    --------
    >>> deterrence(Game([[4, 0], [3, 2]]), mass=0.8, authors={0: 1})["deterrence"].round(2).tolist()
    [2.0, 0.0]
    """
    scan = bloc_scan(game, mass=mass, beta=beta, **options)
    # A bloc of no mass leaves the others to themselves, whichever candidate it is on.
    options["candidates"] = scan.index[:1]
    no_bloc = bloc_scan(game, mass=0, beta=beta, **options)["others"].iloc[0]
    return scan.assign(no_bloc=no_bloc, deterrence=scan["others"] - no_bloc)
