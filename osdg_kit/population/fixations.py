"""The chance that one mutant takes over a finite population of imitators."""

import numpy as np
import pandas as pd

from osdg_kit._core import checks
from osdg_kit.population.game import Game, matrix_of, strategy_index

MAX_SIZE = 1_000_000
MAX_TERMS = 2_000_000_000  # strategies² × size
# On size × selection × the payoffs' range. Logarithms this large still hold six decimals.
MAX_EXPONENT = 1e10
_TERMS_AT_ONCE = 100_000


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
        np.exp(log_fixation(game, size, selection)),
        index=strategy_index(game, "resident"),
        columns=strategy_index(game, "mutant"),
    )


def checked_imitation(game: Game, size: int, selection: float) -> tuple[int, np.ndarray]:
    """The size, and the payoffs scaled so that a difference of their sums is selection·Δ."""
    payoffs = matrix_of(game)
    size = checks.whole("size", size, 2, MAX_SIZE)
    selection = checks.number("selection", selection, 0)
    if (exponent := size * (selection * float(np.ptp(payoffs)))) > MAX_EXPONENT:
        raise ValueError(
            f"size × selection × the payoffs' range is {exponent:.3g}, and the limit is "
            f"{MAX_EXPONENT:.0e}. Lower the selection, or rescale the payoffs."
        )
    return size, (payoffs - payoffs.min()) * (selection / (size - 1))


def log_fixation(game: Game, size: int, selection: float) -> np.ndarray:
    """Resident × mutant: −log Σⱼ exp(−s·(Δ₁ + … + Δⱼ)), where Δₖ is the lead of k mutants."""
    size, payoffs = checked_imitation(game, size, selection)
    if payoffs.size * size > MAX_TERMS:
        raise ValueError(
            f"With {len(payoffs):,} strategies, size is at most {MAX_TERMS // payoffs.size:,}, "
            f"not {size:,}."
        )
    own = payoffs.diagonal()
    # What a mutant gains over a resident from meeting a resident, and from meeting a mutant.
    first, last = payoffs.T - own[:, None], own - payoffs
    # Δₖ = (N − k)·first + k·last, less the meeting that each does not have with itself.
    level, slope = size * first + (own[:, None] - own), last - first
    # Verdicts make only a few kinds of pair, however many strategies there are.
    kinds, kind_of = np.unique((level + 1j * slope).ravel(), return_inverse=True)
    j = np.arange(size)
    logs, chunk = np.empty(len(kinds)), 1 + _TERMS_AT_ONCE // size
    for at in range(0, len(kinds), chunk):
        some = kinds[at : at + chunk, None]
        exponents = -j * (some.real + some.imag * ((j + 1) / 2))
        top = exponents.max(axis=1)
        logs[at : at + chunk] = -top - np.log(np.exp(exponents - top[:, None]).sum(axis=1))
    return logs[kind_of].reshape(payoffs.shape)
