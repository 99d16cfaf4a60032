"""95% intervals: for a share from its counts, and for anything summed over independent units."""

from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

_Z = NormalDist().inv_cdf(0.975)
_CELLS = 2_000_000  # the most resampling weights held at once


def wilson(successes: ArrayLike, trials: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The ends of Wilson's interval for a share; NaN where there was no trial."""
    k = np.asarray(successes, float)
    n = np.asarray(trials, float)
    with np.errstate(invalid="ignore", divide="ignore"):
        half_width = _Z * np.sqrt(k * (n - k) / n + _Z**2 / 4)
    centre = k + _Z**2 / 2
    low = (centre - half_width) / (n + _Z**2)
    high = (centre + half_width) / (n + _Z**2)
    # Rounding must not leave a share of exactly 0 or 1 outside its own interval.
    low = np.where((k == 0) & (n > 0), 0.0, low)
    high = np.where((k == n) & (n > 0), 1.0, high)
    return low, high


def resampled_sums(units: ArrayLike, rng: np.random.Generator, draws: int = 1000) -> np.ndarray:
    """Bootstrap the column sums of `units`, which has a row for each independent unit.

    Returns draws × columns, all NaN with fewer than two units. Each draw takes n − 1 units and
    scales up (Rao and Wu), which keeps the variance unbiased when n is small.
    """
    table = np.asarray(units, float)
    n = len(table)
    if n < 2:
        return np.full((draws, table.shape[1]), np.nan)
    # Equal units are drawn together, so the cost grows with the distinct ones only.
    rows, counts = np.unique(table, axis=0, return_counts=True)
    batch = max(1, _CELLS // len(rows))
    sums = [
        rng.multinomial(n - 1, counts / n, size=min(batch, draws - done)) @ rows
        for done in range(0, draws, batch)
    ]
    return np.concatenate(sums) * n / (n - 1)


def central(samples: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The ends of the central 95% of `samples`, along the first axis. Both ends are samples."""
    return (
        np.quantile(np.asarray(samples, float), 0.025, axis=0, method="lower"),
        np.quantile(np.asarray(samples, float), 0.975, axis=0, method="higher"),
    )
