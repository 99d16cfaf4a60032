"""Where populations go under the logit dynamic: the flow, or steps of a fixed size."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from osdg_kit._core import checks
from osdg_kit.population.solver import newton
from osdg_kit.population.solver.catalogue import Catalogue, cells, separations
from osdg_kit.population.solver.response import Response

UNSETTLED = -1
# The flow's shortest and longest steps. The shortest bounds the work at any β, at the price
# that a very sharp response makes a population oscillate by about that much.
MIN_STEP, MAX_STEP = 1e-3, 1.25
# A start that is nearly at rest when time is up is allowed this many times as long.
_EXTENSION = 10
# The limit on work, counted as updates of one strategy's frequency. It comes to a few seconds.
MAX_WORK = 3e8

# What to measure in populations, given their cases: a column for each.
Observer = Callable[[np.ndarray, np.ndarray], np.ndarray]


def frequencies(f: np.ndarray, cases: np.ndarray) -> np.ndarray:
    return f


def checked_step(step: float | None) -> float | None:
    return None if step is None else checks.number("step", step, MIN_STEP, 1)


def describe(step: float | None) -> str:
    return "the flow df/dt = F(f) − f" if step is None else f"steps f ← f + {step:g}·(F(f) − f)"


class Integrator:
    """Advances many populations (columns) at once, each with its own time and step size."""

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
        self.step_size = np.full(len(cases), step or 0.05, dtype=self.f.dtype)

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
            elapsed = self.step_size
        self.time += elapsed
        return elapsed

    def _flow(self) -> np.ndarray:
        """A step of the Bogacki–Shampine pair, taken back where its error is too large."""
        f, h, k1 = self.f, self.step_size, self.velocity
        # Arrays are reused, so that they stay in the processor's cache.
        spare = np.empty_like(f)
        k2 = self._velocity(_plus(f, 0.5 * h, k1, out=spare))
        k3 = self._velocity(_plus(f, 0.75 * h, k2, out=spare))
        slope = _plus(k2, 4 / 3, k3, out=k3)
        moved = _plus(f, h / 3, _plus(slope, 2 / 3, k1, out=k2), out=k2)
        k4 = self._velocity(moved)
        slope -= np.multiply(_plus(k1, 1.8, k4, out=spare), 5 / 6, out=spare)
        error = np.abs(slope, out=slope).max(axis=0) * h / 12
        # Near rest the error must shrink with the speed, or a population would hover there.
        allowed = np.minimum(self.accuracy, 0.05 * h * np.abs(k1, out=spare).max(axis=0))
        ratio = error / (allowed + 10 * np.finfo(f.dtype).eps)
        refused = (ratio > 1) & (h > 1.01 * MIN_STEP)
        if len(back := refused.nonzero()[0]):
            moved[:, back], k4[:, back] = f.take(back, axis=1), k1.take(back, axis=1)
        self.f, self.velocity = moved, k4
        factor = np.minimum(np.maximum(0.8 / np.cbrt(ratio + 1e-9), 0.2), 3)
        self.step_size = np.minimum(np.maximum(h * factor, MIN_STEP), MAX_STEP)
        return h * ~refused

    def keep(self, columns: np.ndarray) -> None:
        self.f, self.velocity = self.f.take(columns, axis=1), self.velocity.take(columns, axis=1)
        self.cases, self.time = self.cases[columns], self.time[columns]
        self.step_size, self.response = self.step_size[columns], self.response.among(columns)


def _plus(a: np.ndarray, factor: np.ndarray | float, b: np.ndarray, out: np.ndarray) -> np.ndarray:
    """a + factor · b, written into `out`, which may be `b`."""
    np.multiply(factor, b, out=out)
    out += a
    return out


@dataclass(frozen=True)
class Outcomes:
    """What became of each start."""

    ends: np.ndarray  # its fixed point's place in the catalogue, or UNSETTLED
    averages: np.ndarray  # a column each: what was observed at that point, or its time average
    last: np.ndarray  # a column each: where an unsettled one was when its time was up
    horizon: float  # the time that every start was allowed

    def counts(self, points: int) -> np.ndarray:
        """How many starts ended at each of the catalogue's points."""
        return np.bincount(self.ends[self.ends != UNSETTLED], minlength=points)


