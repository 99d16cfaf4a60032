"""Strategies that spread by being copied, in an infinite population and in a finite one."""

import math
import random
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import scipy  # loads each of its parts at first use

from osdg_kit._core import checks
from osdg_kit.population.game import (
    Game,
    check_limit,
    matrix_of,
    regrets,
    starting_population,
    strategy_index,
)

MAX_SPAN = 20_000  # horizon × the fastest rate, which the number of steps follows
MAX_SIZE = 1_000_000
MAX_TERMS = 2_000_000_000  # strategies² × size
# On size × selection × the payoffs' range. Logarithms this large still hold six decimals.
MAX_EXPONENT = 1e10
_TERMS_AT_ONCE = 100_000
MAX_STEPS = 100_000_000
MAX_CELLS = 10_000_000  # rows × strategies
_ROWS = 1000
_ACCURACY = {"rtol": 1e-8, "max_step": 0.02}  # of the replicator dynamic


def replicator(
    game: Game, start: Any = None, *, mutation: float = 0, horizon: float = 30
) -> pd.DataFrame:
    """Follow df/dt = f·(Af − fᵀAf) + mutation·(1/n − f) through time.

    Parameters
    ----------
    game : Game
    start : array_like or mapping, optional
        As in `trajectory`. Without mutation, a strategy that starts at 0 stays there.
    mutation : float
        The rate at which authors switch to a strategy drawn evenly from all n.
    horizon : float
        The time at which to stop.

    Returns
    -------
    DataFrame
        A row per `time` and a column per strategy. The rows are closest where the path bends.

    Examples
    --------
    >>> replicator(Game([[-1, 2], [0, 1]]), [0.9, 0.1]).iloc[-1].round(3).tolist()
    [0.5, 0.5]
    """
    payoffs = -regrets(game)
    mutation = checks.number("mutation", mutation, 0)
    horizon = checks.number("horizon", horizon, 0)
    span = horizon * (np.ptp(payoffs) + mutation)
    remedy = "Shorten the horizon, or rescale the payoffs."
    check_limit("horizon × (the payoffs' range + mutation)", span, MAX_SPAN, remedy)
    f = starting_population(game, start)[:, 0]
    # Time is rescaled to run from 0 to 1, so the payoffs and the rate are multiplied by it.
    if not horizon:
        times, path = np.zeros(1), f[None]
    elif mutation:
        times, path = _with_mutation(horizon * payoffs, f, horizon * mutation)
    else:
        times, path = _without_mutation(horizon * payoffs, f)
    return pd.DataFrame(
        path / path.sum(axis=1, keepdims=True),
        index=pd.Index(horizon * times, name="time"),
        columns=strategy_index(game),
    )


