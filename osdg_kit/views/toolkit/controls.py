"""The controls that panels share, so that each looks and behaves the same everywhere."""

import contextlib
import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any

import ipywidgets
import traitlets

from osdg_kit._core.checks import number, one_of
from osdg_kit._core.text import name_key

_COARSE_NOTCHES = 150
_STYLE = {"description_width": "initial"}


def slider(label: str, value: float, low: float, high: float, step: float) -> Any:
    """A slider that reports all through a drag; of whole numbers, if `step` is an int."""
    common = {"description": label, "style": _STYLE}
    span = {"value": number(label, value, low, high), "min": low, "max": high, "step": step}
    if isinstance(step, int):
        return ipywidgets.IntSlider(**span, **common)
    decimals = len(f"{step:g}".partition(".")[2])
    return ipywidgets.FloatSlider(**span, readout_format=f".{decimals}f", **common)


def is_fine(control: Any) -> bool:
    """Whether a slider has so many notches that it needs a row to itself to be dragged to each."""
    if not isinstance(control, ipywidgets.FloatSlider | ipywidgets.IntSlider):
        return False
    return control.max - control.min > _COARSE_NOTCHES * (control.step or 0)


def move_to_typed(control: Any, typed: str) -> None:
    """Move a slider of fixed stops to the one that was typed, or else to the nearest number."""
    if not isinstance(control, ipywidgets.SelectionSlider):
        return
    if typed.strip() in control._options_labels:
        control.label = typed.strip()
        return
    distances = {}
    for label in control._options_labels:
        with contextlib.suppress(ValueError):  # A word is near to nothing.
            distance = abs(float(label) - float(typed))
            if math.isfinite(distance):
                distances[label] = distance
    if distances:
        control.label = min(distances, key=distances.__getitem__)


def menu(label: str, options: Mapping[str, Any] | Iterable[str], value: Any = None) -> Any:
    """A choice of one. `options` may map what is shown to the value that it stands for."""
    if not isinstance(options, Mapping):
        options = {option: option for option in options}
    values = list(options.values())
    if value is None:
        value = values[0]
    return ipywidgets.Dropdown(
        description=label,
        options=[(str(shown), option) for shown, option in options.items()],
        index=values.index(one_of(label, value, values)),
        style=_STYLE,
        layout={"width": "auto", "max_width": "380px"},
    )


def prefer(names: Iterable[str], *wanted: str) -> list[str]:
    """A default for each `wanted`: its namesake in the pool, or else the first strategy unused."""
    pool = list(dict.fromkeys(names))
    namesakes = {name_key(name, loose=True): name for name in pool}
    found = [namesakes.get(name_key(name, loose=True)) for name in wanted]
    spare = itertools.cycle([name for name in pool if name not in found] or pool)
    return [next(spare) if name is None else name for name in found]


class Chips(ipywidgets.Box):
    """A choice of several: a button for each name. `value` holds those that are on."""

    value = traitlets.Tuple()

    def __init__(
        self, label: str, names: Iterable[str], value: Iterable[str] | None = None
    ) -> None:
        self.description = label
        self.options = tuple(names)
        self._buttons = [
            ipywidgets.ToggleButton(description=str(name), tooltip=str(name))
            for name in self.options
        ]
        super().__init__([ipywidgets.Label(label), *self._buttons])
        self.add_class("osdg-chips")
        self._showing = False
        self.value = self.options if value is None else tuple(value)
        for button in self._buttons:
            button.observe(self._pressed, "value")

    def _pressed(self, _: Any) -> None:
        if not self._showing:
            pressed = zip(self.options, self._buttons, strict=True)
            self.value = tuple(name for name, button in pressed if button.value)

    @traitlets.observe("value")
    def _show(self, _: Any) -> None:
        self._showing = True
        for name, button in zip(self.options, self._buttons, strict=True):
            button.value = name in self.value
        self._showing = False


def describe(control: Any) -> str:
    """A control's setting in words, for a still picture."""
    label = getattr(control, "description", "")
    if not label or isinstance(control, ipywidgets.Password):
        return ""
    if isinstance(control, Chips):
        return f"{label}: {len(control.value)} of {len(control.options)}"
    if isinstance(control, ipywidgets.Checkbox):
        return f"{label}: {'yes' if control.value else 'no'}"
    if hasattr(control, "label"):  # A menu shows the label of its choice, and not the value.
        return f"{label}: {control.label}"
    if isinstance(control.value, float | int):
        return f"{label} = {control.value:g}"
    return f"{label}: {control.value}"


def beta_slider(value: float) -> Any:
    """A slider for β, which goes past 60 if it has to start there."""
    value = number("beta", value, 0)
    return slider("β", value, 0, max(60, value), 0.1)


def step_slider(step: float | None = None) -> Any:
    """Its 0 stands for the flow, which `population` calls `step=None`."""
    return slider("Step (0 is the flow)", step or 0, 0, 1, 0.01)
