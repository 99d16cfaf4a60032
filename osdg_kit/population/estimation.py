"""Estimating β from how many people chose each strategy."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy  # loads each of its parts at first use

from osdg_kit._core import checks, display
from osdg_kit._core.text import plural
from osdg_kit.population.game import Game, strategy_index, weights
from osdg_kit.population.settings import Authors, Settings
from osdg_kit.population.solver.catalogue import eigenvalues
from osdg_kit.population.solver.curves import trace_curves

# The default upper end of the search, as β × the payoffs' range.
_DEFAULT_SHARPNESS = 400
_SAMPLES = 2000  # for the p-value
_HALVINGS = 20  # of an arc of a curve, to place the estimate and the ends of its interval


class _Scored(NamedTuple):
    """A point of a curve, with the log-likelihood of the counts there."""

    score: float
    x: np.ndarray  # the frequencies, and then the family's coordinate


@dataclass(frozen=True, eq=False, repr=False)
class BetaFit(display.Displayed):
    """The β at which some logit equilibrium makes the counts most likely.

    Attributes
    ----------
    beta : float
        The estimate.
    low, high : float
        The likelihood-ratio interval. `high` is infinite if it reaches `beta_max`.
    level : float
        The interval's confidence level.
    table : DataFrame
        By strategy, the `observed` counts and those `expected` at that equilibrium.
    stable : bool
        Whether that equilibrium is stable under the flow.
    log_likelihood : float
        Σ count · log frequency.
    p_value : float
        The fraction of samples from that equilibrium that fit it no better than the counts.
    notes : tuple of str
        Whatever limits this result, in sentences.
    """

    beta: float
    low: float
    high: float
    level: float
    table: pd.DataFrame
    stable: bool
    log_likelihood: float
    p_value: float
    notes: tuple[str, ...]

    def _display(self) -> tuple[list[str], pd.DataFrame]:
        reach = f"to {self.high:.3g}" if math.isfinite(self.high) else "upwards"
        first = (
            f"β = {self.beta:.3g} from {plural(self.table['observed'].sum(), 'choice')}; "
            f"{100 * self.level:g}% interval from {self.low:.3g} {reach}."
        )
        return [first, *self.notes], self.table.round(2)


def fit_beta(
    game: Game,
    counts: Any,
    *,
    authors: Authors | None = None,
    level: float = 0.95,
    beta_max: float | None = None,
    seed: int = 0,
    effort: int = 1,
) -> BetaFit:
    """Estimate β, taking people's choices as independent draws from one logit equilibrium.

    Parameters
    ----------
    game : Game
    counts : array_like or mapping
        How many chose each strategy, in the game's order or by name (one left out gets 0).
    level : float
        The interval's confidence level.
    beta_max : float, optional
        The likelihood is maximised along every branch up to this: by default, 400 divided by the
        payoffs' range.
    authors, seed, effort
        As in `branches`.

    Examples
    --------
    >>> round(fit_beta(Game([[1, 1], [0, 0]]), [30, 10]).beta, 3)
    1.099
    """
    spread = Settings.of(game, 0, authors).spread
    observed = _checked_counts(game, counts)
    level = checks.number("level", level, 0.5, 0.9999)
    if beta_max is None:
        beta_max = _DEFAULT_SHARPNESS / spread if spread else 1
    family = Settings.of(game, checks.number("beta_max", beta_max, 0), authors).along_beta()
    found = trace_curves(family, step=None, seed=seed, effort=effort, name="beta")

    def log_frequencies(x: np.ndarray) -> np.ndarray:
        # From the logits, because a frequency may be far below the error in x.
        response = family.response(x[-1])
        logs = scipy.special.log_softmax(response.logits(x[:-1, None])[:, :, 0], axis=1)
        if len(logs) == 1:
            return logs[0]
        return scipy.special.logsumexp(logs, b=response.masses[:, None], axis=0)

    def scored(x: np.ndarray) -> _Scored:
        return _Scored(float(observed @ log_frequencies(x)), x)

    def halve(curve: list[_Scored], arcs: Iterable[int]) -> None:
        """Add a point in the middle of each arc. Arc k joins the points k and k + 1."""
        existing = [arc for arc in arcs if 0 <= arc < len(curve) - 1]
        for arc in sorted(existing, reverse=True):
            middle = found.tracer.between(curve[arc].x, curve[arc + 1].x, 0.5)
            if middle is not None:
                curve.insert(arc + 1, scored(middle))

    # Close in on the peak of each curve.
    curves = [[scored(node.x) for node in curve] for curve in found.curves]
    for curve in curves:
        for _ in range(_HALVINGS):
            peak = int(np.argmax([point.score for point in curve]))
            halve(curve, [peak - 1, peak])
    best = max(point.score for point in chain(*curves))

    # Then close in on the places where the likelihood falls to the edge of the interval.
    edge = best - scipy.special.chdtri(1, 1 - level) / 2
    for curve in curves:
        for _ in range(_HALVINGS):
            is_inside = [point.score >= edge for point in curve]
            halve(curve, np.flatnonzero(np.diff(is_inside)).tolist())
    points = sorted(chain(*curves), key=lambda point: point.x[-1])
    inside = [point.x[-1] for point in points if point.score >= edge]
    # Of the points that tie for best, to rounding error, take the one with the lowest β.
    rounding = 1e-13 * max(1, abs(best))
    x = next(point.x for point in points if point.score >= best - rounding)

    f = np.exp(log_frequencies(x))
    p_value = _p_value(observed, f, best, np.random.default_rng(seed))
    rates = eigenvalues(family.response(x[-1]), x[:-1, None], np.zeros(1, dtype=int))
    stable = bool(rates.real.max() < 1)
    notes = list(found.gaps)
    unbounded = inside[-1] == found.tracer.high
    if unbounded:
        notes.append(f"The counts set no upper limit: they also fit β = {family.high:.3g}.")
    if not stable:
        notes.append("The equilibrium that fits best is unstable.")
    if p_value < 0.01:
        notes.append("Even this equilibrium fits the counts badly, so do not lean on the interval.")
    table = {"observed": observed, "expected": observed.sum() * f}
    return BetaFit(
        beta=float(family.value(x[-1])),
        low=float(family.value(inside[0])),
        high=math.inf if unbounded else float(family.value(inside[-1])),
        level=level,
        table=pd.DataFrame(table, index=strategy_index(game)),
        stable=stable,
        log_likelihood=best,
        p_value=p_value,
        notes=tuple(notes),
    )


def _checked_counts(game: Game, counts: Any) -> np.ndarray:
    columns = weights(game, counts, "counts")
    if columns.shape[1] != 1:
        raise ValueError(f"counts must be one row of numbers, not {columns.shape[1]:,}.")
    if np.abs(columns - columns.round()).max() > 1e-6 or columns.sum() > 1e12:
        raise ValueError("counts must be whole numbers of people (up to 1e12), not shares.")
    return columns[:, 0].round().astype(np.int64)


def _p_value(observed: np.ndarray, f: np.ndarray, score: float, rng: np.random.Generator) -> float:
    """The fraction of samples from `f` whose deviance is at least that of the counts.

    β is not refitted to each sample, so this errs towards a good fit.
    """
    total = observed.sum()
    samples = rng.multinomial(total, f / f.sum(), _SAMPLES)
    xlogy = scipy.special.xlogy
    deviances = (xlogy(samples, samples / total) - xlogy(samples, f)).sum(axis=1)
    observed_deviance = xlogy(observed, observed / total).sum() - score
    return float(np.mean(deviances >= observed_deviance - 1e-9))
