"""Equilibria over a grid of games and settings, here or on a cluster."""

import inspect
import math
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from itertools import product
from numbers import Real
from typing import Any

import pandas as pd

from osdg_kit._core import checks, display
from osdg_kit.population.game import Game, matrix_of
from osdg_kit.population.logit import Equilibria, equilibria
from osdg_kit.population.settings import Settings, default_authors
from osdg_kit.population.solver.basins import Options

MAX_SETTINGS = 100_000
MAX_TASKS = 1000

Cell = tuple[Game, dict[str, Any]]
# For each fixed point, its facts and its frequencies.
Rows = list[tuple[dict[str, Any], dict[Any, float]]]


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
    parameters = list(inspect.signature(equilibria).parameters.values())[1:]
    defaults = {parameter.name: parameter.default for parameter in parameters}
    axes = {checks.one_of("setting", key, defaults): _axis(key, grid[key]) for key in grid}
    size = len(named) * math.prod(map(len, axes.values()))
    if size > MAX_SETTINGS:
        raise ValueError(f"A sweep has at most {MAX_SETTINGS:,} settings, not {size:,}.")
    if executor is not None and not isinstance(executor, Executor):
        raise ValueError(
            f"executor must be a concurrent.futures executor, not a {type(executor).__name__}. "
            "For Dask, pass client.get_executor()."
        )

    cells: list[Cell] = []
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
    solved: list[Rows] = []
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


def _solve(cells: list[Cell]) -> list[Rows]:
    return [_rows(equilibria(game, **settings)) for game, settings in cells]


def _rows(eq: Equilibria) -> Rows:
    common = {"unsettled": eq.unsettled, "index_sum": eq.index_sum, "notes": " ".join(eq.notes)}
    points = zip(eq.summary.to_dict("records"), eq.frequencies.to_dict("records"), strict=True)
    return [({"point": k, **facts, **common}, f) for k, (facts, f) in enumerate(points)]


def _named(games: Any) -> dict[Any, Game]:
    if isinstance(games, pd.DataFrame | str) or not isinstance(games, Iterable):
        games = [games]
    if isinstance(games, Mapping | pd.Series):
        named = dict(games.items())
    else:
        named = dict(enumerate(games))
    if not named:
        raise ValueError("There are no games to sweep.")
    for game in named.values():
        matrix_of(game)
    return named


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
                value = default_authors(around_bloc=settings.get("bloc") is not None)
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
