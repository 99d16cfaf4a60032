"""A panel's controls as the dimensions of a grid, each with the stops that a page can offer."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

import ipywidgets

from osdg_kit.views.toolkit.controls import Chips

Stop = float
_FEW_NOTCHES = 12
_NUMBERS = (
    ipywidgets.IntSlider,
    ipywidgets.FloatSlider,
    ipywidgets.FloatLogSlider,
    ipywidgets.BoundedIntText,
    ipywidgets.BoundedFloatText,
)
_CHOICES = (
    ipywidgets.Dropdown,
    ipywidgets.RadioButtons,
    ipywidgets.Select,
    ipywidgets.SelectionSlider,
    ipywidgets.ToggleButtons,
)


def rounded(value: Any) -> Any:
    """A control's value without the error by which a browser turns 20 into 20.000000000000004."""
    if isinstance(value, float):
        return float(f"{value:.12g}")
    return value


class Dimension:
    """A control that a page cannot offer, such as typed text. A click may still change it.

    Its stops number the values that it has been seen to have.
    """

    kind = "fixed"

    def __init__(self, name: str, control: Any) -> None:
        self.name = name
        self.control = control
        self.label = getattr(control, "description", "") or name
        self.values: list[Any] = []

    def stops(self, most: int) -> list[Stop]:
        """The stops to solve. A slider gives its ends, and up to `most` round values between."""
        return []

    def notches(self, first: Stop, last: Stop) -> list[Stop]:
        """Every notch of a slider from one stop to another, if they are few."""
        return []

    def stop(self, value: Any) -> Stop:
        """The stop for one of the control's values."""
        for place, known in enumerate(self.values):
            if known is value or known == value:
                return place
        self.values.append(value)
        return len(self.values) - 1

    def value(self, stop: Stop) -> Any:
        return self.values[int(stop)]

    def words(self, stop: Stop) -> str:
        return ""


class Slider(Dimension):
    """A control of a number. Its stops are its values."""

    kind = "slider"

    def __init__(self, name: str, control: Any) -> None:
        super().__init__(name, control)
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


class Menu(Dimension):
    """A choice of one. Its stops number the choices."""

    kind = "menu"

    def __init__(self, name: str, control: Any) -> None:
        super().__init__(name, control)
        if isinstance(control, ipywidgets.SelectionSlider):
            self.kind = "slider"
        self.values = list(control._options_values)
        self.labels = control._options_labels

    def stops(self, most: int) -> list[Stop]:
        return list(range(len(self.values)))

    def stop(self, value: Any) -> Stop:
        place = super().stop(value)
        if place == len(self.labels):  # The value was new, and has just been added.
            self.values.pop()
            raise ValueError(f"{self.name} has no choice {value!r}.")
        return place

    def words(self, stop: Stop) -> str:
        return self.labels[int(stop)]


class Switch(Dimension):
    kind = "switch"

    def stops(self, most: int) -> list[Stop]:
        return [0, 1]

    def stop(self, value: Any) -> Stop:
        return int(bool(value))

    def value(self, stop: Stop) -> Any:
        return bool(stop)


class Chip(Switch):
    """One name in a choice of several."""

    kind = "chip"

    def __init__(self, name: str, control: Any, options: list[tuple[str, Any]], place: int) -> None:
        super().__init__(name, control)
        self.values = [option for _, option in options]
        self.text, self.option = options[place]

    def stop(self, value: Any) -> Stop:
        for chosen in value:
            if chosen not in self.values:
                raise ValueError(f"{self.name} has no choice {chosen!r}.")
        return int(self.option in value)

    def value(self, stop: Stop) -> Any:
        """The control's present value, with this name switched on or off."""
        chosen = [option for option in self.control.value if option != self.option]
        if stop:
            chosen.append(self.option)
        return tuple(option for option in self.values if option in chosen)

    def words(self, stop: Stop) -> str:
        return self.text


def dimensions(controls: Mapping[str, Any]) -> Iterator[Dimension]:
    for name, control in controls.items():
        if getattr(control, "disabled", False):
            yield Dimension(name, control)
        elif isinstance(control, _NUMBERS):
            yield Slider(name, control)
        elif isinstance(control, _CHOICES) and control.index is not None:
            yield Menu(name, control)
        elif isinstance(control, ipywidgets.Checkbox | ipywidgets.ToggleButton):
            yield Switch(name, control)
        elif isinstance(control, Chips | ipywidgets.SelectMultiple):
            values = getattr(control, "_options_values", control.options)
            labels = getattr(control, "_options_labels", map(str, values))
            options = list(zip(labels, values, strict=True))
            for place in range(len(options)):
                yield Chip(name, control, options, place)
        else:
            yield Dimension(name, control)
