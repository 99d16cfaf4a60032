"""Which settings of a panel to solve: those that are promised, and then what time allows."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from osdg_kit.views.toolkit.saved.recording import Recording, Setting, Stop

SECONDS = 15
MAX_FRAMES = 2000
# The most stops that a slider gets between its ends, in the order in which they are tried. A grid
# has every combination of the controls, and a line moves one control and leaves the others.
_FINE_GRIDS = (120, 60, 30, 20)
_COARSE_GRIDS = (12, 6, 0)
_LINES = (6, 12, 30, 60)
# The same for a slider that a reader is told to drag: it always gets the first number.
_DRAG, _FINER_DRAGS = 6, (12, 30)
# Up to this many controls can be moved in any order on the way to a named setting.
_ANY_ORDER = 5


class Drag(NamedTuple):
    """The slider at `place` must move along its range at a setting, and stop at `notches` too."""

    at: Setting
    place: int
    notches: Sequence[Stop] = ()


def cover(
    recording: Recording, walks: Iterable[Sequence[Setting]], drags: Sequence[Drag], seconds: float
) -> None:
    """Solve each walk's settings, the ways between them and the drags; then more for `seconds`.

    Wherever a slider moves, it has its ends, its notches, and its value in each of those settings.
    """
    walks = [[recording.start], *walks]
    plan = _Plan(recording, walks, drags)
    plan.solve_promised()
    if recording.seconds < seconds:
        plan.limit = seconds
        plan.solve_more()


class _Plan:
    """Chooses the settings that a recording solves. A `place` is the position of a dimension."""

    def __init__(
        self, recording: Recording, walks: Sequence[Sequence[Setting]], drags: Sequence[Drag]
    ) -> None:
        self.recording = recording
        self.walks = walks
        self.drags = drags
        self.limit = math.inf  # on the recording's seconds
        self.named = list(dict.fromkeys(itertools.chain(*walks)))
        # For each dimension, the stops that every line along it must have.
        self.kept = [set(stops) for stops in zip(*self.named, strict=True)]
        for drag in drags:
            self.kept[drag.place].update(drag.notches)
        self.kinds = [dimension.kind for dimension in recording.dimensions]
        self.movable = [place for place, kind in enumerate(self.kinds) if kind != "fixed"]
        # The seconds that a setting took along each control. One may only move a mark, where
        # another starts a search.
        self.pace: dict[int | None, float] = {}

    def solve_promised(self) -> None:
        """Solve what a page must have, however long that takes."""
        self.solve(self.named)
        for walk in self.walks:
            for first, last in itertools.pairwise(walk):
                on_the_way = _between(first, last)
                self.solve(on_the_way)
                for place, kind in enumerate(self.kinds):
                    if kind == "slider" and first[place] != last[place]:
                        self.solve(self.lines(on_the_way, place, 0), place)
        for place in self.movable:
            self.solve(self.lines([self.recording.start], place, 0), place)
        for drag in self.drags:
            self.solve(self.lines([drag.at], drag.place, _DRAG), drag.place)
        self.recording.promise(self.stops(0))

    def solve_more(self) -> None:
        """Solve as much as the limit allows, the most useful settings first."""
        start = self.recording.start
        self.solve(after_click for _, after_click in self.recording.marks(start))
        for most in _FINER_DRAGS:
            for drag in self.drags:
                self.solve(self.lines([drag.at], drag.place, most), drag.place)
        if any(self.solve_grid(most) for most in _FINE_GRIDS):
            return
        for most in _LINES:
            self.solve_every_line([start], 2 * most)
            self.solve_every_line(self.named, most)
        if any(self.solve_grid(most) for most in _COARSE_GRIDS):
            return
        # Move two controls at a time, beginning with the pairs that have the fewest settings.
        planes = []
        for first, second in itertools.combinations(self.movable, 2):
            line = self.lines([start], first, 6)
            planes.append(self.lines(line, second, 6))
        for plane in sorted(planes, key=len):
            self.solve(plane)

    def solve_every_line(self, through: list[Setting], most: int) -> None:
        quickest_first = sorted(self.movable, key=lambda place: self.pace.get(place, 0))
        for place in quickest_first:
            self.solve(self.lines(through, place, most), place)

    def solve_grid(self, most: int) -> bool:
        stops = self.stops(most)
        if math.prod(map(len, stops)) > MAX_FRAMES:
            return False
        return self.solve(itertools.product(*stops))

    def solve(self, settings: Iterable[Setting], place: int | None = None) -> bool:
        """Solve all of them if that looks possible within the limits, and say whether it began.

        `place` is the control along which the settings lie, if there is one.
        """
        recording = self.recording
        new = [setting for setting in dict.fromkeys(settings) if setting not in recording.frames]
        spent = recording.seconds
        if self.limit < math.inf:
            mean_pace = spent / max(len(recording.frames), 1)
            expected = len(new) * self.pace.get(place, mean_pace)
            if spent + expected > self.limit or len(recording.frames) + len(new) > MAX_FRAMES:
                return False
        for setting in new:
            if recording.seconds > 1.5 * self.limit:
                break  # The estimate was far too low.
            recording.solve(setting)
        if new and place is not None:
            self.pace[place] = (recording.seconds - spent) / len(new)
        return True

    def stops(self, most: int) -> list[list[Stop]]:
        """Each dimension's stops: those that are kept, and up to `most` along a slider."""
        pairs = zip(self.recording.dimensions, self.kept, strict=True)
        return [sorted(kept.union(dimension.stops(most))) for dimension, kept in pairs]

    def lines(self, through: list[Setting], place: int, most: int) -> list[Setting]:
        """The settings reached from those in `through` by moving the control at `place`."""
        pairs = itertools.product(through, self.stops(most)[place])
        return [(*setting[:place], stop, *setting[place + 1 :]) for setting, stop in pairs]


def _between(first: Setting, last: Setting) -> list[Setting]:
    """The settings passed on the way from one to another, moving one control at a time."""
    pairs = list(zip(first, last, strict=True))
    moved = sum(old != new for old, new in pairs)
    if moved > _ANY_ORDER:
        # There would be too many, so the controls are moved from left to right.
        return [last[:place] + first[place:] for place in range(len(first))]
    old_or_new = [dict.fromkeys(pair) for pair in pairs]
    return list(itertools.product(*old_or_new))
