"""What a bloc of authors who choose together should submit."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from osdg_kit._core import checks
from osdg_kit.population import dynamics
from osdg_kit.population.catalogue import Catalogue
from osdg_kit.population.game import Game, matrix_of, ranks, strategy_index
from osdg_kit.population.plan import Plan
from osdg_kit.population.response import Authors, Setting
from osdg_kit.population.search import FACES, Search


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
    """Pin `mass` to each candidate in turn, and let the others settle. Best first.

    The others are `authors`: by default half λ = 0 and half λ = 0.5. The columns are:

    - `welfare`: V at the equilibrium with the largest basin;
    - `worst`, `best`: its range over the stable equilibria, of which there are `stable_points`;
    - `others`: V of the population outside the bloc;
    - `rank`: shared where `welfare` is within `tie`;
    - `unsettled`: the share of starts that reached no equilibrium;
    - `time_average`: whether that was all of them, so that the row holds time averages.

    `attrs` has the `dynamic`, the `starts` for each candidate and the `horizon`. At `effort=0`
    only the starts look for stable points. The other arguments are those of `equilibria`.
    """
    n = len(matrix_of(game))
    if isinstance(candidates, str) or not isinstance(candidates, Iterable | None):
        raise ValueError(f"candidates must be a list of strategies, not {candidates!r}.")
    names = game.strategies if candidates is None else list(dict.fromkeys(candidates))
    if not names:
        raise ValueError("candidates is empty.")
    setting = Setting.of_scan(game, beta, authors, names, mass)
    plan = Plan.of(setting, step, starts, seed, effort, horizon)
    tie = checks.number("tie", tie, 0)

    def welfares(others: np.ndarray, cases: np.ndarray) -> np.ndarray:
        others = others / others.sum(axis=0, dtype=float)
        return np.array([setting.welfare(setting.whole(others, cases)), setting.welfare(others)])

    catalogue = Catalogue(setting.response)
    # Only stable points matter here. In a large game the corners lead to those that the
    # starts would miss, for far less than a search.
    if effort > (n > FACES):
        for case in range(len(names)):
            Search(catalogue, plan.rng, effort - (n > FACES), case).run()
    elif effort:
        corners = np.eye(n)[:, plan.rng.permutation(n)[: min(64, starts)]]
        cases = np.arange(len(names)).repeat(corners.shape[1])
        dynamics.settle(catalogue, np.tile(corners, len(names)), cases, plan.step, 20, grace=1)
    fates = plan.settle(catalogue, welfares)
    cases = np.arange(len(names)).repeat(starts)

    at_points = welfares(catalogue.points, catalogue.cases)
    basins = np.bincount(fates.ends + 1, minlength=len(catalogue) + 1)[1:]
    stable = catalogue.margins(step) > 0
    rows = []
    for case in range(len(names)):
        own = np.flatnonzero((catalogue.cases == case) & stable)
        own = own[np.lexsort([-at_points[0, own], -basins[own]])]
        reached = basins[own].sum()
        welfare, others = (
            at_points[:, own[0]] if reached else fates.averages[:, cases == case].mean(axis=1)
        )
        span = np.append(at_points[0, own], welfare)
        unsettled = np.mean(fates.ends[cases == case] == dynamics.UNSETTLED)
        rows.append((welfare, span.min(), span.max(), others, len(own), unsettled, not reached))
    labels = ["welfare", "worst", "best", "others", "stable_points", "unsettled", "time_average"]
    columns = dict(zip(labels, map(np.array, zip(*rows, strict=True)), strict=True))
    columns["rank"] = ranks(columns["welfare"], tie=tie)
    order = np.lexsort([np.array(setting.candidates), columns["rank"]])
    table = pd.DataFrame(
        {label: column[order] for label, column in columns.items()},
        index=strategy_index(game, "candidate").take(np.array(setting.candidates)[order]),
    )
    table.attrs = {"dynamic": dynamics.describe(step), "starts": starts, "horizon": fates.horizon}
    return table
