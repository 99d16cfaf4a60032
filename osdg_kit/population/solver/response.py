"""The logit response F, for many populations at once, and families of responses."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from osdg_kit._core.errors import checkpoint

# Where a family is checked for being affine. At round numbers it might seem so by coincidence.
PROBES = (np.arange(1, 17) * 0.6180339887) % 1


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
            if cases is None:
                logits += self.offsets
            else:
                logits += self.offsets.take(cases, axis=2)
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
        if len(terms) == 1:
            return terms[0]
        return terms.sum(axis=0)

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
        """The response at that fraction of β."""
        offsets = None if self.offsets is None else share * self.offsets
        return Response(share * self.matrices, self.masses, offsets)

    def single_precision(self) -> "Response":
        """The same response in 32-bit floats."""
        offsets = None if self.offsets is None else self.offsets.astype(np.float32)
        return Response(self.matrices.astype(np.float32), self.masses.astype(np.float32), offsets)


class Family:
    """Responses by a coordinate s from 0 to 1, which stands for the parameter `value(s)`.

    With a `scale`, s is logarithmic in the parameter beyond that distance from `low`.
    A caller who knows that the responses are `affine` in the parameter spares the check of that.
    """

    def __init__(
        self,
        response_at: Callable[[float], Response],
        low: float,
        high: float,
        scale: float | None = None,
        *,
        affine: bool = False,
    ) -> None:
        self._response_at = response_at
        self.low = low
        self.high = high
        self._scale = scale
        self._ends = response_at(low), response_at(high)
        self.size = self._ends[0].size
        # Nearly every family is affine, and then building its games one by one is wasted work.
        self._affine = affine or all(self._is_blend(s) for s in PROBES)

    def value(self, s: float) -> float:
        """The parameter at the coordinate `s`."""
        if s >= 1:
            return self.high
        span = self.high - self.low
        if self._scale is None:
            return self.low + float(s) * span
        ratio = span / self._scale
        return self.low + span * math.expm1(s * math.log1p(ratio)) / ratio

    def response(self, s: float) -> Response:
        """The response at the coordinate `s`."""
        if self._affine:
            return self._blend(s)
        return self._response_at(self.value(s))

    def linearised(self, f: np.ndarray, s: float) -> tuple[np.ndarray, np.ndarray, float]:
        """F(f, s), its derivative by f and then by s, and a bound on the sharpness."""
        if not self._affine:
            response = self.response(s)
            choices = response.choices(f[:, None])
            image = response.mixed(choices)
            # The derivative by s is a finite difference, taken towards the middle of the range.
            shift = np.copysign(1e-7 / max(1, response.sharpness / 100), 0.5 - s)
            by_s = (self.response(s + shift)(f[:, None]) - image) / shift
            derivative = np.hstack([response.jacobians(choices)[0], by_s])
            return image[:, 0], derivative, response.sharpness

        # Following a curve spends most of its time here, so this avoids building a Response.
        checkpoint()
        a, b = self._ends
        by_matrix, by_mass = self._change
        span = self.high - self.low
        distance = self.value(s) - self.low
        t = distance / span  # how far the response lies from a to b
        pace = 1.0  # dt/ds
        if self._scale is not None:
            pace = math.log1p(span / self._scale) * (distance + self._scale) / span
        matrices = a.matrices + t * by_matrix
        logits = matrices.dot(f)
        p = np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
        # The logits' derivative by f and by s, which the next two lines turn into that of p.
        slopes = np.concatenate([matrices, by_matrix.dot(pace * f)[..., None]], axis=2)
        slopes -= p[:, None] @ slopes
        slopes *= p[..., None]
        if len(p) == 1:
            image, derivative = p[0], slopes[0]
        else:
            masses = a.masses + t * by_mass
            image = masses.dot(p)
            derivative = masses.dot(slopes.reshape(len(p), -1)).reshape(len(f), -1)
            derivative[:, -1] += pace * by_mass.dot(p)
        return image, derivative, (1 - t) * a.sharpness + t * b.sharpness

    @cached_property
    def _change(self) -> tuple[np.ndarray, np.ndarray]:
        a, b = self._ends
        return b.matrices - a.matrices, b.masses - a.masses

    def _blend(self, s: float) -> Response:
        a, b = self._ends
        t = (self.value(s) - self.low) / (self.high - self.low)
        return Response(
            a.matrices + t * (b.matrices - a.matrices), (1 - t) * a.masses + t * b.masses
        )

    def _is_blend(self, s: float) -> bool:
        """Whether the response at `s` lies on the straight line between the two ends."""
        true = self._response_at(self.value(s))
        if any(end.matrices.shape != true.matrices.shape for end in self._ends):
            return False
        blend = self._blend(s)
        # A constant added to a column changes no choice.
        matrix_gap = np.ptp(true.matrices - blend.matrices, axis=1).max() / (1 + true.sharpness)
        mass_gap = np.abs(true.masses - blend.masses).max()
        return bool(max(matrix_gap, mass_gap) < 1e-13)
