"""Pseudo-arclength continuation: following one curve of fixed points, through its folds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from osdg_kit.population.solver import newton
from osdg_kit.population.solver.catalogue import growth
from osdg_kit.population.solver.response import Response

FOLD, BRANCH_POINT, HOPF, FLIP = "fold", "branch point", "Hopf", "flip"
# Steps along a curve, and the angle in radians through which it may turn in one.
MIN_STEP, MAX_STEP, MAX_TURN = 1e-9, 0.025, 0.2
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
        return int((self.rates > 0).sum())


class Tracer:
    """Follows the curves of a family of responses, within a budget of evaluations.

    Without `stability` it finds no bifurcations, and is spared most of the cost: the eigenvalues.
    """

    def __init__(
        self,
        response_at: Callable[[float], Response],
        budget: float,
        *,
        step: float | None = None,
        stability: bool = True,
    ) -> None:
        self.response_at, self.budget, self.step = response_at, budget, step
        self.stability = stability
        self.low, self.high = 0.0, 1.0
        self.longest = MAX_STEP if stability else 4 * MAX_STEP
        self.stalled: list[float] = []

    def curve(self, x: np.ndarray) -> list[Node]:
        """The whole curve through the fixed point `x`, in order."""
        derivative = self._linearised(x)[1]
        tangent = np.linalg.svd(derivative)[2][-1]
        seed = self._node(x, derivative, tangent if tangent[-1] >= 0 else -tangent)
        onward, closed = self._follow(seed)
        back = [] if closed else self._follow(replace(seed, tangent=-seed.tangent))[0]
        return [*back[::-1], seed, *onward]

    def between(self, a: np.ndarray, b: np.ndarray, t: float) -> np.ndarray | None:
        """The point of the curve that lies a share `t` of the way from `a` to `b`."""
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
            point = x if gaps[k] < 1e-8 else self.between(starts[k], ends[k], shares[k])
            if point is not None and np.abs(point - x).max() < 1e-7:
                return True
        return False

    def _follow(self, seed: Node) -> tuple[list[Node], bool]:
        """The nodes after `seed`, and whether they come back to it."""
        nodes: list[Node] = []
        here, length = seed, MAX_STEP / 4
        while self.budget > 0:
            s, rise = here.x[-1], here.tangent[-1]
            if (s <= self.low and rise < 0) or (s >= self.high and rise > 0):
                break
            there = self._advance(here, length)
            closed = (
                there is not None
                and len(nodes) > 4
                and self.passes(here.x[None], there.x[None], seed.x)
            )
            there = seed if closed else there
            events = self._events(here, there) if there and self.stability else []
            if there is None or events is None:
                length /= 2
                if length < MIN_STEP:
                    self.stalled.append(s)
                    break
                continue
            nodes += [*events, there]
            if closed:
                return nodes, True
            turn = np.linalg.norm(there.tangent - here.tangent)
            here, length = there, min(self.longest, length * min(2, 0.6 * MAX_TURN / (turn + 1e-9)))
        return nodes, False

    def _advance(self, here: Node, length: float) -> Node | None:
        """Predict along the tangent, and correct across it. None if the step was too long."""
        guess, normal = here.x + length * here.tangent, here.tangent
        if not self.low <= guess[-1] <= self.high:
            edge = self.low if guess[-1] < self.low else self.high
            length = (edge - here.x[-1]) / here.tangent[-1]
            guess, normal = here.x + length * here.tangent, np.eye(len(guess))[-1]
            guess[-1] = edge
        found = self._correct(guess, normal)
        if found is None or np.linalg.norm(found[0] - guess) > 0.6 * MAX_TURN * length + 1e-10:
            return None
        there = self._node(*found, here.tangent)
        return there if np.linalg.norm(there.tangent - here.tangent) <= MAX_TURN else None

    def _events(self, a: Node, b: Node) -> list[Node] | None:
        """The bifurcations between two nodes. None if the step jumped to another curve."""
        length = np.linalg.norm(b.x - a.x)
        turned = a.tangent[-1] * b.tangent[-1] < 0
        crossing = range(*sorted([a.unstable, b.unstable]))
        events: list[Node] = []
        for k in crossing:
            if events and abs(events[-1].rates[k]) < 1e-5:
                continue  # a complex pair crosses together, and is one bifurcation
            node = self._locate(a, b, k)
            value = node.eigenvalues[k]
            rank = np.linalg.svd(node.derivative, compute_uv=False)[-1]
            if abs(node.rates[k]) > 1e-4 and length > _RESOLUTION:
                return None
            if abs(value - 1) > 1e-3:
                kind = HOPF if abs(value.imag) > 1e-6 else FLIP
            elif turned and len(crossing) == 1 and rank > 1e-6:
                kind = FOLD
            elif rank < 1e-4 or length <= _RESOLUTION:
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
            return None if length > _RESOLUTION else []
        return sorted(events, key=lambda node: float((node.x - a.x) @ a.tangent))

    def _locate(self, a: Node, b: Node, k: int | None) -> Node:
        """Where the k-th rate is 0 (with no k, where the curve turns), by the Illinois method."""

        def test(node: Node) -> float:
            return node.tangent[-1] if k is None else node.rates[k]

        at_a, at_b, heading = test(a), test(b), a.tangent
        # Close to a branch point the tangent is lost in rounding.
        enough = 1e-5 if k is None else 1e-10
        for _ in range(40):
            if min(abs(test(a)), abs(test(b))) < enough or np.abs(b.x - a.x).max() < 1e-11:
                break
            found = self._correct(a.x + at_a / (at_a - at_b) * (b.x - a.x), b.x - a.x)
            if found is None:
                break
            node = self._node(*found, heading)
            if np.linalg.norm(node.tangent - heading) > 2 * MAX_TURN:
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
        for _ in range(8):
            if not self.low <= x[-1] <= self.high:
                break
            error, derivative, tolerance = self._linearised(x)
            if np.abs(error).max() <= tolerance:
                return x, derivative
            move = _solve(np.vstack([derivative, normal]), np.append(error, 0))
            if not np.abs(move).max() < self.longest:
                break
            if not normal[:-1].any():
                move[-1] = 0
            x = x - move
        return None

    def _linearised(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """F(f, s) − f, its derivative by x, and how small it can be made."""
        self.budget -= 1
        f, s = x[:-1, None], x[-1]
        response = self.response_at(s)
        choices = response.choices(f)
        image = response.mixed(choices)
        shift = np.copysign(1e-7 / max(1, response.sharpness / 100), 0.5 - s)
        by_s = (self.response_at(s + shift)(f) - image) / shift
        derivative = np.hstack([response.jacobians(choices)[0] - np.eye(len(f)), by_s])
        return (image - f)[:, 0], derivative, newton.tolerance(response)

    def _node(self, x: np.ndarray, derivative: np.ndarray, heading: np.ndarray) -> Node:
        self.budget -= 1
        unit = np.eye(len(x))
        tangent = _solve(np.vstack([derivative, heading]), unit[-1])
        tangent /= np.linalg.norm(tangent)
        if not self.stability:
            return Node(x, np.empty(0), tangent, np.empty(0), np.empty(0))
        values = np.linalg.eigvals(derivative[:, :-1] + unit[:-1, :-1]).astype(complex)
        rates = growth(values, self.step)
        order = np.argsort(-rates)
        return Node(x, derivative, tangent, values[order], rates[order])


def stable_arcs(curve: list[Node]) -> list[bool]:
    """Whether the arc after each node is stable. At a bifurcation the top rate may be 0."""
    return [bool(a.rates[0] + b.rates[0] < 0) for a, b in pairwise(curve)]


def _solve(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    try:
        return np.linalg.solve(matrix, vector)
    except np.linalg.LinAlgError:
        return np.linalg.lstsq(matrix, vector)[0]
