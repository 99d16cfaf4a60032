"""Which strategies survive among which mixtures of authors."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from osdg_kit._core import checks, display
from osdg_kit.population.game import Game
from osdg_kit.population.logit import equilibria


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
        held.append(stable.max(axis=0) if len(stable) else found.average.to_numpy())
    table = pd.DataFrame(facts, columns=["middle", "joint", "stable_points"])
    return display.beside(table, pd.DataFrame(held, columns=game.strategies))
