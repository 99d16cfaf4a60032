"""Where populations go under the logit dynamic: the flow, or steps of a fixed size."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from osdg_kit._core import checks
from osdg_kit.population.solver import newton
from osdg_kit.population.solver.catalogue import Catalogue, growth, separations
from osdg_kit.population.solver.response import Response

UNSETTLED = -1
# The flow's shortest and longest steps. The shortest bounds the work at any β, at the price
# that a very sharp response makes a population oscillate by about that much.
MIN_STEP, MAX_STEP = 1e-3, 1.25
# A start that is nearly at rest when time is up is allowed this many times as long.
_EXTENSION = 10
# The limit on work, counted as updates of one strategy's frequency. It comes to a few seconds.
MAX_WORK = 3e8
# Most starts have settled within so many steps. The rest are watched, in case they cycle.
_STEPS_UNWATCHED = 60

# What to measure in populations, given their cases: a column for each.
Observer = Callable[[np.ndarray, np.ndarray], np.ndarray]


def frequencies(f: np.ndarray, cases: np.ndarray) -> np.ndarray:
    """The default observer, which measures the populations themselves."""
    return f


def checked_step(step: float | None) -> float | None:
    """A user's step size, or None for the flow."""
    if step is None:
        return None
    return checks.number("step", step, MIN_STEP, 1)


