"""A one-parameter family of responses, which continuation moves along."""

from collections.abc import Callable

import numpy as np

from osdg_kit.population.solver.response import Response

# Where a family is checked for being affine: off the round numbers, where it may be so by design.
_PROBES = (np.arange(1, 17) * 0.6180339887) % 1


class Family:
    """Responses by a coordinate s from 0 to 1, which stands for the parameter `value(s)`.

    With a `scale`, s is logarithmic in the parameter beyond that distance from `low`.
    """

    def __init__(
        self,
        response_at: Callable[[float], Response],
        low: float,
        high: float,
        scale: float | None = None,
    ) -> None:
        self._response_at, self.low, self.high, self._scale = response_at, low, high, scale
        self._ends = response_at(low), response_at(high)
        self.size = self._ends[0].size
        # Nearly every family is affine, and then building its games one by one is wasted work.
        self._affine = all(self._is_blend(s) for s in _PROBES)

    def value(self, s: float) -> float:
        if s >= 1:
            return self.high
        if self._scale is None:
            return self.low + float(s) * (self.high - self.low)
        span = self.high - self.low
        return self.low + span * float(logarithmic(s, span / self._scale))

    def response(self, s: float) -> Response:
        return self._blend(s) if self._affine else self._response_at(self.value(s))

    def _blend(self, s: float) -> Response:
        a, b = self._ends
        t = (self.value(s) - self.low) / (self.high - self.low)
        return Response(
            a.matrices + t * (b.matrices - a.matrices), (1 - t) * a.masses + t * b.masses
        )

    def _is_blend(self, s: float) -> bool:
        true = self._response_at(self.value(s))
        if any(end.matrices.shape != true.matrices.shape for end in self._ends):
            return False
        blend = self._blend(s)
        # A constant added to a column changes no choice.
        gap = np.ptp(true.matrices - blend.matrices, axis=1).max()
        return bool(max(gap / (1 + true.sharpness), *abs(true.masses - blend.masses)) < 1e-13)


def logarithmic(s: float, ratio: float) -> float:
    """From 0 to 1 as `s` is: in even steps below 1 / `ratio`, and in even ratios above it."""
    return np.expm1(s * np.log1p(ratio)) / ratio
