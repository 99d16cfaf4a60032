"""One simulated history of a finite population of imitators."""

import math
import random
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit._core import checks
from osdg_kit.population.fixations import checked_imitation
from osdg_kit.population.game import Game, strategy_index
from osdg_kit.population.shares import one_population

MAX_STEPS = 100_000_000
MAX_CELLS = 10_000_000  # rows × strategies
_ROWS = 1000


def moran(
    game: Game,
    start: Any = None,
    *,
    size: int = 100,
    selection: float = 1,
    mutation: float = 0.01,
    steps: int = 100_000,
    every: int | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Simulate authors who copy one another, one at a time.

    In each step one author mutates, or else looks at another and may copy them, as in `fixation`.

    Parameters
    ----------
    game : Game
    start : array_like or mapping, optional
        As in `trajectory`, and rounded to whole authors.
    size, selection
        As in `fixation`.
    mutation : float
        The chance that a step's author takes a strategy drawn evenly from all of them.
    steps : int
    every : int, optional
        The steps from one row to the next. By default there are about a thousand rows.
    seed : int

    Returns
    -------
    DataFrame
        The counts: a row per recorded `step`, from 0 to `steps`, and a column per strategy.

    Examples
    --------
    >>> moran(Game([[3, 0], [5, 1]]), size=10, mutation=0).iloc[[0, -1]].values.tolist()
    [[5, 5], [0, 10]]
    """
    size, payoffs = checked_imitation(game, size, selection)
    mutation = checks.number("mutation", mutation, 0, 1)
    steps = checks.whole("steps", steps, 0, MAX_STEPS)
    every = max(1, steps // _ROWS) if every is None else checks.whole("every", every, 1)
    if (cells := (steps // every + 1) * len(payoffs)) > MAX_CELLS:
        raise ValueError(
            f"The history would hold {cells:,} counts, and the limit is {MAX_CELLS:,}. Raise every."
        )
    rng = random.Random(checks.whole("seed", seed))
    f = one_population(game, np.ones(len(payoffs)) if start is None else start, "start")[:, 0]
    recorded = [*range(0, steps, every), steps]
    history = np.zeros((len(recorded), len(payoffs)), dtype=int)
    states = _states(payoffs.tolist(), _authors(f, size), mutation, recorded, rng)
    for row, counts in enumerate(states):
        for strategy, count in counts.items():
            history[row, strategy] = count
    index = pd.Index(recorded, name="step")
    return pd.DataFrame(history, index=index, columns=strategy_index(game))


def _authors(f: np.ndarray, size: int) -> list[int]:
    """Each author's strategy. The largest remainders get those who are left over."""
    counts = (f * size).astype(int)
    counts[np.argsort(counts - f * size, kind="stable")[: size - counts.sum()]] += 1
    return np.repeat(np.arange(len(f)), counts).tolist()


def _states(
    payoffs: list[list[float]],
    authors: list[int],
    mutation: float,
    recorded: list[int],
    rng: random.Random,
) -> Iterator[dict[int, int]]:
    """The counts of the strategies present, at each recorded step."""
    size, counts, draw = len(authors), dict(Counter(authors)), rng.random
    rate = math.inf if mutation == 1 else -math.log1p(-mutation)

    def wait() -> int:
        """The steps to the next mutation, which are geometric."""
        return 1 + int(min(rng.expovariate(rate), MAX_STEPS) if rate else MAX_STEPS)

    step, due = 0, wait()
    for stop in recorded:
        while step < stop:
            if len(counts) > 1:
                step += 1
            elif due <= stop:  # while all agree, nothing happens before the next mutation
                step = due
            else:
                break
            author = int(draw() * size)
            old = authors[author]
            if step == due:
                new, due = rng.randrange(len(payoffs)), due + wait()
            else:
                new = authors[author - 1 - int(draw() * (size - 1))]
                if new == old:
                    continue
                mine, theirs = payoffs[old], payoffs[new]
                lead = mine[old] - theirs[new]  # nobody meets themselves
                for strategy, count in counts.items():
                    lead += count * (theirs[strategy] - mine[strategy])
                if 2 * draw() - 1 >= math.tanh(lead / 2):  # the logistic, without overflow
                    continue
            authors[author] = new
            counts[new] = counts.get(new, 0) + 1
            counts[old] -= 1
            if not counts[old]:
                del counts[old]
        yield counts
