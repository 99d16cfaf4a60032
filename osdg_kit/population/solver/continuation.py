"""Pseudo-arclength continuation: following one curve of fixed points, through its folds."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import scipy  # loads each of its parts at first use

from osdg_kit.population.solver import newton
from osdg_kit.population.solver.catalogue import growth
from osdg_kit.population.solver.response import Family

FOLD, BRANCH_POINT, HOPF, FLIP = "fold", "branch point", "Hopf", "flip"
# The shortest and longest steps along a curve, and the angle in radians that one may turn through.
MIN_STEP = 1e-9
MAX_STEP = 0.025
MAX_TURN = 0.2
# Below this length a step cannot tell two curves that nearly cross from two that do.
_RESOLUTION = 1e-6


@dataclass(frozen=True, eq=False)
class Node:
    """A point of a curve."""

    x: np.ndarray  # the frequencies, then the family's coordinate s
    derivative: np.ndarray  # of F(f, s) − f, by x
    tangent: np.ndarray
    eigenvalues: np.ndarray  # of F's Jacobian, fastest growing first
    rates: np.ndarray  # their rates of growth
    kind: str | None = None  # of bifurcation

    @property
    def unstable(self) -> int:
        """The number of directions in which a disturbance grows."""
        return int(np.count_nonzero(self.rates > 0))


class Tracer:
    """Follows the curves of a family of responses, within a budget of evaluations.

    Without `stability` it finds no bifurcations, and is spared most of the cost: the eigenvalues.
    """

    def __init__(
        self,
        family: Family,
        budget: float,
        *,
        step: float | None = None,
        stability: bool = True,
    ) -> None:
        self.family = family
        self.budget = budget
        self.step = step
        self.stability = stability
        self._unit = np.eye(family.size + 1)
        # The range of the family's coordinate within which curves are followed.
        self.low = 0.0
        self.high = 1.0
        self.longest = MAX_STEP if stability else 4 * MAX_STEP
        self.stalled: list[float] = []  # the coordinates at which a curve could not be followed

    def curve(self, x: np.ndarray) -> list[Node]:
        """The whole curve through the fixed point `x`, in order."""
        derivative = self._linearised(x)[1]
        tangent = np.linalg.svd(derivative)[2][-1]
        if tangent[-1] < 0:
            tangent = -tangent
        seed = self._node(x, derivative, tangent)
        onward, closed = self._follow(seed)
        if closed:
            return [seed, *onward]
        back, _ = self._follow(replace(seed, tangent=-seed.tangent))
        return [*back[::-1], seed, *onward]

    def between(self, a: np.ndarray, b: np.ndarray, t: float) -> np.ndarray | None:
        """The point of the curve that lies a fraction `t` of the way from `a` to `b`."""
        found = self._correct(a + t * (b - a), b - a)
        return None if found is None else found[0]

    def passes(self, starts: np.ndarray, ends: np.ndarray, x: np.ndarray) -> bool:
        """Whether `x` is on one of the arcs from a row of `starts` to that of `ends`."""
        chords = ends - starts
        lengths = np.maximum(np.linalg.norm(chords, axis=1), 1e-15)
        shares = ((x - starts) * chords).sum(axis=1) / lengths**2
        gaps = np.linalg.norm(starts + shares.clip(0, 1)[:, None] * chords - x, axis=1)
        near = np.flatnonzero(gaps < MAX_TURN * lengths + 1e-7)
        for k in near[gaps[near].argsort()][:6]:
            if gaps[k] < 1e-8:
                return True
            point = self.between(starts[k], ends[k], shares[k])
            if point is not None and np.abs(point - x).max() < 1e-7:
                return True
        return False

    def _follow(self, seed: Node) -> tuple[list[Node], bool]:
        """The nodes after `seed`, and whether they come back to it."""
        nodes: list[Node] = []
        here = seed
        length = MAX_STEP / 4
        bend = np.zeros_like(seed.x)
        while self.budget > 0:
            s = here.x[-1]
            rise = here.tangent[-1]
            if (s <= self.low and rise < 0) or (s >= self.high and rise > 0):
                break
            there = self._advance(here, length, bend)
            closed = (
                there is not None
                and len(nodes) > 4
                and _norm(seed.x - here.x) < 2 * length + 1e-6
                and self.passes(here.x[None], there.x[None], seed.x)
            )
            if closed:
                there = seed
            events: list[Node] | None = []
            if there is not None and self.stability:
                events = self._events(here, there)
            if there is None or events is None:
                # The step failed, or jumped to another curve, so try a shorter one.
                length /= 2
                if length < MIN_STEP:
                    self.stalled.append(s)
                    break
                continue
            nodes += [*events, there]
            if closed:
                return nodes, True
            # The next step is up to twice as long, and aims to turn by 0.6 of what is allowed.
            turn = _norm(there.tangent - here.tangent)
            bend = (there.tangent - here.tangent) / length
            length = min(self.longest, length * min(2, 0.6 * MAX_TURN / (turn + 1e-9)))
            here = there
        return nodes, False

    def _advance(self, here: Node, length: float, bend: np.ndarray) -> Node | None:
        """Predict along the tangent, and correct across it. None if the step was too long."""
        guess = here.x + length * here.tangent
        normal = here.tangent
        # Starting from where the last step's `bend` leads, in the same plane, saves a correction.
        start = guess + length**2 / 2 * (bend - bend.dot(normal) * normal)
        if not self.low <= start[-1] <= self.high:
            start = guess
        if not self.low <= guess[-1] <= self.high:
            # The step would leave the range, so land exactly on its edge.
            edge = self.low if guess[-1] < self.low else self.high
            length = (edge - here.x[-1]) / here.tangent[-1]
            guess = here.x + length * here.tangent
            normal = self._unit[-1]
            guess[-1] = edge
            start = guess
        found = self._correct(start, normal)
        if found is None or _norm(found[0] - guess) > 0.6 * MAX_TURN * length + 1e-10:
            return None
        there = self._node(*found, here.tangent)
        if _norm(there.tangent - here.tangent) <= MAX_TURN:
            return there
        return None

    def _events(self, a: Node, b: Node) -> list[Node] | None:
        """The bifurcations between two nodes. None if the step jumped to another curve."""
        turned = a.tangent[-1] * b.tangent[-1] < 0
        # The rates that change sign. They are sorted, so these are consecutive.
        crossing = range(*sorted([a.unstable, b.unstable]))
        if not turned and not crossing:
            return []
        length = _norm(b.x - a.x)
        events: list[Node] = []
        for k in crossing:
            if events and abs(events[-1].rates[k]) < 1e-5:
                continue  # a complex pair crosses together, and is one bifurcation
            node = self._locate(a, b, k)
            value = node.eigenvalues[k]
            # This is 0 where the derivative loses rank, which is where two curves cross.
            least_singular = np.linalg.svd(node.derivative, compute_uv=False)[-1]
            if abs(node.rates[k]) > 1e-4 and length > _RESOLUTION:
                return None
            # An eigenvalue that crosses away from 1 makes a Hopf or a flip. One that crosses at 1
            # makes a fold if the curve turns and keeps its rank, and otherwise a branch point.
            if abs(value - 1) > 1e-3:
                kind = HOPF if abs(value.imag) > 1e-6 else FLIP
            elif turned and len(crossing) == 1 and least_singular > 1e-6:
                kind = FOLD
            elif least_singular < 1e-4 or length <= _RESOLUTION:
                kind = BRANCH_POINT
            else:
                return None
            events.append(replace(node, kind=kind))
        if turned and not crossing and min(abs(a.tangent[-1]), abs(b.tangent[-1])) > 1e-6:
            # A curve turns back with no change of stability at a pitchfork, where the derivative
            # is singular. Anywhere else, the step has jumped to another curve.
            node = self._locate(a, b, None)
            if np.linalg.svd(node.derivative, compute_uv=False)[-1] < 1e-3:
                return [node]
            if length > _RESOLUTION:
                return None
        return sorted(events, key=lambda node: float((node.x - a.x) @ a.tangent))

    def _locate(self, a: Node, b: Node, k: int | None) -> Node:
        """Where the k-th rate is 0 (with no k, where the curve turns), by the Illinois method."""

        def test(node: Node) -> float:
            return node.tangent[-1] if k is None else node.rates[k]

        at_a = test(a)
        at_b = test(b)
        heading = a.tangent
        # Close to a branch point the tangent is lost in rounding.
        enough = 1e-5 if k is None else 1e-10
        for _ in range(40):
            if min(abs(test(a)), abs(test(b))) < enough or np.abs(b.x - a.x).max() < 1e-11:
                break
            found = self._correct(a.x + at_a / (at_a - at_b) * (b.x - a.x), b.x - a.x)
            if found is None:
                break
            node = self._node(*found, heading)
            if _norm(node.tangent - heading) > 2 * MAX_TURN:
                # Near a branch point the secant step may land on the other curve, so bisect.
                found = self._correct((a.x + b.x) / 2, b.x - a.x)
                if found is None:
                    break
                node = self._node(*found, heading)
            if test(node) * at_b < 0:
                a, at_a = b, at_b
            else:
                at_a /= 2
            b, at_b = node, test(node)
        return min(a, b, key=lambda node: abs(test(node)))

    def _correct(self, x: np.ndarray, normal: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """Newton's method in the plane through `x` across `normal`: a point and its derivative."""
        only_s = not np.count_nonzero(normal[:-1])
        errors = np.zeros(len(x))  # The last entry stays 0, which keeps x in the plane.
        for _ in range(8):
            if not self.low <= x[-1] <= self.high:
                break
            errors[:-1], derivative, tolerance = self._linearised(x)
            if _largest(errors) <= tolerance:
                return x, derivative
            move = _solve(derivative, normal, errors)
            if not _largest(move) < self.longest:
                break
            if only_s:
                move[-1] = 0
            x = x - move
        return None

    def _linearised(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """F(f, s) − f, its derivative by x, and how small it can be made."""
        self.budget -= 1
        image, derivative, sharpness = self.family.linearised(x[:-1], float(x[-1]))
        return image - x[:-1], derivative - self._unit[:-1], newton.tolerance(sharpness)

    def _node(self, x: np.ndarray, derivative: np.ndarray, heading: np.ndarray) -> Node:
        self.budget -= 1
        tangent = _solve(derivative, heading, self._unit[-1])
        tangent /= _norm(tangent)
        if not self.stability:
            return Node(x, np.empty(0), tangent, np.empty(0), np.empty(0))
        values = _eigenvalues(derivative[:, :-1] + self._unit[:-1, :-1])
        rates = growth(values, self.step)
        order = (-rates).argsort()
        return Node(x, derivative, tangent, values[order], rates[order])


def stable_arcs(curve: list[Node]) -> list[bool]:
    """Whether the arc after each node is stable. At a bifurcation the top rate may be 0."""
    return [bool(a.rates[0] + b.rates[0] < 0) for a, b in pairwise(curve)]


# These call LAPACK directly. On arrays this small, NumPy's checks take longer than the arithmetic.


def _solve(rows: np.ndarray, last_row: np.ndarray, vector: np.ndarray) -> np.ndarray:
    matrix = np.concatenate([rows, last_row[None]])
    *_, solution, singular = scipy.linalg.lapack.dgesv(matrix, vector)
    if singular:
        return np.linalg.lstsq(matrix, vector)[0]
    return solution


def _eigenvalues(matrix: np.ndarray) -> np.ndarray:
    real, imaginary, *_, failed = scipy.linalg.lapack.dgeev(
        matrix, compute_vl=False, compute_vr=False
    )
    if failed:
        raise np.linalg.LinAlgError("Eigenvalues did not converge")
    return real + 1j * imaginary


def _largest(vector: np.ndarray) -> float:
    sizes = np.abs(vector)
    return sizes[sizes.argmax()]


def _norm(vector: np.ndarray) -> float:
    return math.sqrt(vector.dot(vector))
