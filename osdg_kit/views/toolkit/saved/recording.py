"""A panel's controls as the dimensions of a grid, and its frames at the settings solved so far."""

import itertools
import json
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import ipywidgets
import traitlets

from osdg_kit._core.checks import one_of
from osdg_kit.views.toolkit.controls import Chips, describe

Stop = float
# A stop for each dimension.
Setting = tuple[Stop, ...]
Click = Callable[[dict[str, Any], dict[str, Any]], Mapping[str, Any] | None]
_FEW_NOTCHES = 12
_NUMBERS = (
    ipywidgets.IntSlider,
    ipywidgets.FloatSlider,
    ipywidgets.FloatLogSlider,
    ipywidgets.BoundedIntText,
    ipywidgets.BoundedFloatText,
)
_MENUS = (ipywidgets.Dropdown, ipywidgets.RadioButtons, ipywidgets.Select, ipywidgets.ToggleButtons)


def rounded(value: Any) -> Any:
    """A control's value without the error by which a browser turns 20 into 20.000000000000004."""
    if isinstance(value, float):
        return float(f"{value:.12g}")
    return value


class Dimension:
    """One control, or one button of a choice of several. Its stops number its `values`.

    `kind` is what a page shows for it. A page cannot offer a "fixed" one, such as typed text,
    but a click may still change that, so it gains a value whenever it is seen to have a new one.
    """

    def __init__(
        self, name: str, control: Any, kind: str, values: Iterable[Any] = (), labels: Any = ()
    ) -> None:
        self.name = name
        self.control = control
        self.kind = kind
        self.label = getattr(control, "description", "") or name
        self.values = list(values)
        self.labels = dict(enumerate(labels))

    def stops(self, most: int) -> list[Stop]:
        """The stops to solve. A slider gives its ends, and up to `most` round values between."""
        return list(self.labels)

    def notches(self, first: Stop, last: Stop) -> list[Stop]:
        """Every notch of a slider from one stop to another, if they are few."""
        return []

    def stop(self, value: Any) -> Stop:
        """The stop for one of the control's values."""
        if value not in self.values:
            if self.kind != "fixed":
                raise ValueError(f"{self.name} has no choice {value!r}.")
            self.values.append(value)
        return self.values.index(value)

    def value(self, stop: Stop) -> Any:
        return self.values[int(stop)]

    def words(self, stop: Stop) -> str:
        return self.labels.get(int(stop), "")


class Slider(Dimension):
    """A control of a number. Its stops are its values."""

    def __init__(self, name: str, control: Any) -> None:
        super().__init__(name, control, "slider")
        # A logarithmic slider has a base, and its ends and its step are exponents.
        self.base = getattr(control, "base", None)

    def stops(self, most: int) -> list[Stop]:
        low, high = self.control.min, self.control.max
        positions = [low, high]
        if most and high > low:
            positions += self._round_positions(low, high, most)
        if self.base:
            return sorted({rounded(self.base**position) for position in positions})
        return sorted({rounded(round(position, 12)) for position in positions})

    def _round_positions(self, low: float, high: float, most: int) -> list[float]:
        """Up to `most` notches that lie 1, 2, 5, 10, 20... steps apart."""
        step = self.control.step or (high - low) / 1000
        for power, digit in itertools.product(range(20), (1, 2, 5)):
            stride = step * digit * 10**power
            if (high - low) / stride <= most + 1e-9:
                break
        first = low
        # Multiples of the stride are the round numbers, if the notches fall on them.
        if abs(low / step - round(low / step)) < 1e-6:
            first = math.ceil(low / stride) * stride
        count = int((high - first) / stride + 1e-9) + 1
        return [first + k * stride for k in range(count)]

    def notches(self, first: Stop, last: Stop) -> list[Stop]:
        step = self.control.step
        if not step or self.base:
            return []
        count = round(abs(last - first) / step)
        if count > _FEW_NOTCHES:
            return []
        low = min(first, last)
        return [rounded(round(low + k * step, 12)) for k in range(count)]

    def stop(self, value: Any) -> Stop:
        ends = self.stops(0)
        low, high = ends[0], ends[-1]
        if not isinstance(value, int | float) or not low <= rounded(value) <= high:
            raise ValueError(f"{self.name} runs from {low:g} to {high:g}, not to {value!r}.")
        return rounded(value)

    def value(self, stop: Stop) -> Any:
        return stop

    def words(self, stop: Stop) -> str:
        if self.base:
            return f"{stop:.3g}"
        return f"{stop:.12g}"


