"""What taking and sharing are worth."""

import math

from osdg_kit._core.checks import number


def utilities(endowment: float = 60, sigma: float | None = None) -> tuple[float, float]:
    """T, the utility of the whole endowment, and g, that of either side of a share."""
    if number("endowment", endowment) <= 0:
        raise ValueError(f"endowment must be above 0, not {endowment}.")
    take = math.log1p(endowment)
    if sigma is None:
        return take, math.log1p(endowment / 2)
    return take, number("sigma", sigma, 0, 1) * take
