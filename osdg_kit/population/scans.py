"""Equilibria for many settings at once: any grid, mixtures of authors, and a bloc's candidates."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from itertools import product
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit._core import checks, display
from osdg_kit.population.game import Game, matrix_of, position, ranks, strategy_index
from osdg_kit.population.logit import Equilibria, equilibria
from osdg_kit.population.settings import Authors, Settings, default_authors
from osdg_kit.population.solver import dynamics
from osdg_kit.population.solver.basins import Options
from osdg_kit.population.solver.catalogue import Catalogue
from osdg_kit.population.solver.search import MAX_ENUMERATED, Search

MAX_SETTINGS = 100_000
MAX_TASKS = 1000

_Cell = tuple[Game, dict[str, Any]]
# For each fixed point, its facts and its frequencies.
_Rows = list[tuple[dict[str, Any], dict[Any, float]]]


def sweep(
    games: Game | Mapping[Any, Game] | Iterable[Game],
    *,
    executor: Executor | None = None,
    progress: bool = True,
    **grid: Any,
) -> pd.DataFrame:
    """Run `equilibria` for every game and every combination of settings.

    Parameters
    ----------
    games : Game, list of Game, or dict of Game by name
    executor : concurrent.futures.Executor, optional
        Where to run, such as Dask's `client.get_executor()`. It changes no result.
    progress : bool
        Whether to show a progress bar.
    **grid
        Each keyword of `equilibria` takes one value or a list.

    Returns
    -------
    DataFrame
        A row per fixed point. The columns are `setting` (which numbers the grid's cells), `game`,
        the keywords given, `point`, `stable`, `basin`, `welfare`, `residual`, `unsettled`,
        `index_sum`, `notes` and one for each strategy. `authors` becomes a column `mass_λ` for each
        λ, and `bloc` becomes `bloc` and `bloc_mass`.

    Examples
    --------
    >>> sweep(Game([[4, 0], [3, 2]]), beta=[1, 10], starts=20)["beta"].tolist()
    [1, 10, 10, 10]
    """
    named = _named(games)
    defaults = equilibria.__kwdefaults__ or {}
    axes = {checks.one_of("setting", key, defaults): _axis(key, grid[key]) for key in grid}
    size = len(named) * math.prod(map(len, axes.values()))
    checks.whole("The number of games × settings", size, 1, MAX_SETTINGS)
    if executor is not None and not isinstance(executor, Executor):
        raise ValueError(
            f"executor must be a concurrent.futures executor, not a {type(executor).__name__}. "
            "For Dask, pass client.get_executor()."
        )

    cells: list[_Cell] = []
    labels = []
    for (name, game), *values in product(named.items(), *axes.values()):
        settings = dict(zip(axes, values, strict=True))
        # A mistake in the last cell should not wait for all the others to run.
        try:
            full = defaults | settings
            setting = Settings.of(game, full.pop("beta"), full.pop("authors"), full.pop("bloc"))
            Options(setting.response, **full)
        except ValueError as error:
            raise ValueError(f"Game {name!r} with {settings}: {error}") from None
        labels.append({"setting": len(cells), "game": name, **_labels(settings)})
        cells.append((game, settings))

    width = math.ceil(size / MAX_TASKS)
    tasks = [cells[first : first + width] for first in range(0, size, width)]
    solved: list[_Rows] = []
    solve_each = executor.map if executor else map
    # After an error or an interrupt, an executor's `map` cancels the work that is queued.
    with display.progress_bar(total=size, unit=" settings", show=progress) as bar:
        for task in solve_each(_solve, tasks):
            solved += task
            bar.update(len(task))

    rows = []
    for label, points in zip(labels, solved, strict=True):
        rows += [(label, *point) for point in points]
    where, facts, frequencies = (pd.DataFrame(list(part)) for part in zip(*rows, strict=True))
    masses = [column for column in where if column.startswith("mass_")]
    where[masses] = where[masses].fillna(0.0)
    return display.beside(where.join(facts.astype({"index_sum": "Int64"})), frequencies)


def _solve(cells: list[_Cell]) -> list[_Rows]:
    return [_rows(equilibria(game, **settings)) for game, settings in cells]


def _rows(eq: Equilibria) -> _Rows:
    common = {"unsettled": eq.unsettled, "index_sum": eq.index_sum, "notes": " ".join(eq.notes)}
    points = zip(eq.summary.to_dict("records"), eq.frequencies.to_dict("records"), strict=True)
    return [({"point": k, **facts, **common}, f) for k, (facts, f) in enumerate(points)]


def _named(games: Any) -> dict[Any, Game]:
    if isinstance(games, Mapping | pd.Series):
        return dict(games.items())
    if isinstance(games, pd.DataFrame) or not isinstance(games, Iterable):
        return {0: games}
    return dict(enumerate(games))


def _axis(key: str, given: Any) -> Sequence[Any]:
    """The values of one keyword, which may have been given one value or a list of them."""
    if isinstance(given, Mapping | str) or not isinstance(given, Iterable):
        return [given]
    values = given if isinstance(given, Sequence) else list(given)
    if key == "bloc" and len(values) == 2 and isinstance(values[1], Real):
        return [values]  # This is one pair of a strategy and its mass.
    if not len(values):
        raise ValueError(f"{key} has no values to sweep.")
    return values


def _labels(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings as plain columns."""
    labels: dict[str, Any] = {}
    for key, value in settings.items():
        if key == "authors":
            if value is None:
                value = default_authors(settings.get("bloc"))
            labels |= {f"mass_{lam:g}": float(mass) for lam, mass in value.items()}
        elif key == "bloc":
            labels["bloc"], labels["bloc_mass"] = value or (None, 0.0)
        else:
            labels[key] = value
    return labels


def mixture_scan(
    game: Game, masses: Iterable[tuple[float, float]], *, lam: float = 0.5, **options: Any
) -> pd.DataFrame:
    """Find the most that each strategy holds at a stable point, for each mixture of three types.

    Parameters
    ----------
    game : Game
    masses : list of pairs
        The masses of the middle type and of λ = 1. All other authors have λ = 0.
    lam : float
        The middle type's λ, between 0 and 1.
    **options
        Passed to `equilibria`: `beta`, `starts`, `effort` and so on.

    Returns
    -------
    DataFrame
        A row per mixture: the masses `middle` and `joint`, the number of `stable_points`, and a
        column per strategy. Where nothing is stable, those hold the time average.

    Examples
    --------
    >>> dilemma = Game([[3, 0], [5, 1]])
    >>> mixture_scan(dilemma, [(0, 0), (0, 0.5)], starts=20)[0].round(2).tolist()
    [0.0, 0.5]
    """
    if checks.number("lam", lam, 0, 1) in (0, 1):
        raise ValueError(f"lam must lie between the other two types, 0 and 1, not at {lam}.")
    facts, held = [], []
    for middle, joint in masses:
        found = equilibria(game, authors={0: 1 - middle - joint, lam: middle, 1: joint}, **options)
        stable = found.frequencies.to_numpy()[found.summary["stable"]]
        facts.append((middle, joint, len(stable)))
        if len(stable):
            held.append(stable.max(axis=0))
        else:
            held.append(found.average.to_numpy())
    table = pd.DataFrame(facts, columns=["middle", "joint", "stable_points"])
    return display.beside(table, pd.DataFrame(held, columns=game.strategies))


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
        The bloc's fraction of all authors.
    beta, step, starts, seed, effort, horizon
        As in `equilibria`. At `effort=0` only the starts look for stable points.
    authors : mapping, optional
        The types outside the bloc: by default half λ = 0 and half λ = 0.5.
    candidates : list, optional
        The strategies to try: by default all.
    tie : float
        Candidates whose welfare is within this get the same rank.

    Returns
    -------
    DataFrame
        By candidate, best first. `attrs` has the `dynamic`, the `starts` and the `horizon`.

        - `welfare`: V at the equilibrium with the largest basin;
        - `worst`, `best`: its range over the stable equilibria, which number `stable_points`;
        - `others`: V of the population outside the bloc;
        - `unsettled`: the fraction of starts that reached no equilibrium;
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
    setting = Settings.of(game, beta, authors, (names[0], mass))
    setting = replace(setting, candidates=[position(game, name) for name in names])
    options = Options(setting.response, step, starts, seed, effort, horizon)
    tie = checks.number("tie", tie, 0)

    def welfares(others: np.ndarray, cases: np.ndarray) -> np.ndarray:
        """Two rows: the welfare of the whole population, and that of those outside the bloc."""
        others = others / others.sum(axis=0, dtype=float)
        return np.array([setting.welfare(setting.whole(others, cases)), setting.welfare(others)])

    catalogue = Catalogue(setting.response)
    # Only stable points matter here. In a large game, starting from the corners finds those that
    # the random starts would miss, at a far lower cost than a search.
    search_effort = effort
    if n > MAX_ENUMERATED:
        search_effort -= 1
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


def deterrence(game: Game, *, mass: float = 0.2, **options: Any) -> pd.DataFrame:
    """Find how each candidate for a bloc changes the meetings that the bloc has no part in.

    It takes the arguments of `bloc_scan`, and adds two columns to its table. `no_bloc` is the
    welfare of the same authors when there is no bloc, and `deterrence` is `others` less `no_bloc`.

    Examples
    --------
    >>> deterrence(Game([[4, 0], [3, 2]]), mass=0.8, authors={0: 1})["deterrence"].round(2).tolist()
    [2.0, 0.0]
    """
    scan = bloc_scan(game, mass=mass, **options)
    # A bloc of no mass leaves the others to themselves, whichever candidate it is on.
    options["candidates"] = scan.index[:1]
    no_bloc = bloc_scan(game, mass=0, **options)["others"].iloc[0]
    return scan.assign(no_bloc=no_bloc, deterrence=scan["others"] - no_bloc)