def settle(
    catalogue: Catalogue,
    starts: np.ndarray,
    cases: np.ndarray,
    step: float | None,
    horizon: float,
    observe: Observer = frequencies,
    extension: float = _EXTENSION,
) -> Outcomes:
    """Follow `starts` until a fixed point captures them, or time is up.

    Points where they come to rest join the catalogue. For a start that never settles,
    `observe` is averaged over the second half of its time.
    """
    response = catalogue.response
    # Single precision is twice as fast, and far finer than the steps' own error.
    large = response.size > 16 and response.sharpness < 1e3
    integrator = Integrator(response.single_precision() if large else response, starts, cases, step)
    regions = _TrappingRegions(catalogue, step)
    ends = np.full(len(cases), UNSETTLED)
    averages = np.zeros(observe(starts[:, :1], cases[:1]).shape[:1] + ends.shape)
    live, last = np.arange(len(cases)), starts.copy()
    sums, duration = np.zeros_like(averages), np.zeros(len(cases))
    # The work is bounded, and counted in steps so that a slow machine gives the same answer.
    work, budget, reached = 0.0, MAX_WORK * max(1, horizon / 200), horizon
    steps = 0
    while len(live):
        averaging = integrator.time.max() > 0.4 * horizon or work > budget / 2
        batch = min(6 + steps // 8, 48) // 2 * 2
        for number in range(batch):
            elapsed = integrator.advance()
            # Every fourth step will do for the flow, but would miss part of a cycle of two steps.
            if averaging and (step or number % 4 == 0):
                weight = elapsed * ((integrator.time > horizon / 2) | (work > budget / 2))
                sums += weight * observe(integrator.f, integrator.cases)
                duration += weight
        steps += batch
        updates = integrator.f.size * len(response.masses)
        cost = updates * (1 + response.size / 100) / (1 + large) + 8000
        work += batch * cost * (1 if step is None else 0.2)

        speed = np.abs(integrator.velocity).max(axis=0)
        found = regions.capture(integrator.f, integrator.cases, speed)
        over = integrator.time >= np.where(speed < 1e-3, extension * horizon, horizon)
        if work > budget and (found == UNSETTLED).any():
            reached = min(horizon, float(integrator.time[found == UNSETTLED].min()))
            over[:] = True
        ends[live] = found
        lost = over & (found == UNSETTLED)
        if lost.any():
            # The last position counts a little, in case the work ran out before any averaging.
            last[:, live[lost]] = integrator.f[:, lost]
            seen = observe(integrator.f[:, lost], integrator.cases[lost])
            averages[:, live[lost]] = (sums[:, lost] + 1e-9 * seen) / (duration[lost] + 1e-9)
        going = np.flatnonzero(~over & (found == UNSETTLED))
        if len(going) < len(live):
            integrator.keep(going)
            live, sums, duration = live[going], sums.take(going, axis=1), duration[going]
    settled = ends != UNSETTLED
    averages[:, settled] = observe(catalogue.points, catalogue.cases)[:, ends[settled]]
    return Outcomes(ends, averages, last, reached)


class _TrappingRegions:
    """A small ball around each stable point, from which a population does not get away."""

    def __init__(self, catalogue: Catalogue, step: float | None) -> None:
        self.catalogue, self.step = catalogue, step
        # F is nearly linear within about 1 / sharpness of a point.
        linear = 1 / max(100, catalogue.response.sharpness)
        jitter = MIN_STEP * np.clip(catalogue.response.sharpness / 1000, 3, 15)
        self.reach = linear if step else max(linear, jitter)
        self.radii = np.empty(0)
        # Most populations reach a known point, so wait some rounds before looking for others.
        self.wait, self.failures = 4 if len(catalogue) else 0, 0

    def capture(self, f: np.ndarray, cases: np.ndarray, speed: np.ndarray) -> np.ndarray:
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
        self.catalogue.try_guesses(f[:, slow].astype(float), cases[slow], newton.Damping(0.5, 8))
        self.failures = 0 if len(self.catalogue) > known else self.failures + 1
        self.wait = 2 ** min(self.failures, 3)
        return found if self.failures else self._holding(f, cases, speed)

    def _holding(self, f: np.ndarray, cases: np.ndarray, speed: np.ndarray) -> np.ndarray:
        points = self.catalogue.points
        found = np.full(len(cases), UNSETTLED)
        if not len(self.catalogue):
            return found
        if len(self.radii) < len(self.catalogue):
            apart = separations(points, points)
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
            if self.catalogue.response.offsets is not None:
                distances[cases[part, None] != self.catalogue.cases[held]] = np.inf
            found[part] = held[distances.argmin(axis=1)]
        distance = np.abs(f - points.take(found, axis=1)).max(axis=0)
        inside = distance < np.maximum(self.radii[found], 1e-9 * at_rest)
        return np.where(inside & (self.catalogue.cases[found] == cases), found, UNSETTLED)
