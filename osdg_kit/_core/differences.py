"""The difference between two runs, with its 95% interval and its p-value, for any game.

A game lays each run out as cells, such as the opponents in a tournament, with some samples of
each. Every value lies from 0 to 1. tests/_core/test_differences.py simulates coverage and power.
"""

import math
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
import scipy  # loads each of its parts at first use

from osdg_kit._core import checks
from osdg_kit._core.display import Displayed

# If two runs happen to agree everywhere, their measured variance is 0, and the interval would
# claim certainty. So the variance is taken as if this many more samples had differed.
UNSEEN = 3


class Samples(NamedTuple):
    """One run. Cell i was to have `asked[i]` samples, and any of those that is NaN is unknown."""

    values: np.ndarray  # cells × samples
    asked: np.ndarray

    @classmethod
    def full(cls, values: np.ndarray) -> "Samples":
        """A run in which every cell was to have the same number of samples."""
        cells, samples = values.shape
        return cls(values, np.full(cells, samples))

    @property
    def complete(self) -> bool:
        return bool((_count(self.values) == self.asked).all())

    def filled(self, value: float) -> np.ndarray:
        """The values, with `value` in place of each unknown one."""
        was_asked = np.arange(self.values.shape[1]) < self.asked[:, None]
        return np.where(was_asked & np.isnan(self.values), value, self.values)


class Estimate(NamedTuple):
    """A mean difference, its standard error, and the degrees of freedom of Student's t."""

    mean: float
    error: float
    freedom: float = math.inf


# A design says what would be drawn afresh if the study were done again.
Design = Callable[[np.ndarray, np.ndarray], Estimate]


def same_cells(first: np.ndarray, second: np.ndarray) -> Estimate:
    """The cells are fixed, and every sample of either run is an independent draw."""
    difference = _mean(first) - _mean(second)
    variance = _variance_of_mean(first) + _variance_of_mean(second)
    return _over_cells(difference, variance, np.minimum(_count(first), _count(second)))


def matched_samples(first: np.ndarray, second: np.ndarray) -> Estimate:
    """The cells are fixed, and the two runs' samples come in pairs that may share their luck."""
    differences = first - second
    return _over_cells(_mean(differences), _variance_of_mean(differences), _count(differences))


def whole_episodes(first: np.ndarray, second: np.ndarray) -> Estimate:
    """Sample k has the same luck in every cell of both runs, so it is all one observation."""
    return matched_samples(first.mean(axis=0, keepdims=True), second.mean(axis=0, keepdims=True))


def new_strategies(first: np.ndarray, second: np.ndarray) -> Estimate:
    """The cells are a square table, and the strategies of its rows and columns are drawn afresh."""
    n = math.isqrt(len(first))
    difference = (_mean(first) - _mean(second)).reshape(n, n)
    # The jackknife leaves out each strategy in turn, with its row and its column.
    own = difference.sum(axis=0) + difference.sum(axis=1) - difference.diagonal()
    without = (difference.sum() - own) / (n - 1) ** 2
    variance = (n - 1) * without.var()
    # A kind of document can be so rare that one pool in twenty has none. The interval must reach
    # far enough for every cell that such a document would be in.
    p_common = 0.05 ** (1 / n)  # All n documents are then common one time in twenty.
    reach = 1 - p_common**2  # the chance that one of a cell's two documents is rare
    allowance = reach / scipy.stats.t.isf(0.025, n - 1)
    return Estimate(difference.mean(), math.sqrt(variance + allowance**2), n - 1)


def _over_cells(difference: np.ndarray, variance: np.ndarray, samples: np.ndarray) -> Estimate:
    # One sample has no variance to measure. All of its difference then counts as noise, which
    # errs on the safe side.
    variance = np.where(samples > 1, variance, difference**2)
    allowance = UNSEEN * np.mean(1 / samples**2)
    return Estimate(difference.mean(), math.sqrt(variance.sum() + allowance) / len(difference))


def _count(values: np.ndarray) -> np.ndarray:
    return np.isfinite(values).sum(axis=1)


def _mean(values: np.ndarray) -> np.ndarray:
    return np.nansum(values, axis=1) / np.maximum(_count(values), 1)


def _variance_of_mean(values: np.ndarray) -> np.ndarray:
    count = _count(values)
    squares = np.nansum((values - _mean(values)[:, None]) ** 2, axis=1)
    return squares / np.maximum(count * (count - 1), 1)