class Chip(Dimension):
    """One name in a choice of several, which is off at stop 0 and on at stop 1."""

    def __init__(self, name: str, control: Any, options: Any, option: Any, label: str) -> None:
        super().__init__(name, control, "chip", options, [label, label])
        self.option = option

    def stop(self, value: Any) -> Stop:
        for chosen in value:
            super().stop(chosen)  # This refuses an unknown name.
        return int(self.option in value)

    def value(self, stop: Stop) -> Any:
        """The control's present value, with this name switched on or off."""
        chosen = [option for option in self.control.value if option != self.option]
        if stop:
            chosen.append(self.option)
        return tuple(option for option in self.values if option in chosen)


def _dimensions(controls: Mapping[str, Any]) -> Iterator[Dimension]:
    for name, control in controls.items():
        values = getattr(control, "_options_values", getattr(control, "options", ()))
        labels = getattr(control, "_options_labels", map(str, values))
        if getattr(control, "disabled", False):
            yield Dimension(name, control, "fixed")
        elif isinstance(control, _NUMBERS):
            yield Slider(name, control)
        elif isinstance(control, ipywidgets.SelectionSlider):
            yield Dimension(name, control, "slider", values, labels)
        elif isinstance(control, _MENUS) and control.index is not None:
            yield Dimension(name, control, "menu", values, labels)
        elif isinstance(control, ipywidgets.Checkbox | ipywidgets.ToggleButton):
            yield Dimension(name, control, "switch", [False, True], ["", ""])
        elif isinstance(control, Chips | ipywidgets.SelectMultiple):
            for value, label in zip(values, labels, strict=True):
                yield Chip(name, control, values, value, label)
        else:
            yield Dimension(name, control, "fixed")