def describe(step: float | None) -> str:
    """The dynamic, in words."""
    if step is None:
        return "the flow df/dt = F(f) − f"
    return f"steps f ← f + {step:g}·(F(f) − f)"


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
        self.response = response.among(cases)
        self.cases = cases
        self.step = step
        self.accuracy = accuracy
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
            self.f += self.step * self.velocity
            self.velocity = self._velocity(self.f)
            elapsed = self.step_size
        self.time += elapsed
        return elapsed

    def _flow(self) -> np.ndarray:
        """A step of the Bogacki–Shampine method, taken back where its error is too large.

        The textbook's formulas are in the comments. The code computes them in arrays that it
        reuses, so that they stay in the processor's cache.
        """
        f = self.f
        h = self.step_size
        k1 = self.velocity
        spare = np.empty_like(f)
        k2 = self._velocity(_plus(f, 0.5 * h, k1, out=spare))
        k3 = self._velocity(_plus(f, 0.75 * h, k2, out=spare))
        # moved = f + h·(2/9·k1 + 1/3·k2 + 4/9·k3)
        slope = _plus(k2, 4 / 3, k3, out=k3)
        moved = _plus(f, h / 3, _plus(slope, 2 / 3, k1, out=k2), out=k2)
        k4 = self._velocity(moved)
        # error = h·|−5/72·k1 + 1/12·k2 + 1/9·k3 − 1/8·k4|
        # `slope` is k2 + 4/3·k3, so this line makes it 12 times that sum.
        slope -= np.multiply(_plus(k1, 1.8, k4, out=spare), 5 / 6, out=spare)
        error = np.abs(slope, out=slope).max(axis=0) * h / 12
        # Near rest the error must shrink with the speed, or a population would hover there.
        allowed = np.minimum(self.accuracy, 0.05 * h * np.abs(k1, out=spare).max(axis=0))
        ratio = error / (allowed + 10 * np.finfo(f.dtype).eps)

        refused = ((ratio > 1) & (h > 1.01 * MIN_STEP)).nonzero()[0]
        elapsed = h.copy()
        if len(refused):
            moved[:, refused] = f.take(refused, axis=1)
            k4[:, refused] = k1.take(refused, axis=1)
            elapsed[refused] = 0
        self.f = moved
        self.velocity = k4
        factor = np.minimum(np.maximum(0.8 / np.cbrt(ratio + 1e-9), 0.2), 3)
        self.step_size = np.minimum(np.maximum(h * factor, MIN_STEP), MAX_STEP)
        return elapsed

    def keep(self, columns: np.ndarray) -> None:
        """Go on with only these populations."""
        self.f = self.f.take(columns, axis=1)
        self.velocity = self.velocity.take(columns, axis=1)
        self.cases = self.cases[columns]
        self.time = self.time[columns]
        self.step_size = self.step_size[columns]
        self.response = self.response.among(columns)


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

    @property
    def unsettled(self) -> float:
        """The fraction of the starts that reached no fixed point."""
        return float(np.mean(self.ends == UNSETTLED))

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
    *,
    stop_at_cycles: bool = False,
) -> Outcomes:
    """Follow `starts` until a fixed point captures them, or time is up.

    Points where they come to rest join the catalogue. For a start that never settles,
    `observe` is averaged over the second half of its time. `stop_at_cycles` gives up on a start
    as soon as it plainly cycles, which saves most of the work and leaves its average rough.
    """
    response = catalogue.response
    # Single precision is twice as fast, and far finer than the steps' own error.
    large = response.size > 16 or starts.size > 10_000
    single = large and response.sharpness < 1e3
    if single:
        response = response.single_precision()
    integrator = Integrator(response, starts, cases, step)
    regions = _TrappingRegions(catalogue, step)
    cycles = None
    measures = len(observe(starts[:, :1], cases[:1]))
    ends = np.full(len(cases), UNSETTLED)
    averages = np.zeros((measures, len(cases)))
    last = starts.copy()
    # The starts that are still being followed, and their running sums for the time average.
    live = np.arange(len(cases))
    sums = np.zeros_like(averages)
    duration = np.zeros(len(cases))
    # The work is bounded, and counted in steps so that a slow machine gives the same answer.
    work = 0.0
    budget = MAX_WORK * max(1, horizon / 200)
    reached = horizon
    steps = 0
    while len(live):
        # Looking for captured starts is costly, so it is done after a batch of steps. The batch
        # is even, so that it covers a cycle of two steps evenly.
        batch = min(6 + steps // 8, 48) // 2 * 2
        work_is_short = work > budget / 2
        if stop_at_cycles and cycles is None and steps >= _STEPS_UNWATCHED:
            cycles = _CycleWatch(integrator, horizon, regions.reach)
        averaging = integrator.time.max() > 0.4 * horizon or work_is_short
        for number in range(batch):
            elapsed = integrator.advance()
            if cycles is not None:
                cycles.note()
            # Every fourth step will do for the flow, but would miss part of a cycle of two steps.
            if averaging and (step or number % 4 == 0):
                weight = elapsed
                if not work_is_short:
                    weight = np.where(integrator.time > horizon / 2, elapsed, 0)
                sums += weight * observe(integrator.f, integrator.cases)
                duration += weight
        steps += batch
        work += _work(integrator, batch, single)

        speed = np.abs(integrator.velocity).max(axis=0)
        found = regions.capture(integrator.f, integrator.cases, speed)
        ends[live] = found
        unsettled = found == UNSETTLED
        out_of_time = integrator.time >= horizon
        slow = np.flatnonzero(out_of_time & (speed < 1e-3))
        if len(slow):
            # A start that is nearly at rest gets more time, unless it is by an unstable point.
            hovering = regions.beside_unstable(integrator.f[:, slow], integrator.cases[slow])
            out_of_time[slow] = hovering | (integrator.time[slow] >= extension * horizon)
        if work > budget and unsettled.any():
            reached = min(horizon, float(integrator.time[unsettled].min()))
            out_of_time[:] = True
        if cycles is not None:
            out_of_time |= cycles.repeating()
        given_up = unsettled & out_of_time
        if given_up.any():
            which = live[given_up]
            last[:, which] = integrator.f[:, given_up]
            # The last position counts a little, in case the work ran out before any averaging.
            seen = observe(integrator.f[:, given_up], integrator.cases[given_up])
            averages[:, which] = (sums[:, given_up] + 1e-9 * seen) / (duration[given_up] + 1e-9)
        going = np.flatnonzero(unsettled & ~out_of_time)
        if len(going) < len(live):
            integrator.keep(going)
            if cycles is not None:
                cycles.keep(going)
            live = live[going]
            sums = sums.take(going, axis=1)
            duration = duration[going]
    settled = ends != UNSETTLED
    averages[:, settled] = observe(catalogue.points, catalogue.cases)[:, ends[settled]]
    return Outcomes(ends, averages, last, reached)


def _work(integrator: Integrator, steps: int, single_precision: bool) -> float:
    """What so many steps cost, in the unit of MAX_WORK."""
    response = integrator.response
    updates = integrator.f.size * len(response.masses)
    cost = updates * (1 + response.size / 100)
    if single_precision:
        cost /= 2
    cost += 8000  # Python's own time, whatever the size of the arrays
    if integrator.step is None:
        return steps * cost
    return steps * cost * 0.2  # A fixed step is much cheaper than one of the flow.


class _CycleWatch:
    """Tells which populations plainly cycle, by the range that each frequency sweeps over.

    The steps are cut into stretches, each longer than the last, so that in the end one holds a
    whole turn. A population on a cycle then sweeps the same ranges in one stretch as in the next.
    """

    def __init__(self, integrator: Integrator, horizon: float, smallest: float) -> None:
        self.integrator = integrator
        self.horizon = horizon
        self.smallest = smallest  # A narrower range may be only the jitter around a fixed point.
        self.stretches = 0  # how many are complete
        self.earlier = np.full((2, *integrator.f.shape), np.inf)
        self._begin_stretch()

    def _begin_stretch(self) -> None:
        self.began = self.integrator.time.copy()
        self.steps_left = _STEPS_UNWATCHED * 1.25**self.stretches
        self.ranges = np.stack([self.integrator.f, self.integrator.f])

    def note(self) -> None:
        """Widen the ranges after a step."""
        lowest, highest = self.ranges
        np.minimum(lowest, self.integrator.f, out=lowest)
        np.maximum(highest, self.integrator.f, out=highest)
        self.steps_left -= 1

    def repeating(self) -> np.ndarray:
        """Which populations have just ended a stretch that repeats the one before."""
        if self.steps_left > 0:
            return np.zeros(len(self.began), dtype=bool)
        lowest, highest = self.ranges
        width = (highest - lowest).max(axis=0)
        change = np.abs(self.ranges - self.earlier).max(axis=(0, 1))
        duration = self.integrator.time - self.began
        self.earlier = self.ranges
        self.stretches += 1
        self._begin_stretch()
        # A slow spiral looks like a cycle. But at this pace it would keep half of its width for
        # all of the time that is allowed, so it could not settle either.
        steady = change < 0.5 * width * np.minimum(duration / self.horizon, 0.1)
        return steady & (width > self.smallest)

    def keep(self, columns: np.ndarray) -> None:
        """Go on with only these populations."""
        self.began = self.began[columns]
        self.ranges = self.ranges.take(columns, axis=2)
        self.earlier = self.earlier.take(columns, axis=2)


class _TrappingRegions:
    """A small ball around each stable point, from which a population does not get away."""

    def __init__(self, catalogue: Catalogue, step: float | None) -> None:
        self.catalogue = catalogue
        self.step = step
        # F is nearly linear within about 1 / sharpness of a point.
        self.reach = 1 / max(100, catalogue.response.sharpness)
        if step is None:
            # The flow's shortest step makes a population jitter, and the ball must hold that.
            jitter = MIN_STEP * np.clip(catalogue.response.sharpness / 1000, 3, 15)
            self.reach = max(self.reach, jitter)
        self.radii = np.empty(0)
        # Most populations reach a known point, so wait some rounds before looking for others.
        self.wait = 4 if len(catalogue) else 0
        self.failures = 0  # consecutive searches that found no new point

    def capture(self, f: np.ndarray, cases: np.ndarray, speed: np.ndarray) -> np.ndarray:
        """The point that holds each population, or UNSETTLED."""
        found = self._holding(f, cases, speed)
        self.wait -= 1
        free = np.flatnonzero(found == UNSETTLED)
        if self.wait > 0 or not len(free):
            return found
        # Slow populations may be near a point that is not known yet. Fast ones may be too,
        # if they jitter around it, so the slowest is tried in any case.
        slowest_first = free[speed[free].argsort(kind="stable")]
        count = int((speed[free] < 0.02).sum())
        slow = slowest_first[: max(1, min(count, 256))]
        # Populations that are close together would lead to one point, so try one of them.
        first_in_cell, _ = newton.cells(f[:, slow], cases[slow], 0.1)
        slow = slow[np.sort(first_in_cell)]
        slow = slow[: max(4, 4000 // len(f))]
        known = len(self.catalogue)
        self.catalogue.try_guesses(f[:, slow].astype(float), cases[slow], newton.Damping(0.5, 8))
        if len(self.catalogue) > known:
            self.failures = 0
            found = self._holding(f, cases, speed)
        else:
            self.failures += 1
        self.wait = 2 ** min(self.failures, 3)
        return found

    def beside_unstable(self, f: np.ndarray, cases: np.ndarray) -> np.ndarray:
        """Which populations are next to a point that plainly repels.

        A population that should circle such a point fast and closely can hover there instead,
        because the steps damp so quick a turn. More time would not settle it.
        """
        repelling = growth(self.catalogue.eigenvalues, self.step).max(axis=1) > 0.05
        near = separations(self.catalogue.points[:, repelling], f) < self.reach
        same_case = self.catalogue.cases[repelling, None] == cases
        return (near & same_case).any(axis=0)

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
        if at_rest.any():
            held = np.arange(len(self.radii))
        else:
            held = np.flatnonzero(self.radii)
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
        radius = self.radii[found]
        inside = (distance < radius) | (at_rest & (distance < 1e-9))
        return np.where(inside & (self.catalogue.cases[found] == cases), found, UNSETTLED)
