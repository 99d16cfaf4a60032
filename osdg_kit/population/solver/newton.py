"""Newton's method for fixed points of the logit response, from many guesses at once.

`solve` gives exact roots. `sift` is a rough first pass over the guesses of many small responses.
Most guesses lead nowhere, or to a point that another has found, and it finds that out at a fraction
of the cost.
"""

from typing import NamedTuple

import numpy as np

from osdg_kit._core.errors import checkpoint
from osdg_kit.population.solver.response import Response

# Entries of the Jacobians that are held at one time.
_BATCH = 400_000
# Beyond this, `sift`'s single precision cannot tell when a guess is nearly there.
MAX_SHARPNESS_TO_SIFT = 2e3
# A guess that `sift` must move more often is wandering. Others start nearer to where it would end.
_ROUGH_MOVES = 7


class Damping(NamedTuple):
    """The longest move, relative to the population's length, and how many moves are allowed.

    Over the first `annealing` of them, β rises from a fifth of its value.
    """

    longest: float
    moves: int
    annealing: int = 0

    def allowed(self, f: np.ndarray, move: np.ndarray) -> np.ndarray:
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
        logs = _moved(logs, p, change * damping.allowed(f, move), knee)
    return roots


def _moved(
    logs: np.ndarray, p: np.ndarray, change: np.ndarray, knee: np.ndarray | float
) -> np.ndarray:
    """log p, up to a constant, after a `change` in it that is made linearly above the knee."""
    above = np.maximum(p / knee, 1)
    # y is log(p / knee) below the knee, and p / knee − 1 above it. So it grows with log p at the
    # rate `above`. The last line turns y back into a logarithm.
    y = np.minimum(logs - np.log(knee), 0) + (above - 1) + above * change
    return np.minimum(y, 0) + np.log1p(np.maximum(y, 0))


def resolution(sharpness: float) -> float:
    """Rough roots that are this close are one, since F is all but linear between them."""
    return 0.1 / max(100, sharpness)


def sift(responses: list[Response], guesses: list[np.ndarray]) -> list[np.ndarray]:
    """The distinct rough roots that each response's guesses lead to, as each type's choices.

    The responses have one shape, and no offsets.
    """
    # For each guess, the response that it belongs to.
    owners = np.arange(len(guesses)).repeat([each.shape[2] for each in guesses])
    logs = np.log(np.maximum(np.concatenate(guesses, axis=2, dtype=np.float32), 1e-30))
    matrices = np.stack([each.matrices for each in responses], axis=-1, dtype=np.float32)
    masses = np.stack([each.masses for each in responses], axis=-1, dtype=np.float32)
    knees = np.array([1 / max(1, each.sharpness) for each in responses], dtype=np.float32)
    batches = 1 + len(owners) * matrices[..., 0].size // _BATCH
    parts = zip(np.array_split(logs, batches, 2), np.array_split(owners, batches), strict=True)
    with np.errstate(all="ignore"):
        roots = [_iterate_roughly(matrices, masses, knees, *part) for part in parts]
    p = np.concatenate(roots, axis=2)
    found = np.flatnonzero(np.isfinite(p).all(axis=(0, 1)))
    p = p[..., found].astype(float)
    owners = owners[found]
    # Keep one root from each cell of a grid as fine as its response's resolution.
    widths = np.array([resolution(each.sharpness) for each in responses])[owners]
    populations = (masses[:, None, owners] * p).sum(axis=0)
    first_in_cell, _ = cells(populations / widths, owners, 1)
    kept = np.sort(first_in_cell)
    boundaries = owners[kept].searchsorted(range(1, len(guesses)))
    return np.split(p[..., kept], boundaries, axis=2)


def _iterate_roughly(
    matrices: np.ndarray,
    masses: np.ndarray,
    knees: np.ndarray,
    logs: np.ndarray,
    owners: np.ndarray,
) -> np.ndarray:
    """The steps of `_iterate`, until a guess is nearly there. NaN for one that never is.

    In the subscripts, t is the type of author, i and j are strategies, and g is the guess.
    """
    n = logs.shape[1]
    ends = np.full_like(logs, np.nan)
    live = np.arange(len(owners))
    close = np.zeros(len(owners), dtype=bool)
    for iteration in range(_ROUGH_MOVES + 1):
        checkpoint()
        # Subnormal numbers are slow.
        p = np.exp(np.maximum(logs, -30))
        total = p.sum(axis=1, keepdims=True)
        p /= total
        logs = logs - np.log(total)
        ends[..., live[close]] = p[..., close]
        going = np.flatnonzero(~close)
        if not len(going) or iteration == _ROUGH_MOVES:
            break
        live, logs, p = (array.take(going, axis=-1) for array in (live, logs, p))
        matrix, mass, knee = (a.take(owners[live], axis=-1) for a in (matrices, masses, knees))
        weights = mass[:, None] * p
        f = weights.sum(axis=0)
        error = np.einsum("tijg,jg->tig", matrix, f) - logs
        error -= np.einsum("tig,tig->tg", p, error)[:, None]
        close = np.abs(error).max(axis=(0, 1)) < 0.02

        matrix -= np.einsum("tig,tijg->tjg", p, matrix)[:, None]
        system = np.empty((n, n + 1, len(live)), dtype=np.float32)
        np.einsum("tig,tijg->ijg", weights, matrix, out=system[:, :n])
        np.einsum("tig,tig->ig", weights, error, out=system[:, n])
        system.reshape(n * (n + 1), -1)[:: n + 2] -= 1  # Subtract the identity.
        move = _eliminate(system)
        change = error - np.einsum("tijg,jg->tig", matrix, move)
        logs = _moved(logs, p, change * LIGHT.allowed(f, move), knee)
    return ends


def _eliminate(system: np.ndarray) -> np.ndarray:
    """Solve [A | b] for each guess, on the last axis. LAPACK would take them one at a time.

    There is no pivoting, since a poor step costs only a guess.
    """
    for k in range(len(system)):
        row = system[k, k + 1 :]
        row /= system[k, k]
        system[k + 1 :, k + 1 :] -= system[k + 1 :, k, None] * row
    x = system[:, -1]
    for k in range(len(system) - 1, 0, -1):
        x[:k] -= system[:k, k] * x[k]
    return x


def cells(f: np.ndarray, cases: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray]:
    """Sort columns into the cells of a grid: each cell's first column, and each column's cell."""
    # The offset keeps round values, such as 0 and 1/2, away from the cells' edges.
    grid = np.vstack([np.floor(f / width + 0.382), cases]).T.astype(np.int64, order="C")
    # Each row is viewed as one block of bytes, which `unique` sorts far faster than rows.
    keys = grid.view(f"V{grid.itemsize * grid.shape[1]}").ravel()
    _, first, cell = np.unique(keys, return_index=True, return_inverse=True)
    return first, cell
