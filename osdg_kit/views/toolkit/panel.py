"""Controls tied to a pure function from settings to a figure."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import ipywidgets

from osdg_kit._core.checks import one_of
from osdg_kit.views.toolkit.canvas import Canvas
from osdg_kit.views.toolkit.controls import describe
from osdg_kit.views.toolkit.figure import Figure, bundle, from_chart

Draw = Callable[..., Any]
Click = Callable[[dict[str, Any], dict[str, Any]], Mapping[str, Any] | None]


def _rounded(value: Any) -> Any:
    """A browser's slider turns 20 into 20.000000000000004 as it appears, which is no move."""
    return float(f"{value:.12g}") if isinstance(value, float) else value


class Panel:
    """A live figure. `draw` takes the controls' values by name.

    A slow `draw` is a generator: it yields a quick figure marked `pending`, then fuller ones.
    The browser asks for each in turn, so a slider that moves on abandons the rest.
    `click` takes the row behind a clicked mark and the settings, and returns settings to change.
    """

    def __init__(
        self, draw: Draw, controls: Mapping[str, Any], *, click: Click | None = None
    ) -> None:
        self.controls = dict(controls)
        self.error: Exception | None = None
        self._draw, self._click = draw, click
        self._defaults = self.settings
        self._figure = Figure()
        self._stages: Iterator[Figure] = iter(())
        self._serial = 0
        self._held = False

        self._canvas = Canvas()
        self._canvas.on_msg(lambda _, message, __: self._receive(message))
        reset = ipywidgets.Button(description="Reset", layout={"width": "auto"})
        reset.on_click(lambda _: self.reset())
        bar = ipywidgets.Box([*self.controls.values(), reset]).add_class("osdg-controls")
        self.widget = ipywidgets.VBox([bar, self._canvas]).add_class("osdg-panel")
        for control in self.controls.values():
            control.observe(self._moved, "value")
        self._redraw()

    @property
    def settings(self) -> dict[str, Any]:
        return {name: _rounded(control.value) for name, control in self.controls.items()}

    @property
    def figure(self) -> Figure:
        """The figure at the present settings, with nothing pending."""
        while self._figure.pending and not self.error:
            self._advance()
        return Figure(caption=self._complaint()) if self.error else self._figure

    def set(self, **settings: Any) -> Panel:
        """Move controls from code, and draw once."""
        self._held = True
        try:
            for name, value in settings.items():
                self.controls[one_of("control", name, self.controls)].value = value
        finally:
            self._held = False
            self._redraw()
        return self

    def reset(self) -> Panel:
        return self.set(**self._defaults)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the present chart as SVG or PNG."""
        return self.figure.save(path)

    def _moved(self, change: Any) -> None:
        if not isinstance(change.new, float) or _rounded(change.new) != _rounded(change.old):
            self._redraw()

    def _redraw(self) -> None:
        if not self._held:
            self._stages = self._start()
            self._advance(stage=0)

    def _start(self) -> Iterator[Figure]:
        drawn = self._draw(**self.settings)
        for stage in drawn if isinstance(drawn, Iterator) else [drawn]:
            yield stage if isinstance(stage, Figure) else from_chart(stage)

    def _advance(self, stage: int = 1) -> None:
        try:
            figure = next(self._stages)
            frame = figure.frame
            self._figure, self.error = figure, None
        except Exception as error:  # Jupyter would drop it into a log that no reader opens.
            self.error = error
            cleared = {"caption": "", "texts": [], "pending": "", "error": self._complaint()}
            frame = self._figure.frame | cleared
        self._serial += 1
        self._canvas.frame = frame | {"serial": self._serial, "stage": stage}

    def _receive(self, message: dict[str, Any]) -> None:
        if message.get("next") == self._serial:
            self._advance()
        elif "click" in message and self._click:
            self.set(**(self._click(message["click"], self.settings) or {}))

    def _complaint(self) -> str:
        expected = isinstance(self.error, ValueError)
        return str(self.error) if expected else f"{type(self.error).__name__}: {self.error}"

    def __repr__(self) -> str:
        return repr(self.figure)

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        settings = " · ".join(filter(None, map(describe, self.controls.values())))
        return bundle(self.widget, self.figure, settings)
