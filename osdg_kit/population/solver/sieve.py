"""A rough first pass of Newton's method over the guesses of many small responses at once.

Most guesses lead nowhere, or to a point that another has found. Here each costs a fraction of what
it does in `newton`, which then has only the few that are left to make exact.
"""

import numpy as np

from osdg_kit._core.errors import checkpoint
from osdg_kit.population.solver import newton
from osdg_kit.population.solver.catalogue import cells
from osdg_kit.population.solver.response import Response

# Beyond this, single precision cannot tell when a guess is nearly there.
MAX_SHARPNESS = 2e3
# Entries of the matrices that are held at one time.
_BATCH = 400_000
# A guess that needs more moves than this is wandering. Others start nearer to where it would end.
_MOVES = 7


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
        p = np.concatenate([_iterate(matrices, masses, knees, *part) for part in parts], axis=2)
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


def _iterate(
    matrices: np.ndarray,
    masses: np.ndarray,
    knees: np.ndarray,
    logs: np.ndarray,
    owners: np.ndarray,
) -> np.ndarray:
    """The steps of `newton`, until a guess is nearly there. NaN for one that never is.

    In the subscripts, t is the type of author, i and j are strategies, and g is the guess.
    """
    n = logs.shape[1]
    ends = np.full_like(logs, np.nan)
    live = np.arange(len(owners))
    close = np.zeros(len(owners), dtype=bool)
    for iteration in range(_MOVES + 1):
        checkpoint()
        # Subnormal numbers are slow.
        p = np.exp(np.maximum(logs, -30))
        total = p.sum(axis=1, keepdims=True)
        p /= total
        logs = logs - np.log(total)
        ends[..., live[close]] = p[..., close]
        going = np.flatnonzero(~close)
        if not len(going) or iteration == _MOVES:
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
        logs = newton.moved(logs, p, change * newton.LIGHT.share(f, move), knee)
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
