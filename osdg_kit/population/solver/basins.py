"""Basins of attraction, estimated from uniformly drawn starts."""

import numpy as np

from osdg_kit._core import checks
from osdg_kit.population.solver import dynamics
from osdg_kit.population.solver.catalogue import Catalogue
from osdg_kit.population.solver.response import Response
from osdg_kit.population.solver.search import MAX_EFFORT

MAX_STARTS = 100_000
MAX_FREQUENCIES = 5_000_000  # starts × strategies × types × candidates
# Fewer starts than this are all followed to the end.
_MIN_STARTS_TO_SAMPLE = 600
MIN_SAMPLE = 20


class Options:
    """How to solve: the checked arguments, as `equilibria` describes them."""

    def __init__(
        self,
        response: Response,
        step: float | None = None,
        starts: int = 2000,
        seed: int = 0,
        effort: int = 1,
        horizon: float | None = None,
        *,
        rough_averages: bool = False,
    ) -> None:
        self.rough_averages = rough_averages  # If so, no start is followed far round a cycle.
        self.step = dynamics.checked_step(step)
        self.seed = checks.whole("seed", seed)
        self.effort = checks.whole("effort", effort, 0, MAX_EFFORT)
        if horizon is None:
            horizon = max(200, 1000 * (self.step or 0))
            if self.effort == 0:
                horizon /= 5
        self.horizon = checks.number("horizon", horizon, 1, 10_000)
        self.cases = 1 if response.offsets is None else response.offsets.shape[2]
        self.starts = checked_starts(starts, response, self.cases)
        # Only the search draws from this, so that it cannot change the starts.
        self.rng = np.random.default_rng([self.seed, 1])

    def settle(
        self, catalogue: Catalogue, observe: dynamics.Observer = dynamics.frequencies
    ) -> dynamics.Outcomes:
        """Follow uniformly drawn starts: the same in each case, so that chance favours none."""
        shape = self.starts, catalogue.response.size
        draws = np.random.default_rng(self.seed).standard_exponential(shape).T
        origins = np.tile(draws / draws.sum(axis=0), self.cases)
        cases = np.arange(self.cases).repeat(self.starts)
        sample_size = max(MIN_SAMPLE, self.starts // 10)
        if len(cases) < _MIN_STARTS_TO_SAMPLE or self.effort > 1:
            return dynamics.settle(catalogue, origins, cases, self.step, self.horizon, observe)

        # Following every start round a cycle is most of the cost, and says little. So those
        # still moving after a fifth of the time go on only if any of a sample then settles.
        first = dynamics.settle(
            catalogue, origins, cases, self.step, self.horizon / 5, observe, stop_at_cycles=True
        )
        ends, averages, last = first.ends, first.averages, first.last
        time_left = self.horizon - first.horizon
        horizon = self.horizon

        def follow(chosen: np.ndarray) -> None:
            """Follow the starts that this mask marks for the time that is left."""
            nonlocal horizon
            if not chosen.any():
                return
            which = np.flatnonzero(chosen)
            later = dynamics.settle(
                catalogue,
                last[:, which],
                cases[which],
                self.step,
                time_left,
                observe,
                stop_at_cycles=self.rough_averages,
            )
            ends[which] = later.ends
            averages[:, which] = later.averages
            last[:, which] = later.last
            horizon = min(horizon, self.horizon - (time_left - later.horizon))

        moving = ends == dynamics.UNSETTLED
        place_in_case = moving.reshape(self.cases, -1).cumsum(axis=1).ravel()
        sample = moving & (place_in_case <= sample_size)
        follow(sample)
        settling = np.isin(cases, cases[sample & (ends != dynamics.UNSETTLED)])
        follow(moving & ~sample & settling)
        # The starts that were given up on take the time average of their case's sample.
        cycling = moving & ~sample & ~settling
        for case in np.unique(cases[cycling]):
            own = cases == case
            averages[:, cycling & own] = averages[:, sample & own].mean(axis=1, keepdims=True)
        return dynamics.Outcomes(ends, averages, last, horizon)


def checked_starts(starts: int, response: Response, cases: int = 1) -> int:
    """`starts`, if so many populations fit in memory."""
    starts = checks.whole("starts", starts, 1, MAX_STARTS)
    room = MAX_FREQUENCIES // (response.size * len(response.masses) * cases)
    if starts > room:
        raise ValueError(
            f"A game of this size has room for {room:,} starts, not {starts:,}. Use fewer starts "
            "or, in a scan, fewer candidates."
        )
    return starts
