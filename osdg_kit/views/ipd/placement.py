"""Room for marks that would hide each other, and for their names. Distances are in pixels."""

from collections.abc import Sequence

import numpy as np

GAP = 29  # between the centres of two marks
_LETTER = 7
_STEPS = np.stack(np.meshgrid(*[np.arange(-240, 241, 6)] * 2), axis=-1).reshape(-1, 2)
_STEPS = _STEPS[np.argsort((_STEPS**2).sum(axis=1), kind="stable")]


def spread(
    points: np.ndarray, names: Sequence[str], low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The nearest free spot for each point's mark, and the centre of its name, if it has one.

    Named points choose first. Everything stays between the corners `low` and `high`.
    """
    marks, labels = points.copy(), points.copy()
    taken, lettering = np.empty((0, 2)), np.empty((0, 2))

    def clear(spots: np.ndarray, others: np.ndarray, gap: float) -> np.ndarray:
        across, up = (spots[..., axis, None] - others[:, axis] for axis in (0, 1))
        return (across**2 + up**2 >= gap**2).all(axis=-1)

    def inside(spots: np.ndarray, edge: float) -> np.ndarray:
        return ((spots >= low + edge) & (spots <= high - edge)).all(axis=-1)

    def place(i: int, searches: list[np.ndarray]) -> bool:
        nonlocal taken
        for steps in searches:
            spots = points[i] + steps
            spots = spots[inside(spots, GAP / 2)]
            spots = spots[clear(spots, taken, GAP)]
            # The line back to the true point must not strike through a name.
            lines = points[i] + (spots - points[i])[:, None] * np.linspace(0.2, 1, 9)[:, None]
            free = spots[clear(spots, lettering, 22) & clear(lines, lettering, 9).all(axis=1)]
            if len(free) or (len(spots) and steps is searches[-1] and len(searches) > 1):
                marks[i] = (free if len(free) else spots)[0]
                taken = np.vstack([taken, marks[i]])
                return True
        return False

    rings = np.split(_STEPS, [1, 100, 300, 700, 1500, 3000])
    named = [i for i, name in enumerate(names) if name]
    for i in named:
        place(i, rings)
    for i in named:
        half = _LETTER * min(len(names[i]), 22) / 2
        sides = np.array([[-half - 12, 0], [half + 12, 0], [0, 19], [0, -19]])
        options = marks[i] + sides[:, None] + np.arange(3 - half, half, 6)[:, None] * [1, 0]
        blocked = ~(inside(options, 0) & clear(options, np.vstack([taken, lettering]), 14))
        crowded = ~clear(options, points[np.any(points != points[i], axis=1)], 24)
        best = (100 * blocked.sum(axis=1) + crowded.sum(axis=1)).argmin()
        labels[i], lettering = marks[i] + sides[best], np.vstack([lettering, options[best]])
    # Those with room at their true point take it before the crowded ones are moved.
    crowd = [i for i, name in enumerate(names) if not name and not place(i, rings[:1])]
    for i in crowd:
        place(i, rings)
    return marks, labels
