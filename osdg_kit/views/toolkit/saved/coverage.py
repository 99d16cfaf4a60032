"""Which settings of a panel to solve: those that are promised, and then what time allows."""

import itertools
import math
from collections.abc import Iterable, Sequence

from osdg_kit.views.toolkit.saved.dimensions import Stop
from osdg_kit.views.toolkit.saved.recording import Recording, Setting

SECONDS = 15
MAX_FRAMES = 2000
# How many stops a slider may have between its ends, in a grid and on a line.
_GRIDS = (120, 60, 30, 20)
_LINES = (6, 12, 30, 60)
# Up to this many controls can be moved in any order on the way to a named setting.
_ANY_ORDER = 5


def cover(
    recording: Recording,
    walks: Iterable[Sequence[Setting]],
    named: Iterable[Setting],
    seconds: float,
) -> None:
    """Solve each walk's settings and the ways between them, then more for about `seconds`.

    A slider keeps its ends, and its value in each of those settings and in each of `named`.
    """
    start = recording.start
    walks = [[start], *walks]
    anchors = list(dict.fromkeys(setting for walk in walks for setting in walk))
    kept = list(zip(*anchors, *named, strict=True))

    def stops(most: int) -> list[list[Stop]]:
        pairs = zip(recording.dimensions, kept, strict=True)
        return [sorted({*each.stops(most), *values}) for each, values in pairs]

    def lines(through: list[Setting], most: int) -> list[Setting]:
        along = stops(most)
        return [
            (*setting[:place], stop, *setting[place + 1 :])
            for setting in through
            for place, each in enumerate(recording.dimensions)
            for stop in (along[place] if each.kind != "fixed" else ())
        ]

    def solved(settings: Iterable[Setting]) -> bool:
        """Solve all of them, if that looks affordable."""
        new = [setting for setting in dict.fromkeys(settings) if setting not in recording.frames]
        count = len(recording.frames) + len(new)
        if count > MAX_FRAMES or recording.seconds / len(recording.frames) * count > seconds:
            return False
        for setting in new:
            if recording.seconds < 1.5 * seconds:
                recording.solve(setting)
        return True

    def grid(most: int) -> bool:
        along = stops(most)
        return math.prod(map(len, along)) <= MAX_FRAMES and solved(itertools.product(*along))

    ways = [way for walk in walks for pair in itertools.pairwise(walk) for way in _between(*pair)]
    for setting in (start, *anchors, *ways, *lines([start], 0)):
        recording.solve(setting)
    if recording.seconds >= seconds:
        return
    whole = any(grid(most) for most in _GRIDS)
    solved(end for _, end in recording.marks(start))
    if not whole:
        for most in _LINES:
            solved(lines([start], 2 * most))
            solved(lines(anchors, most))
        any(grid(most) for most in (12, 6, 0))


def _between(first: Setting, last: Setting) -> list[Setting]:
    """The settings passed on the way from one to another, moving one control at a time."""
    if sum(a != b for a, b in zip(first, last, strict=True)) > _ANY_ORDER:
        return [last[:place] + first[place:] for place in range(len(first))]
    return list(itertools.product(*map(dict.fromkeys, zip(first, last, strict=True))))