class Recording:
    """Moves `controls`, and keeps the finished frame that `draw` makes of their values."""

    def __init__(
        self,
        controls: Mapping[str, Any],
        draw: Callable[[dict[str, Any]], dict[str, Any]],
        click: Click | None = None,
    ) -> None:
        self.controls = controls
        self._draw = draw
        self._click = click
        self.dimensions = list(_dimensions(controls))
        self.start: Setting = tuple(each.stop(each.control.value) for each in self.dimensions)
        self.frames: dict[Setting, dict[str, Any]] = {}
        self.seconds = 0.0
        self._promised: list[Setting] = []
        self._kept: list[list[Stop]] = [[] for _ in self.dimensions]
        self._at = self.start
        # A page refers to settings, and to the JSON parts of frames, by number.
        self._numbers = {self.start: 0}
        self._parts: dict[str, int] = {}
        # Many a table, such as a diagram's curves, is the same from one frame to the next.
        self._columns = lru_cache(maxsize=32)(self._split)

    def changed(self, setting: Setting, values: Mapping[str, Any]) -> Setting:
        """`setting`, with the controls that `values` names moved."""
        stops = list(setting)
        for name, value in values.items():
            one_of("control", name, self.controls)
            for place, dimension in enumerate(self.dimensions):
                if dimension.name == name:
                    stops[place] = dimension.stop(value)
        return tuple(stops)

    def marks(self, setting: Setting) -> list[tuple[dict[str, Any], Setting]]:
        """The rows drawn at `setting`, each with the setting to which a click on it leads."""
        if not self._click:
            return []
        values = self._move(setting)
        if values is None:
            return []
        rows = _rows(self._draw(values))
        return [(row, self._clicked(setting, row, values)) for row in rows]

    def solve(self, setting: Setting) -> None:
        """Keep the frame at `setting`, unless the controls cannot stand there together."""
        if setting in self.frames:
            return
        # Only this thread's time counts, since a numerical library's idle threads spin.
        began = time.thread_time()
        values = self._move(setting)
        if values is None:
            return
        frame = self._draw(values)
        kept = {key: frame.get(key) for key in ("spec", "caption", "texts", "error")}
        kept["fixed"] = [
            describe(each.control) or each.label.capitalize()
            for each in self.dimensions
            # A box with nothing in it is unseen in the notebook too.
            if each.kind == "fixed" and getattr(each.control, "children", True)
        ]
        kept["tables"] = {name: self._columns(rows) for name, rows in frame["tables"].items()}
        if self._click:
            ends = [self._clicked(setting, row, values) for row in _rows(frame)]
            kept["clicks"] = [self._number(end) for end in ends]
        self.frames[setting] = {key: self._part(part) for key, part in kept.items()}
        self.seconds += time.thread_time() - began

    def promise(self, kept: list[list[Stop]]) -> None:
        """Have the player prefer the settings so far, and lines that have the stops in `kept`."""
        self._promised = list(self.frames)
        self._kept = kept

    def data(self) -> dict[str, Any]:
        """What the page's player reads. Each frame names its parts by their places in `parts`."""
        frames = {
            self._number(setting): frame | {"setting": setting}
            for setting, frame in self.frames.items()
        }
        return {
            "controls": [self._control(place) for place in range(len(self.dimensions))],
            "frames": frames,
            "promised": [self._number(setting) for setting in self._promised],
            "parts": list(self._parts),
        }

    def _control(self, place: int) -> dict[str, Any]:
        dimension = self.dimensions[place]
        stops = sorted({setting[place] for setting in self.frames})
        return {
            "name": dimension.name,
            "kind": dimension.kind,
            "label": dimension.label,
            "stops": stops,
            "words": [dimension.words(stop) for stop in stops],
            "kept": [number for number, stop in enumerate(stops) if stop in self._kept[place]],
        }

    def _move(self, setting: Setting) -> dict[str, Any] | None:
        """The controls' values at `setting`, or None if one control forbids another's."""
        with suppress(traitlets.TraitError):
            for each, was, stop in zip(self.dimensions, self._at, setting, strict=True):
                # Typed text is left to follow a menu that fills it in.
                if each.kind != "fixed" or stop != was:
                    each.control.value = each.value(stop)
        self._at = setting
        for each, stop in zip(self.dimensions, setting, strict=True):
            if each.kind != "fixed" and rounded(each.control.value) != each.value(stop):
                return None
        return {name: rounded(control.value) for name, control in self.controls.items()}

    def _clicked(self, setting: Setting, row: dict[str, Any], values: dict[str, Any]) -> Setting:
        """The setting to which a click on `row` leads."""
        assert self._click is not None
        # Some rows are drawn by no mark, and a panel need not expect those.
        with suppress(LookupError, TypeError, ValueError):
            return self.changed(setting, self._click(row, values) or {})
        return setting

    def _split(self, table: str) -> dict[str, int]:
        """A table as a part for each column, since most stay the same as a control moves."""
        rows = json.loads(table)
        if not rows:
            return {}
        return {key: self._part([row[key] for row in rows]) for key in rows[0]}

    def _number(self, setting: Setting) -> int:
        return self._numbers.setdefault(setting, len(self._numbers))

    def _part(self, part: Any) -> int:
        text = json.dumps(part, separators=(",", ":"))
        return self._parts.setdefault(text, len(self._parts))


def _rows(frame: dict[str, Any]) -> list[dict[str, Any]]:
    return [row for table in frame["tables"].values() for row in json.loads(table)]