def _without_mutation(payoffs: np.ndarray, f: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The path in logarithms, so that a frequency too small for a float can grow back."""
    present = np.flatnonzero(f)
    among = payoffs[np.ix_(present, present)]

    def growth(_: float, logs: np.ndarray) -> np.ndarray:
        shares = np.exp(logs - logs.max())
        shares /= shares.sum()
        earned = among @ shares
        return earned - shares @ earned

    solved = scipy.integrate.solve_ivp(growth, (0, 1), np.log(f[present]), atol=1e-9, **_ACCURACY)
    logs = solved.y.T
    path = np.zeros((len(logs), len(f)))
    path[:, present] = np.exp(logs - logs.max(axis=1, keepdims=True))
    return solved.t, path


def _with_mutation(
    payoffs: np.ndarray, f: np.ndarray, rate: float
) -> tuple[np.ndarray, np.ndarray]:
    def change(_: float, shares: np.ndarray) -> np.ndarray:
        shares = shares / shares.sum()
        earned = payoffs @ shares
        return shares * (earned - shares @ earned) + rate * (1 / len(f) - shares)

    # Mutation keeps every frequency above about this, so errors must be small beside it.
    floor = rate / len(f) / (1 + rate + np.ptp(payoffs))
    error = max(1e-9 * floor, 1e-100)
    solved = scipy.integrate.solve_ivp(change, (0, 1), f, atol=error, **_ACCURACY)
    return solved.t, np.maximum(solved.y.T, 0)


def fixation(game: Game, *, size: int = 100, selection: float = 1) -> pd.DataFrame:
    """Find the chance that one mutant takes over a population of residents.

    One author copies another with probability 1 / (1 + exp(−selection·Δ)). Δ is the other's mean
    payoff less their own, each over the `size` − 1 others.

    Parameters
    ----------
    game : Game
    size : int
        N, the number of authors: at least 2.
    selection : float
        How much payoffs matter. At 0 there is only drift.

    Returns
    -------
    DataFrame
        Resident × mutant. It is 1/N where the two tie, and on the diagonal. A chance too small for
        a float is 0.

    Examples
    --------
    >>> fixation(Game([[3, 0], [5, 1]]), size=10).round(3).values.tolist()
    [[0.1, 0.902], [0.0, 0.1]]
    """
    return pd.DataFrame(
        np.exp(_log_fixation(game, size, selection)),
        index=strategy_index(game, "resident"),
        columns=strategy_index(game, "mutant"),
    )


def _checked_imitation(game: Game, size: int, selection: float) -> tuple[int, np.ndarray]:
    """The size, and the payoffs scaled so that a difference of their sums is selection·Δ."""
    payoffs = matrix_of(game)
    size = checks.whole("size", size, 2, MAX_SIZE)
    selection = checks.number("selection", selection, 0)
    exponent = size * (selection * float(np.ptp(payoffs)))
    remedy = "Lower the selection, or rescale the payoffs."
    check_limit("size × selection × the payoffs' range", exponent, MAX_EXPONENT, remedy)
    return size, (payoffs - payoffs.min()) * (selection / (size - 1))


def _log_fixation(game: Game, size: int, selection: float) -> np.ndarray:
    """Resident × mutant: −log Σⱼ exp(−s·(Δ₁ + … + Δⱼ)), where Δₖ is the lead of k mutants."""
    size, payoffs = _checked_imitation(game, size, selection)
    check_limit("strategies² × size", payoffs.size * size, MAX_TERMS, "Lower the size.")
    own = payoffs.diagonal()
    # What a mutant gains over a resident from meeting a resident, and from meeting a mutant.
    against_resident = payoffs.T - own[:, None]
    against_mutant = own - payoffs
    # With k mutants, Δₖ = level + slope·k. The level leaves out each author's meeting with itself.
    level = size * against_resident + (own[:, None] - own)
    slope = against_mutant - against_resident
    # A table of verdicts has only a few distinct pairs of level and slope, however large it is.
    # Each pair is held as one complex number, so that `unique` can find them.
    kinds, kind_of = np.unique((level + 1j * slope).ravel(), return_inverse=True)
    j = np.arange(size)
    logs = np.empty(len(kinds))
    chunk = 1 + _TERMS_AT_ONCE // size
    for first in range(0, len(kinds), chunk):
        part = slice(first, first + chunk)
        levels = kinds[part, None].real
        slopes = kinds[part, None].imag
        # The first j terms level + slope·k add up to j·level + slope·j(j + 1)/2.
        exponents = -j * (levels + slopes * ((j + 1) / 2))
        # Taking out the largest exponent keeps the sum from overflowing.
        top = exponents.max(axis=1)
        logs[part] = -top - np.log(np.exp(exponents - top[:, None]).sum(axis=1))
    return logs[kind_of].reshape(payoffs.shape)


def stationary(game: Game, *, size: int = 100, selection: float = 1) -> pd.Series:
    """Find how much of the time each strategy holds the population, if mutations are rare.

    Mutants are drawn evenly from the strategies, so a duplicate counts as one more. The arguments
    are those of `fixation`, and the result sums to 1.

    Examples
    --------
    >>> stationary(Game([[4, 0], [3, 2]]), size=10, selection=0.1).round(3).tolist()
    [0.332, 0.668]
    """
    logs = _log_weights(_log_fixation(game, size, selection))
    shares = np.exp(logs - logs.max())
    return pd.Series(shares / shares.sum(), index=strategy_index(game), name="share")


def _log_weights(rates: np.ndarray) -> np.ndarray:
    """The Grassmann–Taksar–Heyman elimination, on the logarithms of a chain's rates.

    It never subtracts, so it stays exact where rates underflow and an eigenvector would be noise.
    """
    for k in range(len(rates) - 1, 0, -1):
        # Take state k out, and send what entered it on to where it would have gone.
        rates[:k, k] -= np.logaddexp.reduce(rates[k, :k])
        np.logaddexp(rates[:k, :k], rates[:k, k, None] + rates[k, :k], out=rates[:k, :k])
    logs = np.zeros(len(rates))
    for k in range(1, len(rates)):
        logs[k] = np.logaddexp.reduce(logs[:k] + rates[:k, k])
    return logs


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
    size, payoffs = _checked_imitation(game, size, selection)
    mutation = checks.number("mutation", mutation, 0, 1)
    steps = checks.whole("steps", steps, 0, MAX_STEPS)
    if every is None:
        every = max(1, steps // _ROWS)
    every = checks.whole("every", every, 1)
    cells = (steps // every + 1) * len(payoffs)
    check_limit("The history's rows × strategies", cells, MAX_CELLS, "Raise every.")
    rng = random.Random(checks.whole("seed", seed))
    f = starting_population(game, start)[:, 0]
    recorded = [*range(0, steps, every), steps]
    history = np.zeros((len(recorded), len(payoffs)), dtype=int)
    states = _states(payoffs.tolist(), _authors(f, size), mutation, recorded, rng)
    for row, counts in enumerate(states):
        for strategy, count in counts.items():
            history[row, strategy] = count
    index = pd.Index(recorded, name="step")
    return pd.DataFrame(history, index=index, columns=strategy_index(game))


def _authors(f: np.ndarray, size: int) -> list[int]:
    """Each author's strategy. Those left over by rounding down go to the largest remainders."""
    counts = (f * size).astype(int)
    left_over = size - counts.sum()
    by_remainder = np.argsort(counts - f * size, kind="stable")
    counts[by_remainder[:left_over]] += 1
    return np.repeat(np.arange(len(f)), counts).tolist()


def _states(
    payoffs: list[list[float]],
    authors: list[int],
    mutation: float,
    recorded: list[int],
    rng: random.Random,
) -> Iterator[dict[int, int]]:
    """The counts of the strategies present, at each recorded step."""
    size = len(authors)
    counts = dict(Counter(authors))
    draw = rng.random
    rate = math.inf if mutation == 1 else -math.log1p(-mutation)

    def wait() -> int:
        """The steps to the next mutation, which are geometric."""
        if not rate:
            return 1 + MAX_STEPS
        return 1 + int(min(rng.expovariate(rate), MAX_STEPS))

    step = 0
    next_mutation = wait()
    for stop in recorded:
        while step < stop:
            if len(counts) > 1:
                step += 1
            elif next_mutation <= stop:
                step = next_mutation  # While all agree, nothing happens until a mutation.
            else:
                break
            author = int(draw() * size)
            old = authors[author]
            if step == next_mutation:
                new = rng.randrange(len(payoffs))
                next_mutation += wait()
            else:
                # Counting backwards, round the end of the list, picks anyone but the author.
                new = authors[author - 1 - int(draw() * (size - 1))]
                if new == old:
                    continue
                mine = payoffs[old]
                theirs = payoffs[new]
                lead = mine[old] - theirs[new]  # This takes out each one's meeting with itself.
                for strategy, count in counts.items():
                    lead += count * (theirs[strategy] - mine[strategy])
                # The author copies with the chance 1 / (1 + exp(−lead)). tanh cannot overflow.
                if 2 * draw() - 1 >= math.tanh(lead / 2):
                    continue
            authors[author] = new
            counts[new] = counts.get(new, 0) + 1
            counts[old] -= 1
            if not counts[old]:
                del counts[old]
        yield counts
