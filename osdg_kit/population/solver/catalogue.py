"""The distinct fixed points found so far, and their stability."""

import numpy as np

from osdg_kit.population.solver import newton
from osdg_kit.population.solver.response import Response

# An eigenvalue this close to the edge of stability is on it.
_MARGINAL = 1e-6


def eigenvalues(response: Response, f: np.ndarray, cases: np.ndarray) -> np.ndarray:
    """The eigenvalues of F's Jacobian, in a row for each column of `f`."""
    choices = response.choices(f, cases)
    if response.size <= 16:
        return np.linalg.eigvals(response.jacobians(choices)).astype(complex)
    values = np.zeros(f.shape[::-1], dtype=complex)
    for k, row in enumerate(values):
        # A strategy that nobody chooses has a row of zeros, and so adds the eigenvalue 0.
        used = np.flatnonzero(choices[:, :, k].max(axis=0) > 1e-15)
        jacobian = response.jacobians(choices[:, :, k : k + 1])[0]
        row[: len(used)] = np.linalg.eigvals(jacobian[np.ix_(used, used)])
    return values


def growth(values: np.ndarray, step: float | None) -> np.ndarray:
    """How fast a disturbance along each eigenvector grows; negative where it dies away."""
    if step is None:
        return values.real - 1
    return (np.abs(1 + step * (values - 1)) - 1) / step


class Catalogue:
    """Fixed points as columns, each with its case."""

    def __init__(self, response: Response) -> None:
        self.response = response
        self.points = np.empty((response.size, 0))
        self.cases = np.empty(0, dtype=int)
        self.guesses = 0
        self.hits = 0  # the guesses that led to a point
        self._eigenvalues = np.empty((0, response.size), dtype=complex)

    def __len__(self) -> int:
        return len(self.cases)

    def take(self, order: np.ndarray) -> "Catalogue":
        """A new catalogue of these points, in this order."""
        other = Catalogue(self.response)
        other.points = self.points[:, order]
        other.cases = self.cases[order]
        other.guesses = self.guesses
        other._eigenvalues = self.eigenvalues[order]
        return other

    def try_guesses(
        self,
        guesses: np.ndarray,
        cases: np.ndarray | int = 0,
        damping: newton.Damping = newton.LIGHT,
    ) -> None:
        """Add the fixed points that Newton's method finds from `guesses`."""
        cases = np.broadcast_to(cases, guesses.shape[-1])
        self.guesses += len(cases)
        roots, found = newton.solve(self.response, guesses, cases, damping)
        self.hits += len(found)
        if not len(found):
            return
        known = len(self)
        points = np.hstack([self.points, roots])
        cases = np.append(self.cases, cases[found])
        owner = self._first_of_each(points, cases, known)
        kept = np.flatnonzero(owner == np.arange(len(owner)))
        self.points, self.cases = points[:, kept], cases[kept]

    def _first_of_each(self, points: np.ndarray, cases: np.ndarray, known: int) -> np.ndarray:
        """For each root, the first that is the same fixed point.

        Exactly at a bifurcation a whole neighbourhood solves the equation to rounding error.
        So two roots are one if they are close and the points between them are roots too.
        """
        first, cell = newton.cells(points, cases, 1e-9)
        owner = first[cell]
        owner[:known] = np.arange(known)
        fresh = np.sort(first[first >= known])
        if not len(fresh):
            return owner
        # Compare each new root with the earlier ones of its case.
        pool = np.append(np.arange(known), fresh)
        near = separations(points[:, fresh], points[:, pool]) < 2e-3
        near &= (cases[fresh, None] == cases[pool]) & (fresh[:, None] > pool)
        for row in np.flatnonzero(near.any(axis=1)):
            root = fresh[row]
            others = pool[near[row]]
            others = others[owner[others] == others]
            apart = points[:, [root]] - points[:, others]
            # Not the midpoint, which in a symmetric game may be a third fixed point.
            between = points[:, others] + 0.382 * apart
            error = newton.residuals(self.response, between, cases[others])
            limit = 10 * newton.tolerance(self.response.sharpness)
            same = (error <= limit) | (np.abs(apart).max(axis=0) < 1e-8)
            if not same.any() and len(others):
                # The near-roots may lie on a curve and not a line. Both are then singular.
                compared = np.append(others, root)
                values = eigenvalues(self.response, points[:, compared], cases[compared])
                singular = np.abs(values - 1).min(axis=1) < 10 * _MARGINAL
                same = singular[:-1] & singular[-1]
            if same.any():
                owner[root] = others[same.argmax()]
        return owner[owner]  # An owner may itself have been merged, so follow one more link.

    @property
    def eigenvalues(self) -> np.ndarray:
        """A row for each point. They are worked out only when first needed."""
        new = slice(len(self._eigenvalues), None)
        if len(self._eigenvalues) < len(self):
            values = eigenvalues(self.response, self.points[:, new], self.cases[new])
            self._eigenvalues = np.vstack([self._eigenvalues, values])
        return self._eigenvalues

    def margins(self, step: float | None) -> np.ndarray:
        """The rate at which each point's slowest disturbance dies away; 0 if one does not."""
        rates = -growth(self.eigenvalues, step).max(axis=1)
        return np.where(rates > _MARGINAL, rates, 0)

    def indices(self) -> np.ndarray:
        """sign det(I − Jacobian) of each point, which is 0 at a bifurcation."""
        above_one = (self.eigenvalues.real > 1).sum(axis=1)
        signs = (-1) ** above_one
        return np.where(np.abs(self.eigenvalues - 1).min(axis=1) > _MARGINAL, signs, 0)

    def index_sum(self, case: int = 0) -> int | None:
        """1 if no point is missing, though not only then. None where it is undefined."""
        indices = self.indices()[self.cases == case]
        if (indices == 0).any():
            return None
        return int(indices.sum())


def separations(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """The largest difference between each column of `these` and each of `those`."""
    # SciPy's cdist does this, but takes longer to import than most searches take.
    largest = np.empty((these.shape[1], those.shape[1]))
    for ours, row in zip(these.T, largest, strict=True):
        np.abs(those - ours[:, None]).max(axis=0, out=row)
    return largest
