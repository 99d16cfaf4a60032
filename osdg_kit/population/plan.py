"""How an analysis is run: its dynamic, its starts, and how long and hard it looks."""

from dataclasses import dataclass

import numpy as np

from osdg_kit._core import checks
from osdg_kit.population import dynamics
from osdg_kit.population.catalogue import Catalogue
from osdg_kit.population.response import Response, Setting
from osdg_kit.population.search import MOST_EFFORT

MOST_STARTS = 100_000
MOST_FREQUENCIES = 5_000_000  # starts × strategies × types × candidates
SCOUTS = 200


@dataclass(frozen=True, eq=False)
class Plan:
    """Checked arguments, as `equilibria` describes them."""

    step: float | None
    starts: int
    seed: int
    effort: int
    horizon: float
    cases: int
    rng: np.random.Generator  # for the search, so that the starts do not depend on it

    @classmethod
    def of(
        cls,
        setting: Setting,
        step: float | None,
        starts: int,
        seed: int,
        effort: int,
        horizon: float | None,
    ) -> "Plan":
        step, seed = dynamics.checked_step(step), checks.whole("seed", seed)
        effort = checks.whole("effort", effort, 0, MOST_EFFORT)
        if horizon is None:
            horizon = max(200, 1000 * (step or 0)) / (1 if effort else 5)
        horizon = checks.number("horizon", horizon, 1, 10_000)
        cases = max(1, len(setting.candidates))
        starts = checked_starts(starts, setting.response, cases)
        return cls(step, starts, seed, effort, horizon, cases, np.random.default_rng([seed, 1]))

    def settle(
        self, catalogue: Catalogue, observe: dynamics.Observer = dynamics.frequencies
    ) -> dynamics.Fates:
        """Follow uniformly drawn starts: the same in each case, so that chance favours none."""
        shape = self.starts, catalogue.response.size
        draws = np.random.default_rng(self.seed).standard_exponential(shape).T
        origins = np.tile(draws / draws.sum(axis=0), self.cases)
        cases = np.arange(self.cases).repeat(self.starts)
        if self.starts < 3 * SCOUTS or self.effort > 1:
            return dynamics.settle(catalogue, origins, cases, self.step, self.horizon, observe)

        def follow(which: np.ndarray, horizon: float) -> dynamics.Fates:
            # Always from the origin, so that a start's fate does not depend on when it is asked.
            return dynamics.settle(
                catalogue, origins[:, which], cases[which], self.step, horizon, observe
            )

        # Following every start round a cycle is most of the cost, and says little. So those
        # still moving after a fifth of the time go on only if any of a sample then settles.
        first = follow(np.arange(len(cases)), self.horizon / 5)
        ends, averages, horizon = first.ends, first.averages, self.horizon
        for case in np.unique(cases[ends == dynamics.UNSETTLED]):
            moving = np.flatnonzero((ends == dynamics.UNSETTLED) & (cases == case))
            for group in np.split(moving, [SCOUTS] if len(moving) > SCOUTS else []):
                later = follow(group, self.horizon)
                ends[group], averages[:, group] = later.ends, later.averages
                horizon = min(horizon, later.horizon)
                if (later.ends == dynamics.UNSETTLED).all():
                    averages[:, moving[SCOUTS:]] = later.averages.mean(axis=1, keepdims=True)
                    break
        return dynamics.Fates(ends, averages, horizon)


def checked_starts(starts: int, response: Response, cases: int = 1) -> int:
    room = MOST_FREQUENCIES // (response.size * len(response.masses) * cases)
    if cases > 1 and room < checks.whole("starts", starts, 1):
        raise ValueError(
            f"This scan has room for {room:,} starts a candidate, not {starts:,}. "
            "Name fewer candidates, or use fewer starts."
        )
    return checks.whole("starts, in a game of this size,", starts, 1, min(MOST_STARTS, room))
