"""Where populations go under the logit dynamic: the flow, or steps of a fixed size."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from osdg_kit._core import checks
from osdg_kit.population import newton
from osdg_kit.population.catalogue import Catalogue, cells
from osdg_kit.population.response import Response

UNSETTLED = -1
# The flow's shortest and longest steps. A response too sharp for the shortest is followed with
# a jitter of about that size, which bounds the work at any β.
SHORTEST, LONGEST = 1e-3, 1.25
# A start that is nearly at rest when time is up is allowed this many times as long.
GRACE = 10
# The limit on work, in steps of one frequency: some seconds' worth.
WORK = 3e8

# What to measure in populations, given their cases: a column for each.
Observer = Callable[[np.ndarray, np.ndarray], np.ndarray]


def frequencies(f: np.ndarray, cases: np.ndarray) -> np.ndarray:
    return f


def checked_step(step: float | None) -> float | None:
    return None if step is None else checks.number("step", step, SHORTEST, 1)


def describe(step: float | None) -> str:
    return "the flow df/dt = F(f) − f" if step is None else f"steps f ← f + {step:g}·(F(f) − f)"


class Motion:
    """Populations (columns) on the move, each with its own clock."""

    def __init__(
        self,
        response: Response,
        f: np.ndarray,
        cases: np.ndarray,
        step: float | None,
        accuracy: float = 1e-3,
    ) -> None:
        self.response, self.cases = response.among(cases), cases
        self.step, self.accuracy = step, accuracy
        self.f = f.astype(response.matrices.dtype, order="C")
        self.velocity = self._velocity(self.f)
        self.time = np.zeros(len(cases))
        self.stride = np.full(len(cases), step or 0.05, dtype=self.f.dtype)

    def _velocity(self, f: np.ndarray) -> np.ndarray:
        velocity = self.response(f)
        velocity -= f
        return velocity

    def advance(self) -> np.ndarray:
        """Take one step, and return the time that it took each population."""
        if self.step is None:
            elapsed = self._flow()
        else:
            self.f += self.velocity if self.step == 1 else self.step * self.velocity
            self.velocity = self._velocity(self.f)
            elapsed = self.stride
        self.time += elapsed
        return elapsed

    def _flow(self) -> np.ndarray:
        """A step of the Bogacki–Shampine pair, taken back where its error is too large."""
        f, h, k1 = self.f, self.stride, self.velocity
        k2 = self._velocity(_plus(f, 0.5 * h, k1))
        k3 = self._velocity(_plus(f, 0.75 * h, k2))
        slope = _plus(k2, 4 / 3, k3)
        moved = _plus(f, h / 3, _plus(slope, 2 / 3, k1))
        k4 = self._velocity(moved)
        slope -= _plus(k1, 1.8, k4) * (5 / 6)
        error = np.abs(slope, out=slope).max(axis=0) * h / 12
        # Near rest the error must shrink with the speed, or a population would hover there.
        allowed = np.minimum(self.accuracy, 0.05 * h * np.abs(k1).max(axis=0))
        ratio = error / (allowed + 10 * np.finfo(f.dtype).eps)
        refused = (ratio > 1) & (h > 1.01 * SHORTEST)
        if refused.any():
            back = np.flatnonzero(refused)
            moved[:, back], k4[:, back] = f[:, back], k1[:, back]
        self.f, self.velocity = moved, k4
        factor = np.minimum(np.maximum(0.8 / np.cbrt(ratio + 1e-9), 0.2), 3)
        self.stride = np.minimum(np.maximum(h * factor, SHORTEST), LONGEST)
        return h * ~refused

    def keep(self, columns: np.ndarray) -> None:
        self.f, self.velocity = self.f.take(columns, axis=1), self.velocity.take(columns, axis=1)
        self.cases, self.time = self.cases[columns], self.time[columns]
        self.stride, self.response = self.stride[columns], self.response.among(columns)


def _plus(a: np.ndarray, factor: np.ndarray | float, b: np.ndarray) -> np.ndarray:
    """a + factor · b, with one new array instead of two."""
    result = factor * b
    result += a
    return result


@dataclass(frozen=True)
class Fates:
    """What became of each start."""

    ends: np.ndarray  # its fixed point's place in the catalogue, or UNSETTLED
    averages: np.ndarray  # a column each: what was observed at that point, or its time average
    last: np.ndarray  # a column each: where an unsettled one was when its time was up
    horizon: float  # the time that every start was allowed


def settle(
    catalogue: Catalogue,
    starts: np.ndarray,
    cases: np.ndarray,
    step: float | None,
    horizon: float,
    observe: Observer = frequencies,
    grace: float = GRACE,
) -> Fates:
    """Follow `starts` until a fixed point captures them, or time is up.

    Points where they come to rest join the catalogue. For a start that never settles,
    `observe` is averaged over the second half of its time.
    """
    response = catalogue.response
    # Single precision is twice as fast, and far finer than the steps' own error.
    large = response.size > 16 and response.sharpness < 1e3
    motion = Motion(response.single_precision() if large else response, starts, cases, step)
    traps = _Traps(catalogue, step)
    ends = np.full(len(cases), UNSETTLED)
    averages = np.zeros(observe(starts[:, :1], cases[:1]).shape[:1] + ends.shape)
    live, last = np.arange(len(cases)), starts.copy()
    sums, watched = np.zeros_like(averages), np.zeros(len(cases))
    # The work is bounded, and counted in steps so that every machine gives the same answer.
    effort, budget, reached = 0.0, WORK * max(1, horizon / 200), horizon
    steps = 0
    while len(live):
        watching = motion.time.max() > 0.4 * horizon or effort > budget / 2
        batch = min(6 + steps // 8, 48) // 2 * 2
        for number in range(batch):
            elapsed = motion.advance()
            # The flow is smooth enough to sample. Steps could fall into time with the sampling.
            if watching and (step or number % 4 == 0):
                weight = elapsed * ((motion.time > horizon / 2) | (effort > budget / 2))
                sums += weight * observe(motion.f, motion.cases)
                watched += weight
        steps += batch
        cost = motion.f.size * len(response.masses) * (1 + response.size / 100) / (1 + large) + 8000
        effort += batch * cost * (1 if step is None else 0.2)

        speed = np.abs(motion.velocity).max(axis=0)
        found = traps.catch(motion.f, motion.cases, speed)
        over = motion.time >= np.where(speed < 1e-3, grace * horizon, horizon)
        if effort > budget and (found == UNSETTLED).any():
            reached = min(horizon, float(motion.time[found == UNSETTLED].min()))
            over[:] = True
        ends[live] = found
        lost = over & (found == UNSETTLED)
        if lost.any():
            # The last position counts a little, in case the work ran out before any was watched.
            last[:, live[lost]] = motion.f[:, lost]
            seen = observe(motion.f[:, lost], motion.cases[lost])
            averages[:, live[lost]] = (sums[:, lost] + 1e-9 * seen) / (watched[lost] + 1e-9)
        going = np.flatnonzero(~over & (found == UNSETTLED))
        if len(going) < len(live):
            motion.keep(going)
            live, sums, watched = live[going], sums.take(going, axis=1), watched[going]
    settled = ends != UNSETTLED
    averages[:, settled] = observe(catalogue.points, catalogue.cases)[:, ends[settled]]
    return Fates(ends, averages, last, reached)


class _Traps:
    """A small ball around each stable point, from which a population does not get away."""

    def __init__(self, catalogue: Catalogue, step: float | None) -> None:
        self.catalogue, self.step = catalogue, step
        # F is nearly linear within about 1 / sharpness of a point.
        linear = 1 / max(100, catalogue.response.sharpness)
        jitter = SHORTEST * np.clip(catalogue.response.sharpness / 1000, 3, 15)
        self.reach = linear if step else max(linear, jitter)
        self.radii = np.empty(0)
        # Known points get a head start, which spares most calls of Newton's method.
        self.wait, self.failures = 4 if len(catalogue) else 0, 0

    def catch(self, f: np.ndarray, cases: np.ndarray, speed: np.ndarray) -> np.ndarray:
        """The point that holds each population, or UNSETTLED."""
        found = self._holding(f, cases, speed)
        self.wait -= 1
        free = np.flatnonzero(found == UNSETTLED)
        if self.wait > 0 or not len(free):
            return found
        # Slow populations may be near a point that is not known yet. Fast ones may be too,
        # if they jitter around it, so the slowest is tried in any case.
        free = free[speed[free].argsort(kind="stable")]
        slow = free[: max(1, min(int((speed[free] < 0.02).sum()), 256))]
        slow = slow[np.sort(cells(f[:, slow], cases[slow], 0.1)[0])]
        slow = slow[: max(4, 4000 // len(f))]
        known = len(self.catalogue)
        self.catalogue.try_guesses(f[:, slow].astype(float), cases[slow], newton.Pace(0.5, 8))
        self.failures = 0 if len(self.catalogue) > known else self.failures + 1
        self.wait = 2 ** min(self.failures, 3)
        return found if self.failures else self._holding(f, cases, speed)

    def _holding(self, f: np.ndarray, cases: np.ndarray, speed: np.ndarray) -> np.ndarray:
        points = self.catalogue.points
        found = np.full(len(cases), UNSETTLED)
        if not len(self.catalogue):
            return found
        if len(self.radii) < len(self.catalogue):
            apart = cdist(points.T, points.T, "chebyshev")
            apart[self.catalogue.cases[:, None] != self.catalogue.cases] = np.inf
            np.fill_diagonal(apart, np.inf)
            # A weakly stable point has a small basin.
            radii = self.reach * np.minimum(1, 2 * self.catalogue.margins(self.step))
            self.radii = np.minimum(radii, apart.min(axis=1) / 4)
        # An unstable point holds only a population that is at rest on it.
        at_rest = speed < 1e-13
        held = np.arange(len(self.radii)) if at_rest.any() else np.flatnonzero(self.radii)
        if not len(held):
            return found
        width = max(1, 1_000_000 // len(held))
        for first in range(0, len(cases), width):
            part = slice(first, first + width)
            # Squared distances, less a term that is the same for every point.
            distances = (points[:, held] ** 2).sum(axis=0) - 2 * f[:, part].T @ points[:, held]
            if self.catalogue.response.tilts is not None:
                distances[cases[part, None] != self.catalogue.cases[held]] = np.inf
            found[part] = held[distances.argmin(axis=1)]
        distance = np.abs(f - points.take(found, axis=1)).max(axis=0)
        inside = distance < np.maximum(self.radii[found], 1e-9 * at_rest)
        return np.where(inside & (self.catalogue.cases[found] == cases), found, UNSETTLED)