class Pair(NamedTuple):
    """Two runs over the same cells. A difference of 1 in their values is `scale` in the measure."""

    first: Samples
    second: Samples
    design: Design
    about: str = ""
    scale: float = 1.0

    def compare(self, comparisons: int = 1) -> dict[str, Any]:
        """The first less the second, with Bonferroni's correction for so many comparisons."""
        first, second = self.first, self.second
        # Unknown samples may have gone either way, so each end takes them at their worst.
        least = self.design(first.filled(0), second.filled(1))
        most = self.design(first.filled(1), second.filled(0))
        critical_t = scipy.stats.t.isf(0.025 / comparisons, least.freedom)
        low = max(least.mean - critical_t * least.error, -1)
        high = min(most.mean + critical_t * most.error, 1)
        errors_from_zero = max(least.mean / least.error, -most.mean / most.error)
        p = 2 * comparisons * scipy.stats.t.sf(errors_from_zero, least.freedom)

        in_both = (_count(first.values) > 0) & (_count(second.values) > 0)
        difference = math.nan
        if in_both.any():
            difference = (_mean(first.values) - _mean(second.values))[in_both].mean()
            # A few cells can differ by more than all of them could.
            low = min(low, difference)
            high = max(high, difference)
        known = _count(first.values).sum() + _count(second.values).sum()
        asked = first.asked.sum() + second.asked.sum()
        return {
            "difference": self.scale * difference,
            "low": self.scale * low,
            "high": self.scale * high,
            "p": min(p, 1.0),
            "known": f"{known:,} of {asked:,}",
            "about": self.about,
        }


class Differences(Displayed, pd.DataFrame):
    """A row for each comparison. Whatever is derived from it is a plain table.

    Its columns are the `difference` over what both runs answered, the ends `low` and `high` of its
    95% interval, `p`, how many samples are `known`, and what the interval is `about`.

    Attributes
    ----------
    methods : str
        For a paper: how each of these runs was made, from its folder, and how they were compared.
    """

    _metadata: ClassVar[list[str]] = ["methods", "_heading"]
    methods = ""
    _heading = ""

    def _display(self) -> tuple[list[str], pd.DataFrame]:
        return [self._heading], pd.DataFrame(self)


def tabulate(
    pairs: Mapping[str, Pair], measure: str, corrected: bool, runs: list[str], design: str
) -> Differences:
    """Compare each pair. `measure`, `runs` and `design` are the game's words for the methods."""
    checks.one_of("value of corrected", corrected, [True, False])
    comparisons = 1
    level = "Each interval is a 95% interval by itself."
    if corrected and len(pairs) > 1:
        comparisons = len(pairs)
        level = (
            "Intervals (95%) and p-values have Bonferroni's correction for "
            f"{comparisons} comparisons."
        )
    rows = [pair.compare(comparisons) for pair in pairs.values()]
    table = Differences(rows, index=pd.Index(list(pairs), name="comparison"))
    table._heading = f"Differences in {measure}. {level}"
    analysis = (
        f"We compared {measure}. {design} A missing sample was taken as unknown: each end of an "
        f"interval gives it the least favourable value. {level}"
    )
    table.methods = "\n\n".join([*runs, analysis])
    return table


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def labelled(runs: Any) -> dict[str, Any]:
    """Runs by label, from a dict, a list, or one run. A list's runs go by their paths or places."""
    if isinstance(runs, Mapping):
        by_label = {str(label): run for label, run in runs.items()}
    else:
        if not isinstance(runs, list | tuple):
            runs = [runs]
        by_label = {}
        for place, run in enumerate(runs, start=1):
            if is_path(run):
                by_label[Path(run).as_posix()] = run
            else:
                by_label[f"run {place}"] = run
    if len(by_label) < len(runs):
        raise ValueError("A run is listed twice. List each once, under a label of its own.")
    return by_label


def open_runs(
    sources: Mapping[str, Any], load: Callable[[Any], Any], kind: Any, what: str, least: int = 2
) -> dict[str, Any]:
    """Each run by its label, loaded if it is a path. `what` is the class `kind` in words."""
    if len(sources) < least:
        raise ValueError("A comparison needs two runs or more, in a list or in a dict by label.")
    runs = {}
    for label, run in sources.items():
        if is_path(run):
            run = load(run)
        if not isinstance(run, kind):
            raise ValueError(f"{label} must be {what} or its folder, not a {type(run).__name__}.")
        runs[label] = run
    return runs


def marked(label: str, complete: bool) -> str:
    """A label that says so if its run has gaps, since it goes into every table and figure."""
    if complete:
        return label
    return f"{label} (incomplete)"
