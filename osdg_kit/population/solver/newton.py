"""Newton's method for fixed points of the logit response, from many guesses at once."""

from typing import NamedTuple

import numpy as np

from osdg_kit.population.solver.response import Response

# Entries of the Jacobians that are held at one time.
_BATCH = 400_000


class Damping(NamedTuple):
    """The longest move, relative to the population's length, and how many moves are allowed.

    Over the first `annealing` of them, β rises from a fifth of its value.
    """

    longest: float
    moves: int
    annealing: int = 0

    def share(self, f: np.ndarray, move: np.ndarray) -> np.ndarray:
        """How much of its move each population may make."""
        return np.minimum(1, self.longest * np.sqrt((f * f).sum(0) / (move * move).sum(0)))


# Long moves find most points soonest. Short ones are needed where many strategies interact.
LIGHT = Damping(1.2, 14)
HEAVY = Damping(0.4, 36)
# Where even short moves mostly wander, a guess can find a point at a low β and follow it upwards.
ANNEALED = Damping(0.4, 40, annealing=28)


def tolerance(sharpness: float) -> float:
    """The residual below which a point counts as fixed."""
    return max(1e-12, 2e-14 * sharpness)


def solve(
    response: Response, guesses: np.ndarray, cases: np.ndarray, damping: Damping
) -> tuple[np.ndarray, np.ndarray]:
    """The fixed points that `guesses` lead to, and which guesses led to one.

    A guess is a column of frequencies, or one for each type of author.
    """
    types, n = len(response.masses), response.size
    logs = np.log(np.maximum(np.broadcast_to(guesses, (types, n, len(cases))), 1e-200))
    roots = np.full((n, len(cases)), np.nan)
    width = max(1, _BATCH // (types * n * n))
    with np.errstate(all="ignore"):
        for first in range(0, len(cases), width):
            part = slice(first, first + width)
            roots[:, part] = _iterate(response, logs[:, :, part], cases[part], damping)
        found = np.flatnonzero(residuals(response, roots, cases) <= tolerance(response.sharpness))
    return roots[:, found], found


def residuals(response: Response, f: np.ndarray, cases: np.ndarray) -> np.ndarray:
    """The largest entry of |F(f) − f|, for each column."""
    return np.abs(response(f, cases) - f).max(axis=0)


def _iterate(
    response: Response, logs: np.ndarray, cases: np.ndarray, damping: Damping
) -> np.ndarray:
    """Solve log p = logits(f) − constant for each type's choices p, where f is their mixture.

    That equation is nearly linear in p where p is large, and in log p where it is small. So
    each step is taken in a coordinate that is p above a knee and log p below it. This converges
    from much further away than steps in either alone, however sharp the response.
    """
    n = response.size
    knee = (0.2 if damping.annealing else 1) / max(1.0, response.sharpness)
    target = response
    limit = 10 * tolerance(response.sharpness)
    roots = np.full((n, len(cases)), np.nan)
    live = np.arange(len(cases))  # the guesses that are still moving
    close = np.zeros(len(cases), dtype=bool)
    for iteration in range(damping.moves + 40):
        annealing = iteration < damping.annealing
        response = target
        if annealing:
            response = target.scaled(0.2 + 0.8 * iteration / damping.annealing)
        p = np.exp(np.maximum(logs, -300))
        total = p.sum(axis=1, keepdims=True)
        p /= total
        logs = logs - np.log(total)
        f = response.mixed(p)
        error = response.logits(f, cases) - logs
        error -= (p * error).sum(axis=1, keepdims=True)
        size = np.abs(error).max(axis=(0, 1))
        # One step more than seems needed takes a root to the limit of floating point.
        done = close & (size <= limit)
        if not annealing:
            close = size < 1e-6
        # Beside a bifurcation convergence is slow, so guesses that are nearly there get more moves.
        largest_allowed = np.inf if iteration < damping.moves else 0.02
        going = ~done & (size < largest_allowed)
        if not going.all():
            roots[:, live[done]] = f[:, done]
            if not going.any():
                break
            live, cases, close = live[going], cases[going], close[going]
            logs, p, error, f = (array[..., going] for array in (logs, p, error, f))

        system = response.jacobians(p)
        # Subtract the identity. The small extra keeps an exactly singular system solvable.
        system.reshape(len(live), -1)[:, :: n + 1] -= 1 + 1e-13
        pull = response.mixed(p * error).T[:, :, None]
        try:
            move = np.linalg.solve(system, pull)[:, :, 0].T
        except np.linalg.LinAlgError:
            move = (np.linalg.pinv(system) @ pull)[:, :, 0].T
        change = error - response.matrices @ move
        change -= (p * change).sum(axis=1, keepdims=True)
        logs = moved(logs, p, change * damping.share(f, move), knee)
    return roots


def moved(
    logs: np.ndarray, p: np.ndarray, change: np.ndarray, knee: np.ndarray | float
) -> np.ndarray:
    """log p, up to a constant, after a `change` in it that is made linearly above the knee."""
    above = np.maximum(p / knee, 1)
    y = np.minimum(logs - np.log(knee), 0) + (above - 1) + above * change
    return np.minimum(y, 0) + np.log1p(np.maximum(y, 0))
