"""The search for every fixed point, stable or not: where Newton's method is started."""

import numpy as np

from osdg_kit.population.catalogue import Catalogue
from osdg_kit.population.response import Response

MOST_EFFORT = 100
# Up to this many strategies, every face of the simplex gets a guess; one more each time that
# the effort doubles.
FACES = 10


def search(catalogue: Catalogue, rng: np.random.Generator, effort: float, case: int = 0) -> bool:
    """Add the fixed points of one case to `catalogue`. False if it stopped while finding more.

    The first round tries the faces. Each later one looks around the points that the last one
    found. It ends when a round finds nothing new and the indices sum to 1.
    """
    response = catalogue.response.alone(case)
    n, types = response.size, len(response.masses)
    if response.sharpness < 1:
        # F is a contraction, so there is one fixed point, and any guess finds it.
        catalogue.try_guesses(np.full((n, 1), 1 / n), case)
        return True
    # A guess costs about n² up to a hundred strategies.
    allowance = catalogue.guesses + max(effort, 0.02) * _allowance(n)
    scattered = int(max(effort, 0.25) * (48 if n <= FACES else 128 if n <= 100 else 16))
    guesses = [np.full((n, 1), 1 / n), _scattered(rng, 1, n, scattered)]
    if n <= FACES + np.log2(max(effort, 1)):
        faces = _faces(response)
        guesses.append(faces if effort else _some(rng, faces, 64))
        scattered += int(effort * faces.shape[1] * (types > 1))
    explored = 0
    for attempt in range(1000):
        batch = np.concatenate([np.broadcast_to(g, (types, *g.shape[-2:])) for g in guesses], 2)
        room = int(allowance - catalogue.guesses)
        catalogue.try_guesses(_some(rng, batch, max(room // 2, 16)) if attempt else batch, case)
        points = catalogue.points[:, catalogue.cases == case]
        balanced = catalogue.index_sum(case) in (1, None)
        if balanced and (points.shape[1] == explored or not effort):
            return True
        if catalogue.guesses >= allowance:
            break
        if points.shape[1] == explored:
            explored, scattered = 0, min(2 * scattered, 4096)
        guesses = [_scattered(rng, types, n, scattered)]
        if points.shape[1]:
            new = _some(rng, points[:, explored:], max(1, room // (n * types)))
            guesses += [_neighbours(response, new, rng), _between(rng, new, points)]
        explored = points.shape[1]
    return False


def _allowance(n: int) -> int:
    return 40_000 if n <= FACES else 1500 if n <= 50 else max(24, 4_000_000 // n**2 + 60)


def _some(rng: np.random.Generator, guesses: np.ndarray, most: int) -> np.ndarray:
    count = guesses.shape[-1]
    return guesses if count <= most else guesses[..., rng.choice(count, most, replace=False)]


def _scattered(rng: np.random.Generator, types: int, n: int, count: int) -> np.ndarray:
    """Random guesses, from near the corners to near the centre."""
    concentration = rng.choice([1 / n, 3 / n, min(1, 10 / n)], count)
    return rng.gamma(concentration, size=(types, n, count)) + 1e-9


def _faces(response: Response) -> np.ndarray:
    """The centre of each face that could hold the commonest strategies of a fixed point."""
    n = response.size
    bits = 1 << np.arange(n)
    faces = np.arange(1, 2**n)
    members = (faces & bits[:, None]) > 0
    # [type, i, j, k]: how far j's logit lies above i's against k.
    lead = response.matrices[:, None] - response.matrices[:, :, None]
    # A strategy that is never worse than i, for any type, is at least as common as i.
    no_worse = (lead >= -1e-9 * response.sharpness).all(axis=(0, 3)) @ bits
    possible = (no_worse[:, None] & ~faces) == 0
    # And i is rare if every type has something far better against all of the face.
    far_better = (lead > 6) @ bits
    possible &= ~((faces & ~far_better[..., None]) == 0).any(axis=2).all(axis=0)
    return members[:, (possible | ~members).all(axis=0)] + 1e-9


def _neighbours(response: Response, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each point with one type taking up one strategy, or giving it up."""
    types, n = len(response.masses), response.size
    choices = response.choices(points)
    point, kind, strategy = np.indices((points.shape[1], types, n)).reshape(3, -1)
    guesses = choices[:, :, point]
    column = np.arange(len(point))
    used = guesses[kind, strategy, column] > 0.02
    guesses[kind, strategy, column] = np.where(used, 1e-9, rng.uniform(0.2, 1, len(point)))
    return guesses + 1e-12


def _between(rng: np.random.Generator, new: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Guesses between each new point and a few others: a saddle lies between two attractors."""
    ends = new.repeat(min(6, 2 * points.shape[1] - 2), axis=1)
    others = rng.choice(points, ends.shape[1], axis=1)
    return others + rng.uniform(0.2, 0.8, ends.shape[1]) * (ends - others)
