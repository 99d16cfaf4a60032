"""The logit response F, for many populations at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from osdg_kit._core.errors import checkpoint


@dataclass(frozen=True, eq=False)
class Response:
    """F(f) = Σ mass · softmax(matrix @ f + offset), summed over the types of author.

    Here f is the population outside the bloc, on which a bloc acts as a constant offset. Each
    candidate for the bloc is a *case*, so that one array can hold populations of several.
    Populations are columns: sums over strategies then run along contiguous memory.
    """

    matrices: np.ndarray  # type × strategy × strategy
    masses: np.ndarray  # type
    offsets: np.ndarray | None = None  # type × strategy × case

    @property
    def size(self) -> int:
        return self.matrices.shape[1]

    @cached_property
    def sharpness(self) -> float:
        """The widest gap between two logits that a population can open."""
        return float(np.ptp(self.matrices, axis=1).max())

    @cached_property
    def _may_overflow(self) -> bool:
        offset = 0 if self.offsets is None else np.abs(self.offsets).max()
        reach = np.abs(self.matrices).max() + offset
        return bool(reach > 0.85 * np.log(np.finfo(self.matrices.dtype).max))

    def logits(self, f: np.ndarray, cases: np.ndarray | None = None) -> np.ndarray:
        """Type × strategy × population. Without `cases`, each population has its own offset."""
        checkpoint()  # every long search passes through here
        logits = self.matrices @ f
        if self.offsets is not None:
            logits += self.offsets if cases is None else self.offsets.take(cases, axis=2)
        return logits

    def choices(self, f: np.ndarray, cases: np.ndarray | None = None) -> np.ndarray:
        """Each type's probabilities: type × strategy × population."""
        weights = self.logits(f, cases)
        if self._may_overflow:
            weights -= weights.max(axis=1, keepdims=True)
            # Subnormal numbers are slow.
            np.maximum(weights, 0.6 * np.log(np.finfo(weights.dtype).tiny), out=weights)
        np.exp(weights, out=weights)
        weights *= 1 / weights.sum(axis=1, keepdims=True)
        return weights

    def mixed(self, choices: np.ndarray) -> np.ndarray:
        """The populations that those choices make."""
        if len(self.masses) == 1:
            return choices[0]
        return (self.masses @ choices.reshape(len(choices), -1)).reshape(choices.shape[1:])

    def __call__(self, f: np.ndarray, cases: np.ndarray | None = None) -> np.ndarray:
        return self.mixed(self.choices(f, cases))

    def jacobians(self, choices: np.ndarray) -> np.ndarray:
        """F's derivative where the types choose so: population × strategy × strategy."""
        p = np.ascontiguousarray(choices.transpose(0, 2, 1))
        terms = self.matrices[:, None] - (p @ self.matrices)[:, :, None]
        terms *= (self.masses[:, None, None] * p)[..., None]
        return terms[0] if len(terms) == 1 else terms.sum(axis=0)

    def alone(self, case: int) -> "Response":
        """The response in one case, with no offsets."""
        if self.offsets is None:
            return self
        # Frequencies sum to 1, so a single offset can be added to every column.
        return Response(self.matrices + self.offsets[:, :, [case]], self.masses)

    def among(self, cases: np.ndarray) -> "Response":
        """The response with an offset for each of `cases`, looked up once."""
        if self.offsets is None:
            return self
        return Response(self.matrices, self.masses, self.offsets.take(cases, axis=2))

    def scaled(self, share: float) -> "Response":
        """The response at that share of β."""
        offsets = None if self.offsets is None else share * self.offsets
        return Response(share * self.matrices, self.masses, offsets)

    def single_precision(self) -> "Response":
        offsets = None if self.offsets is None else self.offsets.astype(np.float32)
        return Response(self.matrices.astype(np.float32), self.masses.astype(np.float32), offsets)
